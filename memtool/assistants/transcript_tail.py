"""What a client has added to its transcript since the hook last looked."""

import json
import mmap
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from memtool.inject.ledger import Ledger

_FILE = "transcript"
_MOST_BYTES = 2**19
_SPEAKERS = ("assistant", "gemini")
# Only lines with one of these are parsed. Most of a transcript is tool output.
_MARKS = (b'"assistant"', b'"gemini"', b'"exit_code"', b"$rewindTo", b"thread_rolled_back")


class Tail:
    """`reply` is what the assistant said last, and `failed` has the ids of failed commands."""

    def __init__(self, path: str, ledger: Ledger) -> None:
        self._path, self._ledger = path, ledger
        self._saved = ledger.load(_FILE) if path else {}
        if self._saved.get("path") != path:
            self._saved = {"path": path, "read": 0, "prompt": -1, "asked": 0, "given": {}}
        self._now = dict(self._saved)
        self.reply, self.failed = "", set[str]()
        self.compressed = False  # Gemini has no event for it, but appends its summary
        self.taken_back: list[str] = []  # the memories that a rewind removed from the context
        with suppress(OSError, ValueError):
            if path and os.path.getsize(path) != self._saved["read"]:
                with self._mapped() as data:
                    self._read(data)

    def resume(self) -> None:
        """Claude Code tells nobody that it resumes at an earlier message, but was started so."""
        with suppress(OSError, ValueError, IndexError), self._mapped() as data:
            parent = Path(f"/proc/{os.getppid()}")
            above = (parent / "stat").read_text().rpartition(")")[2].split()[1]  # past a shell
            for process in (parent, parent.with_name(above)):
                words = (process / "cmdline").read_bytes().replace(b"=", b"\0").split(b"\0")
                if b"--resume-session-at" in words:
                    uuid = words[words.index(b"--resume-session-at") + 1].decode()
                    self._rewind(_place_of(data, uuid, 0), len(data) + 1)

    def save(self, given: Iterable[str], *, prompt: bool) -> None:
        """Remember how far the transcript is read, and that these memories were given there."""
        now = self._now
        now["given"] = now["given"] | dict.fromkeys(given, now["read"])
        now["asked"] = now["read"] if prompt else now["asked"]
        if self._path and now != self._saved:
            self._ledger.save(_FILE, now)

    @contextmanager
    def _mapped(self) -> Iterator[mmap.mmap]:
        with (
            open(self._path, "rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
        ):
            yield data

    def _read(self, data: mmap.mmap) -> None:
        first, end = self._now["read"], data.rfind(b"\n") + 1
        first, self._now["read"] = first if first <= end else 0, end
        self.compressed = data.find(b"<state_snapshot>", first, end) >= 0
        at = max(first, end - _MOST_BYTES)
        for line in data[at:end].split(b"\n"):
            typed = b'"parentUuid"' in line and b'"user"' in line and b'"tool_result"' not in line
            if typed or any(mark in line for mark in _MARKS):
                with suppress(ValueError, AttributeError, TypeError, RecursionError):
                    self._record(json.loads(line), data, at)
            at += len(line) + 1

    def _record(self, record: dict[str, Any], data: mmap.mmap, at: int) -> None:
        body = record.get("message") or record.get("payload") or record
        if record.get("isSidechain"):
            return
        if record.get("type") in _SPEAKERS or body.get("role") in _SPEAKERS:
            self.reply = _text(body.get("content") or body.get("parts")) or self.reply
        elif (body.get("item") or {}).get("exit_code"):
            self.failed.add(body["item"].get("id"))
        elif "$rewindTo" in record or body.get("type") == "thread_rolled_back":
            self._rewind(0, at + 1)
        elif record.get("type") == "user" and "parentUuid" in record and not record.get("isMeta"):
            # A prompt that follows a message from before the last prompt has replaced that one.
            parent, last = record["parentUuid"], self._now["prompt"]
            if last >= 0 and not (parent and _place_of(data, parent, last) >= 0):
                self._rewind(_place_of(data, parent, 0) if parent else 0, self._now["asked"])
            self._now["prompt"] = at

    def _rewind(self, since: int, until: int) -> None:
        given = self._now["given"]
        gone = [i for i, place in given.items() if 0 <= since < place < until]
        self._now["given"] = {i: place for i, place in given.items() if i not in gone}
        self.taken_back += gone
        self.reply = ""


def _place_of(data: mmap.mmap, uuid: str, start: int) -> int:
    """Where the record with this id is, or -1."""
    return max(data.find(f'"uuid":{gap}"{uuid}"'.encode(), start) for gap in ("", " "))


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(
            part.get("text", "") for part in content if not part.get("thought")
        ).strip()
    return content if isinstance(content, str) else ""
