"""What a conversation has been given already, and what its user has been told.

Each entry is an empty file. Creating one succeeds for only one of several hooks that run at once,
so they need no lock to agree on which of them gives a memory.
"""

import os
import time
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from memtool import files, state
from memtool.format.memory import Memory
from memtool.git.repo import Repo

KEPT_DAYS = 45  # longer than the clients keep a conversation
_GIVEN, _TOLD, _BRIEFED, _VISITED = "given.", "told.", "briefed", "visited."


class Ledger:
    """With no session, it remembers nothing. A subagent has a context, so a ledger, of its own."""

    def __init__(
        self, repo: Repo, session: str | None, user: str | None, agent: str | None = None
    ) -> None:
        self._folder = (
            state.CONVERSATIONS.of(repo) / name_for(session, user, agent) if session else None
        )
        self._entries: set[str] = set()
        with suppress(OSError):
            self._entries = set(os.listdir(self._folder) if self._folder else ())

    @property
    def given(self) -> set[str]:
        """The ids of the memories that were given."""
        return {entry.split(".")[1] for entry in self._entries if entry.startswith(_GIVEN)}

    def has(self, memory: Memory) -> bool:
        """Whether it was given, and still says the same."""
        return self.has_entry(entry_for(memory))

    def has_entry(self, entry: str) -> bool:
        return entry in self._entries

    def note(self, memories: Iterable[Memory]) -> bool:
        """False if another process has just given one of them; `has` then knows which."""
        memories = list(memories)
        self.forget({memory.id for memory in memories} & self.given)  # earlier wordings
        taken = {entry for entry in map(entry_for, memories) if not self._claim(entry)}
        if taken:  # the caller chooses again
            self._remove({entry_for(memory) for memory in memories} - taken)
        return not taken

    def forget(self, ids: Iterable[str]) -> None:
        """These memories may be given again."""
        prefixes = tuple(f"{_GIVEN}{memory_id}." for memory_id in ids)
        self._remove([entry for entry in self._entries if entry.startswith(prefixes)])

    def reset(self) -> None:
        """The conversation has lost its context, so that everything may be given again."""
        self.forget(self.given)
        self._remove([_BRIEFED])

    @property
    def visited(self) -> list[Path]:
        """The repositories below the working folder whose files the conversation has touched."""
        entries = sorted(entry for entry in self._entries if entry.startswith(_VISITED))
        found = (self._folder and files.recall(self._folder / entry, 1) for entry in entries)
        return [Path(root) for root in found if root]

    def visit(self, root: Path) -> None:
        if self._folder and not self.has_entry(entry := _VISITED + name_for(str(root))):
            files.remember(self._folder / entry, 1, str(root))

    def needs_brief(self) -> bool:
        """True the first time that it is asked, and again after a reset."""
        return self._claim(_BRIEFED)

    def was_told(self, topic: str) -> bool:
        return self.has_entry(_TOLD + name_for(topic))

    def is_news(self, topic: str) -> bool:
        """True the first time that it is asked in a conversation."""
        return not self.was_told(topic) and self._claim(_TOLD + name_for(topic))

    def _claim(self, entry: str) -> bool:
        self._entries.add(entry)
        if self._folder:
            with suppress(OSError):  # a read-only or full disk only costs a repeat
                self._folder.mkdir(parents=True, exist_ok=True)
                try:
                    (self._folder / entry).touch(exist_ok=False)
                except FileExistsError:
                    return False
        return True

    def _remove(self, entries: Iterable[str]) -> None:
        for entry in entries:
            self._entries.discard(entry)
            if self._folder:
                with suppress(OSError):
                    (self._folder / entry).unlink()


def entry_for(memory: Memory) -> str:
    return f"{_GIVEN}{memory.id}.{zlib.crc32(memory.full_text.encode()):08x}"


def name_for(*parts: object) -> str:
    """A file name for any values."""
    data = ascii(parts).encode()
    return f"{zlib.crc32(data):08x}{zlib.adler32(data):08x}"


def expire_ledgers(repo: Repo) -> None:
    """Once a day, delete the records of conversations that are long over."""
    folder, now = state.CONVERSATIONS.of(repo), time.time()
    marker = folder / f"swept-{int(now // 86400)}"
    with suppress(OSError):
        marker.touch(exist_ok=False)
        import shutil

        for path in folder.iterdir():
            if path.stat().st_mtime < now - KEPT_DAYS * 86400:
                shutil.rmtree(path) if path.is_dir() else path.unlink()
