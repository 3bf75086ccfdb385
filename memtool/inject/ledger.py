"""What a conversation has been given already."""

from __future__ import annotations

import zlib
from collections.abc import Iterable

from memtool import files
from memtool.store.git import Repo
from memtool.store.memory import Memory

FOLDER = "conversations"


class Ledger:
    """With no session, it remembers nothing."""

    def __init__(self, repo: Repo, session: str | None, user: str | None) -> None:
        self._key = [session, user]
        name = ascii(self._key).encode()
        self._file = repo.state / FOLDER / f"{zlib.crc32(name):08x}{zlib.adler32(name):08x}.json"
        self.given: dict[str, int] = (session and files.recall(self._file, self._key)) or {}

    def has(self, memory: Memory) -> bool:
        """Whether it was given, and still says the same."""
        return self.given.get(memory.id) == _wording(memory)

    def note(self, memories: Iterable[Memory]) -> None:
        new = {memory.id: _wording(memory) for memory in memories}
        if new and self._key[0]:
            self.given |= new
            files.remember(self._file, self._key, self.given)


def _wording(memory: Memory) -> int:
    return zlib.crc32(memory.full_text.encode())
