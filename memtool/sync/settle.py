"""Settle a dispute, by keeping one or several of the memories in it."""

from collections.abc import Sequence
from functools import partial

from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.format import refs
from memtool.format.memory import Memory
from memtool.index import disputes
from memtool.index.disputes import Dispute
from memtool.index.library import Library
from memtool.store import lifecycle
from memtool.store.transaction import Transaction
from memtool.write import commits

REASON = "chosen from the versions of two machines"


def _next_step(
    tx: Transaction, store: str, keep: Sequence[str], library: Library
) -> tuple[str, Memory, list[str]] | None:
    """Write the changes for one dispute, and give their action, the winner and the losers' ids."""
    library = library.only(store)
    for dispute in disputes.find(library):
        kept = sorted((m for m in dispute.rivals if m.id in keep), key=lambda m: keep.index(m.id))
        if not kept:
            continue
        if losers := [rival for rival in dispute.rivals if rival.id not in keep]:
            ids = [loser.id for loser in losers]
            for loser in losers:
                lifecycle.retire(tx, loser, kept[0], REASON)
            links = {"supersedes": list(dict.fromkeys([*kept[0].supersedes, *ids]))}
            return "supersede", lifecycle.amend(tx, kept[0], links), ids
        for rival in reversed(kept):
            if _detach(tx, library.everything(), rival, dispute.replaced):
                return "update", rival, []
    return None


def _detach(tx: Transaction, library: Library, rival: Memory, replaced: str) -> bool:
    """Remove the link that leads from a disputed memory to the replaced one, if there is one."""
    ids = refs.reach([rival.id], lambda i: (x for m in library.with_ids([i]) for x in m.supersedes))
    for memory in (found for memory_id in ids for found in library.with_ids([memory_id])):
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
    return False


def forks(ctx: Context) -> list[Dispute]:
    """The disputes: memories that were replaced or edited in two ways, or that contradict."""
    return ctx.read(disputes.find)


def settle(ctx: Context, *keep: str) -> list[Memory]:
    """Settle disputes. The memories that are not named are superseded by the first that is."""
    chosen = [ctx.find(ref) for ref in keep]
    disputed = {rival.id for dispute in forks(ctx) for rival in dispute.rivals}
    for memory in chosen:
        if memory.id not in disputed:
            fix = "`memtool doctor` lists the disputes"
            raise MemtoolError(f"{memory.short_id} is not disputed", fix)
    ids = [memory.id for memory in chosen]
    for store in {memory.store for memory in chosen}:
        with commits.writing(ctx, store) as tx:
            while step := ctx.read(partial(_next_step, tx, store, ids)):
                action, winner, losers = step
                tx.commit(commits.message(ctx, action, winner, supersedes=losers))
    return [ctx.find(memory_id) for memory_id in ids]
