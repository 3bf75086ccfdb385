"""The `move` command: take a memory to another project or store, under the same id."""

from pathlib import Path

from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.forget import tombstones
from memtool.format.memory import PERSONAL, Memory
from memtool.format.refs import InSeveralStores
from memtool.git import remote
from memtool.store import lifecycle, project_file, projects
from memtool.store.checkouts import Checkout
from memtool.store.transaction import Transaction
from memtool.write import commits, destination, update


def move(
    ctx: Context,
    ref: str,
    *,
    store: str | None = None,
    to: str | None = None,
    reason: str | None = None,
) -> Memory:
    """Move a memory to another `store`, `to` another project ("global" for none), or both.

    With no `store`, a team's memory stays in its store, and your own goes where `add` would put it.
    """
    if not (store or to):
        raise MemtoolError("name where to move it", "give --store NAME, --global or --to PROJECT")
    store, reason = store and store.lower(), lifecycle.tidy({"reason": reason}).get("reason")
    memory = _source(ctx, ref, store)
    store = store or memory.store
    if store == memory.store:

        def changes(tx: Transaction, memory: Memory) -> dict[str, str | None]:
            return {"project": destination.project_for(ctx, tx, memory.store, to)} if to else {}

        return update.amend_all(ctx, memory.id, "move", changes, reason)[0]
    with commits.writing_all(ctx, {memory.store, store}) as transactions:
        source, target = transactions[memory.store], transactions[store]
        memory = ctx.read(lambda lib: lib.only(memory.store).by_id([memory.id]))[0]
        data = source.read(memory.path) or b""
        # It is added before it is removed. A kill leaves it in both, and moving it again ends that.
        if not (moved := _arrived(ctx, memory, store)):
            moved = _copy(ctx, target, memory, data, store, to)
            target.commit(commits.message(ctx, "move", moved, reason=reason))
        source.write(memory.path, None)
        source.commit(commits.message(ctx, "move", memory, reason=reason))
    ctx.notify(_left_behind(ctx, memory))
    if store != PERSONAL:
        ctx.notify(f"the team gets it at the next `memtool sync --store {store}`")
    return moved


def _source(ctx: Context, ref: str, store: str | None) -> Memory:
    try:
        return ctx.find(ref)
    except InSeveralStores as error:
        others = [copy for copy in error.copies if copy.store != store]
        if len(others) == len(error.copies) or not isinstance(others[0], Memory):
            raise
        return others[0]


def _arrived(ctx: Context, memory: Memory, store: str) -> Memory | None:
    """The copy that an interrupted move has already made."""
    if memory.id in tombstones.read(ctx.repo_of(store), "HEAD"):
        cause = f"{memory.short_id} was forgotten in {store}, which would erase it again"
        raise MemtoolError(cause, f'add it anew with `memtool add --store {store} "…"`')
    found = ctx.read(lambda lib: lib.only(store).whole_store().with_ids([memory.id]))
    if found and (found[0].text, found[0].user) != (memory.text, memory.user):
        path = ctx.repo_of(memory.store).root / memory.path
        fix = f"give {path} a new `id`, or delete it, and run `memtool commit`"
        raise MemtoolError(f"{store} has a different memory with the id {memory.short_id}", fix)
    return found[0] if found else None


def _copy(
    ctx: Context, tx: Transaction, memory: Memory, data: bytes, store: str, to: str | None
) -> Memory:
    if to or not memory.project:
        project = destination.project_for(ctx, tx, store, to or "global")
    else:
        project = _same_project(ctx, tx, memory.store, memory.project, store)
    changes = lifecycle.differences(memory, {"project": project}) | {"updated": memory.updated}
    data = lifecycle.revised(memory, data, changes)
    return lifecycle.refile(tx, memory._replace(project=project, store=store), data, present=False)


def _same_project(ctx: Context, tx: Transaction, old: str, name: str, store: str) -> str | None:
    """The new store's project for the same repository, which may have another name there."""
    library = ctx.library()
    evidence = library.projects[old].get(name, {})
    if name == library.view(old).scope.project and not ctx.named_project:
        return destination.project_for(ctx, tx, store, None)
    if not projects.is_identified(evidence):
        return destination.project_for(ctx, tx, store, name)
    identities = {kind: evidence[kind] for kind in projects.KINDS if evidence.get(kind)}
    root = Path(*identities.get("folders", ())[:1])
    there = ctx.using(origin=Checkout(root, name, identities), named_project="")
    project = destination.project_for(there, tx, store, None)
    if project and (hashes := identities.get("remote_hashes")):
        project_file.record(tx, project, {"remote_hashes": hashes}, verified=False)
    return project


def _left_behind(ctx: Context, memory: Memory) -> str:
    readers = ""
    if remote.name_of(ctx.repo_of(memory.store)):
        readers = ", for anyone who can read its remote once it is synced"
    return (
        f"the history of {memory.store} still holds the text of {memory.short_id}{readers}\n"
        f"  To erase the memory from both stores for good: memtool forget {memory.short_id}"
    )
