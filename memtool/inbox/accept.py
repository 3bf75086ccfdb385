"""Making a candidate live."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

from memtool import dates
from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.format import field_rules, schema
from memtool.format.memory import PERSONAL, Memory
from memtool.format.refs import NotFound
from memtool.format.unchecked import RawFile
from memtool.inbox import candidates, choices, waiting
from memtool.inbox.candidates import Candidate
from memtool.inbox.choices import Choices
from memtool.inbox.reviewed import Reviewed
from memtool.index import disputes
from memtool.store import lifecycle
from memtool.store.transaction import Transaction
from memtool.write import add, commits, destination, followup, repeats


def accept(
    ctx: Context,
    ref: str,
    *,
    supersede: str | None = None,
    append: str | None = None,
    reason: str | None = None,
    **chosen: Unpack[Choices],
) -> Memory:
    """Make a candidate live in one commit, and return the memory. It is safe to repeat.

    It can replace the memory `supersede`, or be added to the end of the memory `append`.
    """
    if supersede and append:
        raise MemtoolError("a candidate can replace a memory or be appended to one, not both")
    if append and chosen:
        fix = "accept it as a memory of its own, or append it as it is"
        raise MemtoolError("an appended candidate has no pin, guard or place of its own", fix)
    try:
        found = waiting.find(ctx, ref)
    except NotFound as missing:
        return _accepted_before(ctx, ref, missing)
    store = _store_for(ctx, found, chosen.get("store"), supersede or append)

    with commits.writing(ctx, store) as tx:
        proposed = waiting.find(ctx, found.memory.path)  # again, now that the store is locked
        candidate = proposed
        if chosen:
            candidate = choices.applied(ctx, proposed, **chosen)
        candidate = candidate._replace(memory=candidate.memory._replace(store=store))

        if append:
            memory = _append(ctx, tx, candidate, ctx.find_live(append))
        else:
            overrides = _chosen_fields(proposed.memory, candidate.memory, chosen)
            landed = waiting.already_committed(ctx, candidate)
            memory = landed or _make_live(ctx, tx, candidate, supersede, reason, overrides)
        waiting.remove(ctx, proposed)

    if "store" not in chosen:
        destination.announce_if_shared(ctx, memory)
    if not memory.cues:
        followup.enrich_later(ctx, [memory])
    return memory


def _accepted_before(ctx: Context, ref: str, missing: NotFound) -> Memory:
    """Return the live memory that a REF names, or else raise that there is no such candidate."""
    try:
        memory = ctx.find(ref)
    except NotFound:
        raise missing from None
    if not memory.active:
        raise missing
    ctx.notify(f"{memory.short_id} is live already")
    return memory


def _store_for(ctx: Context, candidate: Candidate, chosen: str | None, target: str | None) -> str:
    """Return the store that was chosen, else that of the `target` memory, else the proposed one."""
    proposed = candidate.memory.store
    if chosen:
        store = chosen
    elif target:
        store = ctx.find(target).store
    else:
        store = proposed
    if candidate.committed and store != proposed:
        raise MemtoolError(f"this candidate is committed in {proposed}", "keep it there")
    return store


def _chosen_fields(before: Memory, after: Memory, chosen: Choices) -> dict[str, Any]:
    """Return the fields that the user's choices set. Nothing inherited may override them."""
    fields = {}
    for name in choices.FIELDS:
        # One choice can bring another: making a preference global also pins it.
        if name in chosen or getattr(after, name) != getattr(before, name):
            fields[name] = getattr(after, name)
    if "scope" in chosen:
        fields["project"] = after.project
    return fields


def _make_live(
    ctx: Context,
    tx: Transaction,
    candidate: Candidate,
    supersede: str | None,
    reason: str | None,
    overrides: Mapping[str, Any],
) -> Memory:
    """Commit the candidate as a memory of its own, and retire the memories that it replaces."""
    memory = candidate.memory
    olds = _replaced_memories(ctx, memory, supersede)
    reason = lifecycle.tidy({"reason": reason}).get("reason") or memory.reason
    # A candidate that was proposed as this replacement has inherited already.
    if supersede and olds[0].id not in memory.supersedes:
        overrides = _taken_over(ctx, olds[0], memory) | dict(overrides)

    if not olds and not candidate.committed:
        changes = _changes(candidate, [], None) | dict(overrides)
        fields = _new_header(ctx, tx, candidate, olds, changes)
        repeat = repeats.find(ctx, memory.store, memory.text, fields)
        if repeat:
            return repeats.apply(waiting.seen_from_origin(ctx, candidate), tx, repeat, fields)

    new, _ = stage(ctx, tx, candidate, olds, reason, overrides)
    if candidate.goes_to_team:
        reason = new.reason  # the commit says no more than the file does
    action = "supersede" if olds else "accept"
    old_ids = [old.id for old in olds]
    message = commits.message(
        ctx, action, new, supersedes=old_ids, reason=reason, source=new.source
    )
    tx.commit(message._replace(session=ctx.session or new.session))
    return new


def stage(
    ctx: Context,
    tx: Transaction,
    candidate: Candidate,
    olds: Sequence[Memory],
    reason: str | None,
    overrides: Mapping[str, Any] = {},
) -> tuple[Memory, list[Memory]]:
    """Put a candidate in the transaction as a live memory. Return it, and `olds` as retired."""
    memory = candidate.memory
    changes = _changes(candidate, olds, reason) | dict(overrides)
    if candidate.committed:
        new = lifecycle.amend(tx, memory, changes)
    else:
        fields = _new_header(ctx, tx, candidate, olds, changes)
        origin_ctx = waiting.seen_from_origin(ctx, candidate)
        new = add.create(origin_ctx, tx, memory.store, memory.text, fields)

    retired = []
    for old in olds:
        if old.active:
            retired.append(lifecycle.retire(tx, old, new, reason))
        else:  # another conclusion of the same conversation has replaced it too
            successors = lifecycle.linked(old.superseded_by, new.id)
            retired.append(lifecycle.amend(tx, old, {"superseded_by": successors}))
    return new, retired


def _changes(candidate: Candidate, olds: Sequence[Memory], reason: str | None) -> dict[str, Any]:
    """Return the fields that change when a candidate goes live in place of `olds`."""
    changes: dict[str, Any] = {"status": "active", "updated": dates.now()}
    if not candidate.committed:
        changes["updated"] = candidate.memory.updated  # the assistant is told when it was said
        changes["supersedes"] = None
    if olds:
        changes["supersedes"] = [old.id for old in olds]
        changes["reason"] = reason
    return changes


def _new_header(
    ctx: Context,
    tx: Transaction,
    candidate: Candidate,
    olds: Sequence[Memory],
    changes: Mapping[str, Any],
) -> dict[str, Any]:
    """Return the header of the memory that a candidate in the inbox becomes."""
    fields = _header_of(ctx, candidate) | dict(changes)
    if "project" not in changes or changes["project"] == candidate.memory.project:
        origin_ctx = waiting.seen_from_origin(ctx, candidate)
        fields["project"] = destination.project_for(origin_ctx, tx, candidate.memory.store, None)
    if candidate.goes_to_team:
        return _header_for_team(fields, olds)
    return fields


def _replaced_memories(ctx: Context, memory: Memory, supersede: str | None) -> list[Memory]:
    if supersede:
        olds = [ctx.find_live(supersede)]
    elif _is_part_with_others_waiting(ctx, memory):
        olds = []
    else:
        olds = [_still_replaceable(ctx, ref, memory) for ref in memory.supersedes]
    for old in olds:
        if old.store != memory.store:
            raise MemtoolError("it would replace a memory of another store", "edit or reject it")
        destination.refuse_private(memory, old)
    return olds


def _still_replaceable(ctx: Context, ref: str, new: Memory) -> Memory:
    """Return a memory that is live, or that only conclusions found with `new` have replaced."""
    old = ctx.find(ref)
    successors = ctx.read(lambda library: library.by_id(old.superseded_by))
    if not successors:
        return ctx.find_live(ref)
    if disputes.were_said_together([new, *successors]):
        return old
    # A team's file does not name the conversation, but this machine knows what it accepted.
    reviewed = Reviewed(ctx.repo)
    if old.store != PERSONAL and all(reviewed.has(s.text, s.project, s.user) for s in successors):
        return old
    return ctx.find_live(ref)


def _is_part_with_others_waiting(ctx: Context, memory: Memory) -> bool:
    """A memory that `enrich` splits stays live until the last of its parts is accepted."""
    if memory.source != f"{candidates.ENRICH_SOURCE}several":
        return False
    for candidate in waiting.in_inbox(ctx):
        other = candidate.memory
        is_same_split = other.source == memory.source and other.supersedes == memory.supersedes
        if is_same_split and other.id != memory.id:
            return True
    return False


def _taken_over(ctx: Context, old: Memory, candidate: Memory) -> dict[str, Any]:
    """Return the fields that a candidate gets from the memory that the user has it replace."""
    values = field_rules.inherited(old) | _merged_lists(ctx, old, candidate)
    fields = {name: value for name, value in values.items() if value}
    fields["project"] = old.project
    if candidate.type == "preference":  # a standing rule stays one, whatever it replaces
        fields["type"] = candidate.type
    return fields


def _merged_lists(ctx: Context, stored: Memory, candidate: Memory) -> dict[str, list[str]]:
    """Return the lists of both memories merged, and tell the user of any items left out."""
    lists = field_rules.merged_lists(stored, candidate)
    for name, items in lists.items():
        left_out = [item for item in getattr(candidate, name) if item not in items]
        if left_out:
            ctx.notify(
                f"{stored.short_id} keeps its {name}, without {', '.join(left_out)}; "
                f"`memtool update REF --{name}` changes them"
            )
    return lists


def _header_of(ctx: Context, candidate: Candidate) -> dict[str, Any]:
    """Return the header that a candidate takes into the store, with the user's own keys."""
    memory = candidate.memory
    file = RawFile(memory.path, waiting.file_of(ctx, candidate).read_bytes())
    fields = {}
    for key, value in file.values.items():
        name = schema.canonical(key)
        if name in field_rules.rules():
            fields[name] = getattr(memory, name)
        elif name not in candidates.PRIVATE_KEYS:
            fields[key] = value
    if waiting.stored(ctx, memory.id):  # another memory has this id, so it gets a new one
        fields.pop("id", None)
    return ctx.stamped(fields)


def _header_for_team(fields: Mapping[str, Any], olds: Sequence[Memory]) -> dict[str, Any]:
    """Return a candidate's header without its private history."""
    # Two files that claim one memory read as a dispute, unless they name one conversation, which a
    # team's files never do. So only the old memory links to a second replacement.
    header = field_rules.shareable(fields, [old.id for old in olds if old.active])
    header["project"] = fields["project"]
    if olds:  # the team needs to know why its memory changed, and review has shown the reason
        header["reason"] = fields["reason"]
    # Accepting must not lift a limit on who sees the memory.
    if fields.get("user"):
        header["user"] = fields["user"]
    if fields.get("session_only"):
        header["session_only"] = True
        header["session"] = fields["session"]
    return header


def _append(ctx: Context, tx: Transaction, candidate: Candidate, target: Memory) -> Memory:
    """Add a candidate's text and lists to a live memory, and commit that."""
    memory = candidate.memory
    destination.refuse_private(memory, target)
    if (memory.user and not target.user) or (memory.session_only and not target.session_only):
        fix = "accept it as a memory of its own"
        raise MemtoolError(f"more people or conversations can see {target.short_id}", fix)

    addition = f"\n\n{memory.full_text}"
    if not target.text.endswith(addition):  # it does after an accept that was interrupted
        changes = _appended_fields(ctx, candidate, target)
        target = lifecycle.amend(tx, target, changes, target.text + addition)
    if candidate.committed:
        lifecycle.amend(tx, memory, {"status": "archived"})
    if tx.changes:
        tx.commit(commits.message(ctx, "append", target, source=memory.source))
    return target


def _appended_fields(ctx: Context, candidate: Candidate, target: Memory) -> dict[str, Any]:
    """Return the changes that a memory's header gets from a candidate that is appended to it."""
    memory = candidate.memory
    # The candidate's pin or guard must not be lost either.
    fields = field_rules.protected("assistant", memory) | _merged_lists(ctx, target, memory)
    if memory.type == "preference":
        fields["pinned"] = True  # the target's line in the index would not state the added rule
    changes = lifecycle.differences(target, fields)
    if "pinned" in changes:
        ctx.notify(f"{target.short_id} now holds a standing rule, so it is pinned")
    if not target.verified_at:
        changes |= commits.verification(waiting.seen_from_origin(ctx, candidate), changes)
    return changes
