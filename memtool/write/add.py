"""add and supersede."""

from collections.abc import Mapping
from typing import Any, Unpack

from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.format.memory import PERSONAL, Memory
from memtool.format.memory import Fields as Fields
from memtool.store import lifecycle
from memtool.store.transaction import Transaction
from memtool.write import commits, destination, followup, repeats


def add(
    ctx: Context,
    text: str,
    *,
    store: str | None = None,
    index: bool = True,
    **fields: Unpack[Fields],
) -> Memory:
    """Commit a new memory. A repeat of a live one gives that one, with any new fields set.

    With `index` off, the memory is indexed by the next read.
    """
    given = ctx.stamped(lifecycle.tidy(fields))
    lifecycle.draft(text, given)  # refuses bad input before waiting for the lock
    store = store or PERSONAL
    ctx.read(ctx.mention_doubts)
    with commits.writing(ctx, store, index=index) as tx:
        given["project"] = destination.project_for(ctx, tx, store, given.get("project"))
        if repeat := repeats.find(ctx, store, text, given):
            return repeats.apply(ctx, tx, repeat, given)
        memory = create(ctx, tx, store, text, pinned_if_global(given))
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
    """Archive a memory in favour of new `text`, or of the memory `by`. Gives the successor.

    A team's memory is replaced in the team's store. A replacement with a `user` or `session_only`
    is written there only if `store` names that team.
    """
    if (text is None) == (by is None):
        raise MemtoolError("a replacement is needed", "give either its text or --by REF")
    given = lifecycle.tidy({**fields, "reason": reason})
    reason = given.get("reason")
    named, store = store, ctx.find(ref).store
    if named and named != store:
        raise MemtoolError(f"that memory is in the store {store}", "leave out --store")
    with commits.writing(ctx, store) as tx:
        old = ctx.find(ref)
        if by is None:
            given = ctx.stamped(lifecycle.inheritance(old) | given)
            if not named:
                destination.refuse_private(lifecycle.draft(text or "", given)[0], old)
            if old.expires and "expires" not in given:
                ctx.notify("the replacement does not expire; --expires gives it an end")
            if fields.get("project"):
                given["project"] = destination.project_for(ctx, tx, store, given["project"])
            new = create(ctx, tx, store, text or "", given | {"supersedes": [old.id]})
        else:
            new = ctx.find(by)
            if new.id == old.id or not new.active or new.store != store:
                fix = "name another live memory of the same store"
                raise MemtoolError(f"{new.short_id} cannot replace {old.short_id}", fix)
            links = {"supersedes": lifecycle.linked(new.supersedes, old.id)}
            new = lifecycle.amend(tx, new, given | links)
        lifecycle.retire(tx, old, new, reason)
        details = {"supersedes": [old.id], "reason": reason, "source": new.source}
        tx.commit(commits.message(ctx, "supersede", new, **details))
    if not named:
        destination.announce_if_shared(ctx, new)
    followup.enrich_later(ctx, [new])
    return new


def create(
    ctx: Context, tx: Transaction, store: str, text: str, fields: Mapping[str, Any]
) -> Memory:
    require_commands(fields.get("guard"), fields.get("commands"))
    default = {"importance": ctx.settings["importance_default"]}
    fields = {**default, **fields, **commits.verification(ctx, fields)}
    memory = ctx.read(
        lambda library: lifecycle.create(tx, text, fields, library.view(store).snapshot.has_path)
    )
    return memory._replace(store=store)


def require_commands(guard: object, commands: object) -> None:
    if guard and not commands:
        raise MemtoolError("a guard needs a command to hold", 'name one: --commands "git push"')


def pinned_if_global(fields: Mapping[str, Any]) -> dict[str, Any]:
    """A global preference is for every conversation, unless it says otherwise."""
    everywhere = fields.get("type") == "preference" and not fields["project"]
    return {"pinned": everywhere, **fields}
