"""The `update` and `archive` commands, which change the fields of existing memories."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Unpack

from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.format import field_rules, schema
from memtool.format.memory import Fields, Memory
from memtool.index.library import Library
from memtool.store import lifecycle
from memtool.store.transaction import Transaction
from memtool.write import commits, destination
from memtool.write.add import require_something_to_hold

OneOrMore = str | Iterable[str]
_REQUIRED = ("id", "status", "created")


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
    given = _given_changes(ctx, fields, unset)
    added_tags = field_rules.split_list("tags", add_tags or add_tag)
    removed_tags = field_rules.split_list("tags", remove_tags or remove_tag)
    if not given and not added_tags and not removed_tags and text is None:
        raise MemtoolError("nothing to change", "name a field, such as --importance high")

    def changes_for(tx: Transaction, memory: Memory) -> dict[str, Any]:
        changes = dict(given)
        require_something_to_hold({"commands": memory.commands, "forbid": memory.forbid, **given})
        if added_tags or removed_tags:
            tags = given.get("tags", memory.tags) or ()
            changes["tags"] = _edited_tags(tags, added_tags, removed_tags) or None
        if given.get("project"):
            changes["project"] = destination.project_for(ctx, tx, memory.store, given["project"])
        if given.get("session_only") and ctx.session:
            changes.setdefault("session", ctx.session)
        if given.get("status") == "active" and memory.superseded_by and not memory.active:
            fix = f"`memtool restore {memory.short_id}` also retires its replacement"
            raise MemtoolError("this memory was replaced by another", fix, memory.path)
        return changes

    return amend_all(ctx, refs, "update", changes_for, given.get("reason"), text)


def _given_changes(
    ctx: Context, fields: Mapping[str, Any], unset: str | Sequence[str]
) -> dict[str, Any]:
    """Return the new value of each field that was given or unset. None removes a field."""
    changes = {}
    for name, value in lifecycle.tidy(fields).items():
        changes[name] = None if value in ("", []) else value
    changes = ctx.anchored(changes)

    for written in field_rules.split_list("unset", unset):
        name = lifecycle.rule_for(schema.canonical(written)).name
        changes[name] = None
    for name in _REQUIRED:
        if name in changes and changes[name] is None:
            raise MemtoolError(f"`{name}` cannot be removed")
    return changes


def _edited_tags(tags: Sequence[str], added: Sequence[str], removed: Sequence[str]) -> list[str]:
    unwanted = {tag.casefold() for tag in removed}
    return [tag for tag in field_rules.union(tags, added) if tag.casefold() not in unwanted]


def archive(ctx: Context, refs: OneOrMore, *, reason: str | None = None) -> list[Memory]:
    """Retire one or several memories without a replacement, in one commit."""
    given = lifecycle.tidy({"status": "archived", "reason": reason or None})

    def changes_for(tx: Transaction, memory: Memory) -> dict[str, Any]:
        if memory.status == "superseded":  # it keeps its status, and is only refiled if need be
            return {"status": "superseded"}
        return given

    return amend_all(ctx, refs, "archive", changes_for, reason)


def amend_all(
    ctx: Context,
    refs: OneOrMore,
    action: str,
    changes_for: Callable[[Transaction, Memory], Mapping[str, Any]],
    reason: str | None,
    text: str | None = None,
) -> list[Memory]:
    """Change memories, with one commit for each store. Unchanged memories are not written."""
    named = [refs] if isinstance(refs, str) else list(refs)
    stores = {memory.store for memory in _find_all(ctx, named)}
    results = []
    with commits.writing_all(ctx, stores, typed=True) as transactions:
        memories = _find_all(ctx, named)  # again, as another writer may have changed them
        for store, tx in transactions.items():
            lifecycle.read_all(tx, [memory.path for memory in memories if memory.store == store])

        changed: dict[str, list[Memory]] = {store: [] for store in transactions}
        for memory in memories:
            tx = transactions[memory.store]
            changes = lifecycle.differences(memory, changes_for(tx, memory))
            is_reworded = text is not None and text.strip() != memory.text.strip()
            if changes or is_reworded:
                memory = lifecycle.amend(tx, memory, changes, text)
                changed[memory.store].append(memory)
            else:
                ctx.notify(f"{memory.short_id} is that way already")
            results.append(memory)

        for store, tx in transactions.items():
            if changed[store]:
                commits.commit_as(ctx, tx, action, changed[store], reason)
    return results


def _find_all(ctx: Context, refs: Sequence[str]) -> list[Memory]:
    """Return the memories that the REFs name, each once."""

    def find(library: Library) -> list[Memory]:
        library = library.within(any_session=not ctx.session)
        found = {}
        for ref in refs:
            memory = library.find(ref, ctx.cwd)
            found[memory.store, memory.path] = memory
        return list(found.values())

    return ctx.read(find)
