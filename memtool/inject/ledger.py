"""What a conversation has been given already, and what its user has been told.

Each entry is an empty file. Creating one succeeds for only one of several hooks that run at once,
so they need no lock to agree on which of them gives a memory.
"""

import os
import time
import zlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from memtool import files, state
from memtool.format.memory import Memory
from memtool.git.repo import Repo
from memtool.store import scratch

KEPT_DAYS = 45  # longer than the clients keep a conversation
_GIVEN, _TOLD, _BRIEFED, _VISITED = "given.", "told.", "briefed", "visited."
_HELD = "held."
IN_CONTEXT = "context."  # begins the name of what is saved only until the context is lost


class Ledger:
    """With no session, it remembers nothing. A subagent has a context, so a ledger, of its own."""

    NOBODY = "a subagent that has not started"

    def __init__(
        self, repo: Repo, session: str | None, user: str | None, agent: str | None = None
    ) -> None:
        folder = state.CONVERSATIONS.of(repo) / name_for(session, user, agent)
        self._folder = folder if session and agent != self.NOBODY else None
        self._entries: set[str] = set()
        with suppress(OSError):
            self._entries = set(os.listdir(self._folder) if self._folder else ())

    @property
    def given(self) -> set[str]:
        """The ids of the memories that were given."""
        return {entry.split(".")[1] for entry in self._entries if entry.startswith(_GIVEN)}

    def has(self, memory: Memory, passage: str | None = None) -> bool:
        """Whether it was given whole, or else with this passage, and still says the same."""
        return not self._entries.isdisjoint([_entry(memory, None), _entry(memory, passage)])

    def has_any_of(self, memory: Memory) -> bool:
        """Whether it was given, whole or in part, and still says the same."""
        return self.has_wording(memory.id, wording_of(memory))

    def has_wording(self, memory_id: str, wording: str) -> bool:
        whole = f"{_GIVEN}{memory_id}.{wording}"
        return any(entry.startswith(whole) for entry in self._entries)

    def note(self, given: Sequence[tuple[Memory, str | None]]) -> bool:
        """Record memories, each with the passage if it was given only in part.

        False if another process has just given one of them; `has` then knows which.
        """
        self.forget(memory.id for memory, _ in given if not self.has_any_of(memory))  # reworded
        entries = {_entry(*pair) for pair in given}
        taken = {entry for entry in entries if not self._claim(entry)}
        if taken:  # the caller chooses again
            self._remove(entries - taken)
        return not taken

    def load(self, name: str) -> dict[str, Any]:
        """What `save` kept under this name, if anything."""
        return scratch.read(f"{self._folder}/{name}{scratch.SUFFIX}") if self._folder else {}

    def save(self, name: str, value: dict[str, Any]) -> None:
        if self._folder:
            scratch.write(f"{self._folder}/{name}{scratch.SUFFIX}", value)
            self._entries.add(name + scratch.SUFFIX)

    def was_held(self, memory_id: str) -> bool:
        return _HELD + memory_id in self._entries

    def holds(self, memory_id: str) -> bool:
        """True only the first time, and only if that is on record: nothing is held for ever."""
        entry = _HELD + memory_id
        return bool(self._folder and self._claim(entry) and (self._folder / entry).exists())

    def forget(self, ids: Iterable[str]) -> None:
        """These memories may be given again."""
        prefixes = tuple(f"{_GIVEN}{memory_id}." for memory_id in ids)
        self._remove([entry for entry in self._entries if entry.startswith(prefixes)])

    def reset(self) -> None:
        """The conversation has lost its context, so that everything may be given again."""
        self.forget(self.given)
        self._remove([_BRIEFED, *(e for e in self._entries if e.startswith(IN_CONTEXT))])

    @property
    def visited(self) -> list[Path]:
        """The repositories below the working folder whose files the conversation has touched."""
        entries = sorted(entry for entry in self._entries if entry.startswith(_VISITED))
        found = (self._folder and files.recall(self._folder / entry, 1) for entry in entries)
        return [Path(root) for root in found if root]

    def visit(self, root: Path) -> None:
        if self._folder and (entry := _VISITED + name_for(str(root))) not in self._entries:
            files.remember(self._folder / entry, 1, str(root))
            self._entries.add(entry)

    def needs_brief(self) -> bool:
        """True for the first hook that asks, and again after a reset."""
        return self._claim(_BRIEFED)

    def was_briefed(self) -> bool:
        return _BRIEFED in self._entries

    def was_told(self, topic: str) -> bool:
        return _TOLD + name_for(topic) in self._entries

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


def wording_of(memory: Memory) -> str:
    return f"{zlib.crc32(memory.full_text.encode()):08x}"


def _entry(memory: Memory, passage: str | None) -> str:
    whole = f"{_GIVEN}{memory.id}.{wording_of(memory)}"
    return whole if passage is None else f"{whole}.{name_for(passage)}"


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
