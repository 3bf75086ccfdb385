"""Reading a transcript in bounded memory, from wherever the last reading stopped."""

import io
import json
import re
import stat
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

from memtool import files
from memtool.capture.formats.base import Format, Unreadable, Whereabouts
from memtool.capture.formats.plain import Text
from memtool.capture.formats.records import Records
from memtool.capture.turns import Turn
from memtool.clients import known
from memtool.clients.database import Database
from memtool.clients.records import Listener
from memtool.errors import MemtoolError
from memtool.forget import old_copies

MAX_LINE = 16 * 2**20  # bytes; a JSON document counts as one line
MAX_PIPED = 128 * 2**20
_BATCH_CHARACTERS = 4_000_000
_BATCH_LINES = 100_000
_CHECKSUM_BYTES = 4096

_TWO_JSON_LINES = re.compile(rb"\s*\{.*\}[ \t\r]*\n\s*\{")
_LIST_OF_OBJECTS = re.compile(rb"\s*\[\s*\{")
_JSON_DOCUMENT = re.compile(rb"\s*\[\s*[{\]]|\s*\{\s*[\"}]")
_MESSAGE_LISTS = ("messages", "chat_messages", "conversations", "contents")
_NOT_CONVERSATIONS = {"subagents", "tool-results", "memory"}


class Batch(NamedTuple):
    """As much of a transcript as is read at once."""

    turns: list[Turn]
    end: int  # the byte offset that it reaches
    more: bool  # whether another batch follows
    skipped: dict[int, str]  # lines, and why
    session: str | None
    branch: str | None
    places: list[Whereabouts]


class Transcript:
    """A conversation in any format. The format is recognised, unless `format` gives it."""

    def __init__(
        self, stream: BinaryIO, name: str, modified: float, format: type[Format] | None = None
    ) -> None:
        self.name = name
        self.modified = modified
        if not stream.seekable():
            stream = _in_memory(stream, name)
        self._stream = stream
        self._is_json_document = False
        self._format = format or self._recognise()
        self.size = self._stream.seek(0, io.SEEK_END)

    def mark(self, offset: int) -> int:
        """Return a checksum of the bytes just before this offset, to tell if they are rewritten."""
        start = max(0, offset - _CHECKSUM_BYTES)
        self._stream.seek(start)
        return zlib.crc32(self._stream.read(offset - start))

    def read(self, start: int = 0, line: int = 1, new: int = 0) -> Batch:
        """Return the turns from byte `start`, which begins `line`, to a batch past byte `new`."""
        reader = self._format(self.name)
        skipped: dict[int, str] = {}
        offset = start
        new_lines = 0
        new_characters = 0
        is_full = False

        self._stream.seek(start)
        while not is_full:
            data = self._stream.readline(MAX_LINE + 1)
            if not data:
                break
            turns_before = len(reader.turns)
            if len(data) > MAX_LINE:
                skipped[line] = self._skip_long_line(data, line)
            else:
                is_readable = reader.feed(data, line, offset)
                if not is_readable and offset and not data.endswith(b"\n"):
                    break  # the client is still writing this line
                if not is_readable:
                    skipped[line] = "it is not JSON in UTF-8"
            offset = self._stream.tell()
            line += 1

            if offset <= new:  # an earlier reading has counted and reported this line
                skipped.clear()
                continue
            new_lines += 1
            for turn in reader.turns[turns_before:]:
                new_characters += len(turn.text)
            if new_lines > _BATCH_LINES or new_characters > _BATCH_CHARACTERS:
                is_full = reader.can_pause()
        reader.flush()

        more = is_full and offset < self.size
        if skipped and len(skipped) == line - 1:
            raise Unreadable(skipped[1], "give a transcript that a client wrote", self.name, 1)
        if self._is_json_document and not reader.turns:
            fix = 'give messages such as [{"role": "user", "content": "…"}]'
            raise Unreadable("no conversation was found in this JSON", fix, self.name)
        if reader.is_unknown() and start == 0 and not more:
            raise _unknown_format(self.name)
        skipped |= reader.left_out
        turns = self._with_header(reader.turns, start)
        return Batch(turns, offset, more, skipped, reader.session, reader.branch, reader.places)

    def _skip_long_line(self, data: bytes, line: int) -> str:
        """Move past the rest of the line that starts with `data`, and return the reason."""
        problem = f"a line may hold at most {MAX_LINE // 2**20} MiB"
        if self._format is Text:  # the line might open a private span
            raise Unreadable(problem, "split it", self.name, line)
        while data and not data.endswith(b"\n"):
            data = self._stream.readline(2**20)
        return problem

    def _with_header(self, turns: list[Turn], start: int) -> list[Turn]:
        """Fill in the turns' folder and origin, if they were named before reading began."""
        if self._format is Text or start == 0 or not turns or turns[0].folder:
            return turns
        earlier = Records(self.name)
        self._stream.seek(0)
        earlier.feed(self._stream.readline(MAX_LINE), 0, 0)  # which may be a header
        while self._stream.tell() < start:
            data = self._stream.readline(MAX_LINE)
            if not data:
                break
            if b'"cwd"' in data:
                earlier.feed(data, 0, 0)

        filled = []
        for turn in turns:
            folder = turn.folder or earlier.here.folder
            filled.append(turn._replace(folder=folder, origin=turn.origin or earlier.here.origin))
        return filled

    def _recognise(self) -> type[Format]:
        """Return the transcript's format. One JSON document is first turned into JSON Lines."""
        suffix = Path(self.name).suffix.lower()
        self._stream.seek(0)
        head = self._stream.read(MAX_LINE // 4).removeprefix(b"\xef\xbb\xbf")
        if _TWO_JSON_LINES.match(head):
            return Records
        if suffix in (".jsonl", ".ndjson"):
            if _LIST_OF_OBJECTS.match(head):
                self._convert_document()
            return Records
        if suffix == ".json" or _JSON_DOCUMENT.match(head):
            self._convert_document()
            return Records
        return Text

    def _convert_document(self) -> None:
        """Put each message of a JSON document on a line, so that a cursor holds as it grows."""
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
            if error.msg == "Extra data":  # it is JSON Lines after all
                return
            cause = f"invalid JSON: {error.msg}"
            raise Unreadable(cause, "correct it", self.name, error.lineno) from None

        records = []
        for item in _as_list(document):
            records += _records_in(item, self.name)
        self._stream = _json_lines(records)
        self._is_json_document = True


@contextmanager
def opened(path: Path) -> Iterator[Transcript]:
    """Open a transcript's file, or the conversation that the path names in a client's database."""
    database = _database_with(path)
    if database:
        yield _from_database(database, path)
        return

    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise Unreadable("this is not a file", "name a transcript", str(path))
        stream = path.open("rb")
    except OSError as error:
        raise Unreadable(error.strerror or str(error), "name a transcript", str(path)) from None
    with stream:
        yield Transcript(stream, str(path), status.st_mtime)


def size_of(path: Path) -> int:
    """Return the offset at which a client's transcript now ends."""
    database = _database_with(path)
    if database:
        return _from_database(database, path).size
    return path.stat().st_size


def find(path: Path) -> list[Path]:
    """Return the file itself, or a folder's conversations, oldest first."""
    if not path.is_dir():
        return [path]

    candidates = [*path.rglob("*.jsonl"), *path.rglob("session-*.json")]
    for file in path.rglob("*.md"):
        if file.parent.name == "history" and ".specstory" in file.parts:
            candidates.append(file)
    found = []
    for file in candidates:
        if file.is_file() and _NOT_CONVERSATIONS.isdisjoint(file.relative_to(path).parts):
            found.append(file)
    if not found:
        raise Unreadable("this folder holds no transcript", "name a file", str(path))
    return sorted(found, key=lambda file: file.stat().st_mtime)


def _database_with(path: Path) -> Database | None:
    if "#" not in path.name:
        return None
    for client in known.each():
        database = client.database()
        if database and database.session_in(str(path)):
            return database
    return None


def _from_database(database: Database, path: Path) -> Transcript:
    """The conversation is held in memory alone, so that there is no copy to forget."""
    old_copies.delete()
    session = database.session_in(str(path))
    sessions = database.sessions()
    if session not in sessions:
        raise Unreadable("there is no such conversation", "name a transcript", str(path))
    modified = sessions[session].modified
    return Transcript(_json_lines(database.records(session)), str(path), modified, Records)


def _unknown_format(name: str) -> Unreadable:
    clients = ", ".join(client.title for client in known.each())
    fix = f"give a transcript of {clients} or SpecStory, chat messages in JSON, or plain text"
    return Unreadable("this log is in a format that memtool does not know", fix, name)


def _as_list(value: object) -> list[object]:
    if isinstance(value, list):
        return value
    return [value]


def _records_in(item: object, name: str) -> list[object]:
    """Return the records of one item of a JSON document: a message, or a whole conversation."""
    if not isinstance(item, dict):
        return _as_list(item)
    for key in _MESSAGE_LISTS:
        if key in item:
            messages = _as_list(item[key])
            # The conversation's other fields may be a client's header, which names the folder.
            header = item | {key: None}
            if any(client.read_record(header, Listener(name)) for client in known.each()):
                return [header, *messages]
            return messages
    return [item]


def _json_lines(records: Iterable[object]) -> BinaryIO:
    lines = io.BytesIO()
    for record in records:
        lines.write(f"{json.dumps(record)}\n".encode())
    return lines


def _in_memory(pipe: BinaryIO, name: str) -> BinaryIO:
    """Read a pipe into memory, as no file may get its text before secrets are masked."""
    buffer = io.BytesIO()
    while buffer.tell() <= MAX_PIPED:
        data = pipe.read(2**20)
        if not data:
            return buffer
        buffer.write(data)
    cause = f"a pipe may carry at most {MAX_PIPED // 2**20} MiB"
    raise Unreadable(cause, "name the file instead", name)
