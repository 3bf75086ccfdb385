"""A memory that one machine moved to a team's store, while another changed the personal one.

Each store merges by itself, and a merge keeps what was changed. So the memory ends up in both
stores, and the team's copy knows nothing of the change. This puts that right after a sync.
"""

import uuid

from memtool.context import Context
from memtool.format import unchecked
from memtool.format.memory import PERSONAL, Memory
from memtool.git import log
from memtool.index.library import Library
from memtool.store import lifecycle
from memtool.write import commits


def finish_overtaken_moves(ctx: Context) -> None:
    """Leave each such memory in the team's store alone, and act on what the other machine did."""
    if len(ctx.repos()) == 1:
        return
    moved_ids = _moved_ids(ctx)
    if not moved_ids:
        return
    for own, shared in ctx.read(lambda library: _in_both_stores(library, moved_ids)):
        if unchecked.is_derived(own.id) and own.created != shared.created:
            continue  # two files of one name, which is no proof that they are one memory
        if own.text != shared.text and own.active:
            _mark_as_disputed(ctx, own, shared)
        elif own.text == shared.text and not own.active:
            _archive_for_team(ctx, own, shared)


def _moved_ids(ctx: Context) -> set[str]:
    search = ("log", "--no-show-signature", "--format=%B", "--grep=^Memtool-Action: move$")
    messages = ctx.repo.text(*search, "--basic-regexp", "HEAD", "--")
    return {value for name, value in log.trailers(messages) if name == "Id"}


def _in_both_stores(library: Library, ids: set[str]) -> list[tuple[Memory, Memory]]:
    """Each personal memory with one of these ids, and its active copy in a team's store."""
    personal = {memory.id: memory for memory in library.only(PERSONAL).by_id(ids)}
    pairs = []
    for memory in library.by_id(personal):
        if memory.store != PERSONAL and memory.active:
            pairs.append((personal[memory.id], memory))
    return pairs


def _archive_for_team(ctx: Context, own: Memory, shared: Memory) -> None:
    """Retire the team's copy too. The reason and the replacement are personal, and stay so."""
    with commits.writing_all(ctx, {PERSONAL, shared.store}) as transactions:
        team, personal = transactions[shared.store], transactions[PERSONAL]
        personal.read(own.path)
        lifecycle.amend(team, shared, {"status": "archived"})
        commits.commit_as(ctx, team, "archive", [shared], None)
        personal.write(own.path, None)
        commits.commit_as(ctx, personal, "sync", [own], None)
    message = (
        f"{own.short_id} was {own.status} on one machine while another moved it to "
        f"{shared.store}, so it is now archived there too"
    )
    for successor in own.superseded_by:
        message += f"\n  To give the team its replacement: memtool share {successor[:8]}"
    ctx.notify(message)


def _mark_as_disputed(ctx: Context, own: Memory, shared: Memory) -> None:
    """Make the edited version a memory of its own, as a merge does with a clash."""
    # Each machine that finds this derives the same id, so their changes merge into one.
    copy_id = str(uuid.uuid5(uuid.UUID(own.id), own.text))
    with commits.writing(ctx, PERSONAL) as tx:
        changes = {"id": copy_id, "conflicts_with": [own.id], "updated": own.updated}
        copy = lifecycle.amend(tx, own._replace(id=copy_id), changes)
        commits.commit_as(ctx, tx, "sync", [copy], None)
    ctx.notify(
        f"{own.short_id} was edited on one machine while another moved it to {shared.store}. "
        f"The edited text is now {copy.short_id}, and both are disputed"
    )
