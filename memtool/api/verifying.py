"""stale and verify."""

from __future__ import annotations

import builtins
from typing import TYPE_CHECKING

from memtool.api.writing import Writing
from memtool.errors import MemtoolError
from memtool.retrieval.library import Library
from memtool.store.git import Repo
from memtool.store.memory import Memory

if TYPE_CHECKING:
    from memtool.inject.drift import Stale

_FIX = "run it in the project's git repository"


class Verifying(Writing):
    def stale(self) -> builtins.list[Stale]:
        """Live memories whose files the project's commits have changed or removed since."""
        from memtool.inject.drift import Drift

        def run(library: Library) -> builtins.list[Stale]:
            drift = Drift(library, checkout)
            tied = library.within(with_paths=True).select("ORDER BY updated")
            return [found for memory in tied if (found := drift.examine(memory))]

        if not (checkout := self._checkout()).is_repository:
            self.notify(f"there is no code here to compare with; {_FIX}")
        return self._read(run)

    def verify(self, ref: str) -> Memory:
        """Record that a memory is still true at the project's current commit."""
        from memtool.store import lifecycle

        checkout = self._checkout()
        if not (commit := checkout.is_repository and Repo(checkout.root).head()):
            raise MemtoolError("there is no commit here to verify against", _FIX)
        with self._writing(self._find(ref).store) as tx:
            memory = self._find_active(ref)
            here = self._read(lambda library: library.view(memory.store).scope.projects)
            if memory.project not in (None, *here):
                raise MemtoolError(f"{memory.short_id} belongs to {memory.project}", _FIX)
            if memory.verified_at != commit:
                memory = lifecycle.amend(tx, memory, {"verified_at": commit})
                tx.commit(self._message("verify", memory))
        return memory
