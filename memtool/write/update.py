"""The `update` and `archive` commands, which change the fields of existing memories."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Unpack

from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.format import schema
from memtool.format.memory import Memory
from memtool.index.library import Library
from memtool.store import lifecycle
from memtool.store.transaction import Transaction
from memtool.write import commits, destination
from memtool.write.add import Fields, require_commands

OneOrMore = str | Iterable[str]


class UpdatedFields(Fields, total=False):
    user: str | None
    reason: str | None


def update(
    ctx: Context,
    refs: OneOrMore,
    *,
    text: str | None = None,
    add_tags: str | Sequence[str] = (),
    remove_tags: str | Sequence[str] = (),
    add_tag: str | Sequence[str] = (),
    remove_tag: str | Sequence[str] = (),
    unset: str | Sequence[str] = (),
    **fields: Unpack[UpdatedFields],
) -> list[Memory]:
    """Set fields on one or several memories, in one commit. `unset` names fields to remove."""
    names = [schema.canonical(name) for name in schema.split_list("unset", unset)]
    lifecycle.tidy(dict.fromkeys(names))
    given = {k: v if v not in ("", []) else None for k, v in lifecycle.tidy(fields).items()}
    given = ctx.anchored(given) | dict.fromkeys(names)
    if fixed := [k for k in ("id", "status", "created") if given.get(k, True) is None]:
        raise MemtoolError(f"`{fixed[0]}` cannot be removed")
    added = schema.split_list("tags", add_tags or add_tag)
    removed = {tag.casefold() for tag in schema.split_list("tags", remove_tags or remove_tag)}
    if not (given or added or removed or text is not None):
        raise MemtoolError("nothing to change", "name a field, such as --importance high")

    def changes(tx: Transaction, memory: Memory) -> dict[str, Any]:
        wanted = dict(given)
        require_commands(given.get("guard"), given.get("commands", memory.commands))
        if added or removed:
            tags = dict.fromkeys([*(given.get("tags", memory.tags) or ()), *added])
            wanted["tags"] = [tag for tag in tags if tag.casefold() not in removed] or None
        if given.get("project"):
            wanted["project"] = destination.project_for(ctx, tx, memory.store, given["project"])
        if given.get("session_only") and ctx.session:
            wanted.setdefault("session", ctx.session)
        if given.get("status") == "active" and memory.superseded_by and not memory.active:
            fix = f"`memtool restore {memory.short_id}` also retires its replacement"
            raise MemtoolError("this memory was replaced by another", fix, memory.path)
        return wanted

    return amend_all(ctx, refs, "update", changes, given.get("reason"), text)


def archive(ctx: Context, refs: OneOrMore, *, reason: str | None = None) -> list[Memory]:
    """Retire one or several memories without a replacement, in one commit."""
    given = lifecycle.tidy({"status": "archived", "reason": reason or None})

    def changes(tx: Transaction, memory: Memory) -> dict[str, Any]:
        return {"status": "superseded"} if memory.status == "superseded" else given

    return amend_all(ctx, refs, "archive", changes, reason)


def amend_all(
    ctx: Context,
    refs: OneOrMore,
    action: str,
    changes_for: Callable[[Transaction, Memory], Mapping[str, Any]],
    reason: str | None,
    text: str | None = None,
) -> list[Memory]:
    """Change memories, with one commit for each store. Unchanged memories are not written."""
    named = [refs] if isinstance(refs, str) else [*refs]

    def find(library: Library) -> list[Memory]:
        found = (library.within(any_session=not ctx.session).find(r, ctx.cwd) for r in named)
        return [*{(memory.store, memory.path): memory for memory in found}.values()]

    with commits.writing_all(ctx, {memory.store for memory in ctx.read(find)}) as transactions:
        memories, results = ctx.read(find), []
        for store, tx in transactions.items():
            lifecycle.read_all(tx, [m.path for m in memories if m.store == store])
        for memory in memories:
            tx = transactions[memory.store]
            changes = lifecycle.differences(memory, changes_for(tx, memory))
            if changes or (text is not None and text.strip() != memory.text.strip()):
                memory = lifecycle.amend(tx, memory, changes, text)
            else:
                ctx.notify(f"{memory.short_id} is that way already")
            results.append(memory)
        for store, tx in transactions.items():
            if changed := [m for m in results if m.store == store and m.path in tx.changes]:
                commits.commit_as(ctx, tx, action, changed, reason)
    return results
