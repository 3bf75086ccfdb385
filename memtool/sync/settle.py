"""Settle a dispute, by keeping one or several of the memories in it."""

from collections.abc import Mapping, Sequence
from functools import partial

from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.format.memory import Memory
from memtool.index import disputes, predecessors
from memtool.index.disputes import Dispute
from memtool.index.library import Library
from memtool.store import lifecycle
from memtool.store.transaction import Transaction
from memtool.write import commits

REASON = "another version was chosen in a dispute"


def forks(ctx: Context) -> list[Dispute]:
    """The disputes: memories that were replaced or edited in two ways, or that contradict."""
    return ctx.read(disputes.find)


def settle(ctx: Context, *keep: str) -> list[Memory]:
    """Settle disputes. The memories that are not named are superseded by the first that is."""
    chosen = [ctx.find(ref) for ref in keep]
    kept_ids = [memory.id for memory in chosen]
    rivals: list[Memory] = []
    for dispute in forks(ctx):
        if any(rival.id in kept_ids for rival in dispute.rivals):
            rivals += dispute.rivals
    for memory in chosen:
        if not any(rival.id == memory.id for rival in rivals):
            fix = "`memtool doctor` lists the disputes"
            raise MemtoolError(f"{memory.short_id} is not disputed", fix)

    with commits.writing_all(ctx, {rival.store for rival in rivals}) as transactions:
        # Each step changes which disputes are left, so they are found again after it.
        has_changed = True
        while has_changed:
            has_changed = _take_one_step(ctx, transactions, kept_ids)
    return [ctx.find(memory_id) for memory_id in kept_ids]


def _take_one_step(
    ctx: Context, transactions: Mapping[str, Transaction], kept_ids: Sequence[str]
) -> bool:
    """Commit a change for the first dispute that needs one. Gives whether there was one."""
    for dispute in forks(ctx):
        kept = [rival for rival in dispute.rivals if rival.id in kept_ids]
        losers = [rival for rival in dispute.rivals if rival.id not in kept_ids]
        kept.sort(key=lambda rival: kept_ids.index(rival.id))
        if kept and losers:
            _retire(ctx, transactions, losers, kept[0])
            return True
        for rival in reversed(kept):
            tx = transactions[rival.store]
            ctx.read(partial(_unlink, tx, rival, dispute.replaced))
            if tx.changes:
                tx.commit(commits.message(ctx, "update", rival))
                return True
    return False


def _retire(
    ctx: Context, transactions: Mapping[str, Transaction], losers: Sequence[Memory], winner: Memory
) -> None:
    replaced = []
    for loser in losers:
        tx = transactions[loser.store]
        if loser.store == winner.store:
            lifecycle.retire(tx, loser, winner, REASON)
            replaced.append(loser.id)
        else:  # a link would lead to a memory that this store's readers may not have
            lifecycle.amend(tx, loser, {"status": "archived", "reason": REASON})
            commits.commit_as(ctx, tx, "archive", [loser], REASON)
    if replaced:
        tx = transactions[winner.store]
        links = list(dict.fromkeys([*winner.supersedes, *replaced]))
        winner = lifecycle.amend(tx, winner, {"supersedes": links})
        tx.commit(commits.message(ctx, "supersede", winner, supersedes=replaced))


def _unlink(tx: Transaction, rival: Memory, replaced: str, library: Library) -> None:
    """Remove the link that leads from a disputed memory to the replaced one, if there is one."""
    library = library.only(rival.store).everything()
    for memory in predecessors.chain(library, rival):
        if memory.copy_of == replaced:
            lifecycle.amend(tx, memory, {"copy_of": None})
            return
        if replaced in memory.conflicts_with:
            links = _without(memory.conflicts_with, replaced)
            lifecycle.amend(tx, memory, {"conflicts_with": links})
            return
        if replaced in memory.supersedes:
            lifecycle.amend(tx, memory, {"supersedes": _without(memory.supersedes, replaced)})
            for old in library.with_ids([replaced]):
                lifecycle.amend(tx, old, {"superseded_by": _without(old.superseded_by, memory.id)})
            return


def _without(ids: Sequence[str], unwanted: str) -> list[str] | None:
    """The other ids, or None, which removes the field."""
    return [memory_id for memory_id in ids if memory_id != unwanted] or None
