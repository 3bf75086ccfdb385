"""End a fork, by keeping one of its rivals or several."""

from __future__ import annotations

from collections.abc import Sequence

from memtool.retrieval import disputes
from memtool.retrieval.library import Library
from memtool.store import lifecycle
from memtool.store.memory import Memory
from memtool.store.transaction import Transaction

REASON = "chosen from the versions of two machines"


def next_step(
    tx: Transaction, store: str, keep: Sequence[str], library: Library
) -> tuple[str, Memory, list[str]] | None:
    """Write the changes for one fork, and give their action, the winner and the losers' ids."""
    library = library.only(store)
    for fork in disputes.forks(library):
        kept = sorted((m for m in fork.rivals if m.id in keep), key=lambda m: keep.index(m.id))
        if not kept:
            continue
        if losers := [rival for rival in fork.rivals if rival.id not in keep]:
            ids = [loser.id for loser in losers]
            for loser in losers:
                lifecycle.retire(tx, loser, kept[0], REASON)
            links = {"supersedes": list(dict.fromkeys([*kept[0].supersedes, *ids]))}
            return "supersede", lifecycle.amend(tx, kept[0], links), ids
        for rival in reversed(kept):
            if _detach(tx, library.everything(), rival, fork.replaced):
                return "update", rival, []
    return None


def _detach(tx: Transaction, library: Library, rival: Memory, replaced: str) -> bool:
    """Cut the link by which a rival descends from the replaced memory, so that it stands alone."""
    line = [rival]
    for memory in line:
        if memory.copy_of == replaced:
            lifecycle.amend(tx, memory, {"copy_of": None})
            return True
        if replaced in memory.conflicts_with:
            others = [old for old in memory.conflicts_with if old != replaced]
            lifecycle.amend(tx, memory, {"conflicts_with": others or None})
            return True
        if replaced in memory.supersedes:
            others = [old for old in memory.supersedes if old != replaced]
            lifecycle.amend(tx, memory, {"supersedes": others or None})
            for old in library.with_ids([replaced]):
                others = [new for new in old.superseded_by if new != memory.id]
                lifecycle.amend(tx, old, {"superseded_by": others or None})
            return True
        line += [old for old in library.with_ids(memory.supersedes) if old not in line]
    return False
