"""Keep in the personal store what a team's review did not take."""

import uuid
from collections.abc import Collection

from memtool.context import Context
from memtool.format.memory import PERSONAL, Memory
from memtool.store import lifecycle, routes
from memtool.store.transaction import Transaction
from memtool.text import indented
from memtool.write import commits, transfer

_NO_LINKS = {"supersedes": None, "superseded_by": None, "copy_of": None, "conflicts_with": None}


class Declined(Exception):
    """A sync is about to drop these memories. It goes on once `keep` has saved them."""

    def __init__(self, ids: Collection[str], edited_ids: Collection[str]) -> None:
        self.ids = ids
        self.edited_ids = edited_ids  # the team has these too, with another text


def keep(ctx: Context, store: str, declined: Declined) -> None:
    """Copy the memories to the personal store, and never offer them to that team again.

    One that would contradict the team's is archived. Running this twice makes no second copy.
    """
    with commits.writing_all(ctx, {PERSONAL, store}) as transactions:
        personal = transactions[PERSONAL]
        copying = transfer.Transfer(ctx, transactions[store], personal, PERSONAL)
        kept = []
        for memory in _in_store(ctx, store, declined.ids):
            new_id = memory.id
            if memory.id in declined.edited_ids:
                new_id = str(uuid.uuid5(uuid.UUID(memory.id), memory.text))
            if not _in_store(ctx, PERSONAL, [new_id]):
                kept.append(_settled(personal, copying.add(memory).memory, new_id, store))
        if not kept:
            return
        commits.commit_as(ctx, personal, "sync", kept, f"{store} did not take it")
    lines = []
    for memory in kept:
        remark = "" if memory.active else "  (archived; `memtool restore` brings it back)"
        lines.append(f"{memory.short_id}  {memory.title}{remark}")
    ctx.notify(f"{store} did not take these, so your personal store has them:{indented(lines)}")


def _in_store(ctx: Context, store: str, ids: Collection[str]) -> list[Memory]:
    return ctx.read(lambda library: library.only(store).whole_store().with_ids(ids))


def _settled(tx: Transaction, copy: Memory, new_id: str, store: str) -> Memory:
    refusal = routes.refusal(store, new_id)
    if tx.read(refusal) is None:
        tx.write(refusal, b"")
    opposes_the_team = new_id != copy.id or copy.supersedes or copy.copy_of
    if not opposes_the_team:
        return copy
    changes = {"id": new_id, "status": "archived", **_NO_LINKS}
    return lifecycle.amend(tx, copy._replace(id=new_id), changes)
