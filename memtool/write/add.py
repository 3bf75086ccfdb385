"""The `add` and `supersede` commands, which store a new memory."""

from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any, Unpack

from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.format import field_rules
from memtool.format.memory import PERSONAL, Fields, Memory
from memtool.index.library import Library
from memtool.store import lifecycle
from memtool.store.transaction import Transaction
from memtool.write import commits, destination, followup, indexing, repeats


def add(
    ctx: Context,
    text: str,
    *,
    store: str | None = None,
    index: bool = True,
    **fields: Unpack[Fields],
) -> Memory:
    """Commit a new memory. A repeat of a live one returns that one, with any new fields set.

    With `index` off, the memory is indexed by the next read.
    """
    given = ctx.stamped(lifecycle.tidy(fields))
    lifecycle.draft(text, given)  # refuses bad input before waiting for the lock
    store = store or PERSONAL
    ctx.read(ctx.mention_doubts)
    with commits.writing(ctx, store, index=index, typed=True) as tx:
        given["project"] = destination.project_for(ctx, tx, store, given.get("project"))
        repeat = repeats.find(ctx, store, text, given)
        if repeat:
            return repeats.apply(ctx, tx, repeat, given)
        memory = create(ctx, tx, store, text, pinned_if_global(given))
        with indexing.model_loading(ctx) if index else nullcontext():
            tx.commit(commits.message(ctx, "add", memory, source=memory.source))
    followup.enrich_later(ctx, [memory])
    return memory


def supersede(
    ctx: Context,
    ref: str,
    text: str | None = None,
    *,
    by: str | None = None,
    reason: str | None = None,
    store: str | None = None,
    **fields: Unpack[Fields],
) -> Memory:
    """Archive a memory in favour of new `text`, or of the memory `by`. Return the successor.

    A team's memory is replaced in the team's store. A replacement with a `user` or `session_only`
    is written there only if `store` names that team.
    """
    if (text is None) == (by is None):
        raise MemtoolError("a replacement is needed", "give either its text or --by REF")
    given = lifecycle.tidy({**fields, "reason": reason})
    reason = given.get("reason")
    named_store = store
    store = ctx.find(ref).store
    if named_store and named_store != store:
        raise MemtoolError(f"that memory is in the store {store}", "leave out --store")

    with commits.writing(ctx, store, typed=True) as tx:
        old = ctx.find(ref)  # again, as another writer may have changed it before the lock
        if text is not None:
            new = _create_successor(ctx, tx, old, text, given, store_was_named=bool(named_store))
        else:
            new = _link_successor(tx, old, ctx.find(by or ""), given)
        lifecycle.retire(tx, old, new, reason)
        message = commits.message(
            ctx, "supersede", new, supersedes=[old.id], reason=reason, source=new.source
        )
        tx.commit(message)
    if not named_store:
        destination.announce_if_shared(ctx, new)
    followup.enrich_later(ctx, [new])
    return new


def _create_successor(
    ctx: Context,
    tx: Transaction,
    old: Memory,
    text: str,
    given: dict[str, Any],
    *,
    store_was_named: bool,
) -> Memory:
    fields = ctx.stamped(field_rules.inherited(old) | given)
    if not store_was_named:
        draft, _ = lifecycle.draft(text, fields)
        destination.refuse_private(draft, old)
    if old.expires and "expires" not in given:
        ctx.notify("the replacement does not expire; --expires gives it an end")
    if given.get("project"):
        fields["project"] = destination.project_for(ctx, tx, old.store, given["project"])
    fields["supersedes"] = [old.id]
    return create(ctx, tx, old.store, text, fields)


def _link_successor(tx: Transaction, old: Memory, new: Memory, given: dict[str, Any]) -> Memory:
    if new.id == old.id or not new.active or new.store != old.store:
        fix = "name another live memory of the same store"
        raise MemtoolError(f"{new.short_id} cannot replace {old.short_id}", fix)
    supersedes = lifecycle.linked(new.supersedes, old.id)
    return lifecycle.amend(tx, new, given | {"supersedes": supersedes})


def create(
    ctx: Context, tx: Transaction, store: str, text: str, fields: Mapping[str, Any]
) -> Memory:
    """Put a new memory in the transaction, with the default importance and `verified_at`."""
    require_something_to_hold(fields)
    header = {"importance": ctx.settings["importance_default"], **fields}
    header |= commits.verification(ctx, fields)

    def create_under_free_name(library: Library) -> Memory:
        return lifecycle.create(tx, text, header, library.view(store).snapshot.has_path)

    return ctx.read(create_under_free_name)._replace(store=store)


def require_something_to_hold(fields: Mapping[str, Any]) -> None:
    """Raise if the fields have a guard, but neither commands nor patterns."""
    if fields.get("guard") and not fields.get("commands") and not fields.get("forbid"):
        fix = 'name one: --commands "git push", or give a pattern with --forbid'
        raise MemtoolError("a guard needs a command to hold", fix)


def pinned_if_global(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Return the fields, pinned if they are a global preference's and do not say otherwise."""
    is_global_preference = fields.get("type") == "preference" and not fields["project"]
    return {"pinned": is_global_preference, **fields}
