"""Reading a transcript in bounded memory, from wherever the last reading stopped."""

import io
import json
import re
import stat
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

from memtool import files
from memtool.capture.formats.base import Format, Unreadable, Whereabouts
from memtool.capture.formats.plain import Text
from memtool.capture.formats.records import Records
from memtool.capture.turns import Turn
from memtool.errors import MemtoolError

MAX_LINE = 16 * 2**20  # bytes; a JSON document counts as one line
MAX_PIPED = 128 * 2**20
_BATCH_CHARACTERS, _BATCH_LINES = 4_000_000, 100_000
_KNOWN = "Claude Code, Codex, Gemini, Qwen Code, Copilot CLI or Cursor, a SpecStory export"
_NOT_CONVERSATIONS = {"subagents", "tool-results", "memory"}


class Batch(NamedTuple):
    turns: list[Turn]
    end: int
    more: bool
    skipped: dict[int, str]  # lines, and why
    session: str | None
    branch: str | None
    places: list[Whereabouts]
    left_out: int = 0  # turns, in a repository that is turned off


class Transcript:
    def __init__(self, stream: BinaryIO, name: str, modified: float) -> None:
        self.name, self.modified = name, modified
        self._stream = stream if stream.seekable() else _buffered(stream, name)
        self._unfolded = False
        self._format = self._recognise()
        self.size = self._stream.seek(0, io.SEEK_END)

    def mark(self, offset: int) -> int:
        """Stays the same as long as the transcript only grows past this offset."""
        self._stream.seek(max(0, offset - 4096))
        return zlib.crc32(self._stream.read(min(offset, 4096)))

    def read(self, start: int = 0, line: int = 1, new: int = 0) -> Batch:
        """The turns from byte `start`, which begins `line`, to a batch's worth past byte `new`."""
        reader, skipped = self._format(self.name), {}
        self._stream.seek(start)
        lines = characters = counted = 0
        is_whole = not start
        while data := self._stream.readline(MAX_LINE + 1):
            if len(data) > MAX_LINE:
                while data and not data.endswith(b"\n"):
                    start, data = start + len(data), self._stream.readline(2**20)
                problem = f"a line may hold at most {MAX_LINE // 2**20} MiB"
                if self._format is Text:  # the line might open a private span
                    raise Unreadable(problem, "split it", self.name, line)
                skipped[line] = problem
            elif not reader.feed(data, line, start):
                if not data.endswith(b"\n") and start:  # the client is still writing it
                    break
                skipped[line] = "it is not JSON in UTF-8"
            start, line = start + len(data), line + 1
            if start <= new:
                counted, skipped = len(reader.turns), {}
                continue
            lines += 1
            if len(reader.turns) != counted:
                for turn in reader.turns[counted:]:
                    characters += len(turn.text)
                counted = len(reader.turns)
            if (lines > _BATCH_LINES or characters > _BATCH_CHARACTERS) and reader.at_rest():
                break
        more = data.endswith(b"\n") and start < self.size
        reader.flush()
        if skipped and len(skipped) == line - 1:
            raise Unreadable(skipped[1], "give a transcript that a client wrote", self.name, 1)
        if self._unfolded and not reader.turns:
            fix = 'give messages such as [{"role": "user", "content": "…"}]'
            raise Unreadable("no conversation was found in this JSON", fix, self.name)
        if reader.is_foreign and is_whole and not more:
            fix = f"give a transcript of {_KNOWN}, chat messages in JSON, or plain text"
            raise Unreadable("this log is in a format that memtool does not know", fix, self.name)
        return Batch(
            reader.turns, start, more, skipped, reader.session, reader.branch, reader.places
        )

    def _recognise(self) -> type[Format]:
        suffix = Path(self.name).suffix.lower()
        self._stream.seek(0)
        head = self._stream.read(MAX_LINE // 4).removeprefix(b"\xef\xbb\xbf")
        if re.match(rb"\s*\{.*\}[ \t\r]*\n\s*\{", head):
            return Records
        if suffix in (".jsonl", ".ndjson"):
            if re.match(rb"\s*\[\s*\{", head):
                self._unfold()
            return Records
        if suffix == ".json" or re.match(rb"\s*\[\s*[{\]]|\s*\{\s*[\"}]", head):
            self._unfold()
            return Records
        return Text

    def _unfold(self) -> None:
        """Turn one JSON document into a message a line, so that it too can grow."""
        self._stream.seek(0)
        data = self._stream.read(MAX_LINE + 1)
        if len(data) > MAX_LINE:
            cause = f"a JSON document may hold at most {MAX_LINE // 2**20} MiB"
            raise Unreadable(cause, "save it as JSON Lines, one message a line", self.name)
        try:
            document = json.loads(files.decode(data, self.name))
        except MemtoolError as error:
            raise Unreadable(*error.args) from None
        except RecursionError:
            raise Unreadable("the JSON is nested too deeply", "flatten it", self.name) from None
        except json.JSONDecodeError as error:
            if error.msg == "Extra data":
                return
            cause = f"invalid JSON: {error.msg}"
            raise Unreadable(cause, "correct it", self.name, error.lineno) from None
        self._stream = io.BytesIO("".join(map(_as_lines, _listed(document))).encode())
        self._unfolded = True


@contextmanager
def opened(path: Path) -> Iterator[Transcript]:
    try:
        if not stat.S_ISREG((status := path.stat()).st_mode):
            raise Unreadable("this is not a file", "name a transcript", str(path))
        stream = path.open("rb")
    except OSError as error:
        raise Unreadable(error.strerror or str(error), "name a transcript", str(path)) from None
    with stream:
        yield Transcript(stream, str(path), status.st_mtime)


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _as_lines(item: object) -> str:
    """A message, or all the messages of a conversation."""
    keys = ("messages", "chat_messages", "conversations", "contents")
    inner = next((item[key] for key in keys if key in item), item) if type(item) is dict else item
    header = []
    if isinstance(item, dict) and inner is not item and "projectHash" in item:  # Gemini's
        header = [item | {"messages": None}]
    return "".join(f"{json.dumps(message)}\n" for message in [*header, *_listed(inner)])


def _buffered(stream: BinaryIO, name: str) -> BinaryIO:
    """A pipe is held in memory, as no file may get it before secrets are masked."""
    held = io.BytesIO()
    while data := stream.read(2**20):
        if held.write(data) and held.tell() > MAX_PIPED:
            cause = f"a pipe may carry at most {MAX_PIPED // 2**20} MiB"
            raise Unreadable(cause, "name the file instead", name)
    return held


def find(path: Path) -> list[Path]:
    """The file itself, or a folder's conversations without what clients keep beside them."""
    if not path.is_dir():
        return [path]
    found = [
        file
        for pattern in ("*.jsonl", "session-*.json", "*.md")
        for file in path.rglob(pattern)
        if file.suffix != ".md" or (file.parent.name == "history" and ".specstory" in file.parts)
        if file.is_file() and _NOT_CONVERSATIONS.isdisjoint(file.relative_to(path).parts)
    ]
    if not found:
        raise Unreadable("this folder holds no transcript", "name a file", str(path))
    return sorted(found, key=lambda file: file.stat().st_mtime)
