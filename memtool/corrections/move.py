"""The `move` command: take a memory to another project or store, under the same id."""

from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.format.memory import PERSONAL, Memory
from memtool.format.refs import InSeveralStores
from memtool.git import remote
from memtool.store import lifecycle, unsent
from memtool.store.transaction import Transaction
from memtool.write import commits, destination, transfer, update


def move(
    ctx: Context,
    ref: str,
    *,
    store: str | None = None,
    to: str | None = None,
    reason: str | None = None,
) -> Memory:
    """Move a memory to another `store`, `to` another project ("global" for none), or both.

    With no `store`, it stays in the store that it is in.
    """
    if not (store or to):
        raise MemtoolError("name where to move it", "give --store NAME, --global or --to PROJECT")
    if store:
        store = store.lower()
    reason = lifecycle.tidy({"reason": reason}).get("reason")
    memory = _find_original(ctx, ref, store)
    if store and store != memory.store:
        return _to_store(ctx, memory, store, to, reason)

    def changes(tx: Transaction, memory: Memory) -> dict[str, str | None]:
        if not to:
            return {}
        return {"project": destination.project_for(ctx, tx, memory.store, to)}

    return update.amend_all(ctx, memory.id, "move", changes, reason)[0]


def _find_original(ctx: Context, ref: str, store: str | None) -> Memory:
    """The memory to move. If a move was interrupted, it is the copy that is not yet in `store`."""
    try:
        return ctx.find(ref)
    except InSeveralStores as error:
        others = [copy for copy in error.copies if copy.store != store]
        if len(others) == len(error.copies) or not isinstance(others[0], Memory):
            raise
        return others[0]


def _to_store(
    ctx: Context, memory: Memory, store: str, to: str | None, reason: str | None
) -> Memory:
    old_store = memory.store
    with commits.writing_all(ctx, {old_store, store}) as transactions:
        # Read it again, as it may have changed while this waited for the locks.
        memory_id = memory.id
        memory = ctx.read(lambda lib: lib.only(old_store).within(any_session=True).find(memory_id))
        moving = transfer.Transfer(ctx, transactions[old_store], transactions[store], store)
        copy = moving.add(memory, to)
        moving.commit(reason)
        withdrawn = unsent.drop_taken_back(ctx.repo_of(old_store))
    if memory.id in withdrawn:
        ctx.notify(f"{memory.short_id} had not been sent to {old_store}, and now never will be")
    else:
        ctx.notify(_left_behind(ctx, memory))
    if store != PERSONAL:
        shown = transfer.as_shown([copy])
        ctx.notify(f"the team gets this at the next `memtool sync --store {store}`:\n{shown}")
    return copy.memory


def _left_behind(ctx: Context, memory: Memory) -> str:
    readers = ""
    if remote.name_of(ctx.repo_of(memory.store)):
        readers = ", for anyone who can read its remote once it is synced"
    return (
        f"the history of {memory.store} still holds the text of {memory.short_id}{readers}\n"
        f"  To erase the memory from both stores for good: memtool forget {memory.short_id}"
    )
