"""Making a candidate live."""

from collections.abc import Sequence
from typing import Any, Unpack

from memtool import dates
from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.format import schema
from memtool.format.memory import Memory
from memtool.format.refs import NotFound
from memtool.format.unchecked import RawFile
from memtool.inbox import candidates, choices, contradictions, waiting
from memtool.inbox.candidates import Candidate
from memtool.inbox.choices import Choices
from memtool.search import lookup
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
    """Make a candidate live in one commit, and give the memory. It is safe to repeat.

    It can replace the memory `supersede`, or be added to the end of the memory `append`.
    """
    if supersede and append:
        raise MemtoolError("a candidate can replace a memory or be appended to one, not both")
    if append and chosen:
        fix = "accept it as a memory of its own, or append it as it is"
        raise MemtoolError("an appended candidate has no pin, guard or place of its own", fix)
    try:
        candidate = waiting.find(ctx, ref)
    except NotFound as missing:
        return _accepted_before(ctx, ref, missing)
    target = supersede or append
    store = chosen.get("store") or (ctx.find(target) if target else candidate.memory).store
    if candidate.committed and store != candidate.memory.store:
        raise MemtoolError(
            f"this candidate is committed in {candidate.memory.store}", "keep it there"
        )
    with commits.writing(ctx, store) as tx:
        proposed = waiting.find(ctx, candidate.memory.path)
        candidate = choices.applied(ctx, proposed, **chosen) if chosen else proposed
        if append:
            memory = _append(ctx, tx, candidate, ctx.find_live(append))
        else:
            memory = waiting.landed(ctx, candidate) or _admit(
                ctx,
                tx,
                store,
                candidate,
                supersede,
                reason,
                _chosen_fields(proposed, candidate, chosen),
            )
        waiting.remove(ctx, proposed)
    if "store" not in chosen:
        destination.announce_if_shared(ctx, memory)
    if not memory.cues:
        followup.enrich_later(ctx, [memory])
    return memory


def _chosen_fields(proposed: Candidate, candidate: Candidate, chosen: Choices) -> dict[str, Any]:
    """The fields that the user's choices set. Nothing inherited may override them."""
    before, memory = proposed.memory, candidate.memory
    fields = {
        name: getattr(memory, name)
        for name in ("pinned", "guard", "commands")
        if name in chosen or getattr(memory, name) != getattr(before, name)
    }
    return fields | ({"project": memory.project} if "scope" in chosen else {})


def _admit(
    ctx: Context,
    tx: Transaction,
    store: str,
    candidate: Candidate,
    supersede: str | None,
    reason: str | None,
    chosen: dict[str, Any],
) -> Memory:
    memory = candidate.memory
    olds = [ctx.find_live(ref) for ref in ([supersede] if supersede else _to_replace(ctx, memory))]
    if any(old.store != store for old in olds):
        raise MemtoolError("it would replace a memory of another store", "edit or reject it")
    reason = lifecycle.tidy({"reason": reason}).get("reason") or memory.reason
    changes: dict[str, Any] = {"status": "active", "updated": dates.now()}
    if not candidate.committed:
        # The date that the assistant is given is the one on which it was said.
        changes |= {"updated": memory.updated, "supersedes": None}
    for old in olds:
        destination.refuse_private(memory, old)
    if olds:
        changes |= {"supersedes": [old.id for old in olds], "reason": reason}
    if supersede and olds[0].id not in memory.supersedes:
        changes |= {k: v for k, v in lifecycle.inheritance(olds[0]).items() if v}
        changes["tags"] = [*dict.fromkeys([*olds[0].tags, *memory.tags])] or None
        changes["project"] = olds[0].project
        if memory.type == "preference":  # a standing rule stays one, whatever it replaces
            changes["type"] = memory.type
    changes |= chosen
    there = waiting.seen_from_origin(ctx, candidate)
    if opposed := [] if olds else _contradicted(there, memory):
        changes["conflicts_with"] = [other.id for other in opposed]
    if candidate.committed:
        new = lifecycle.amend(tx, memory, changes)
    else:
        if "project" not in changes or chosen.get("project"):
            changes["project"] = destination.project_for(there, tx, store, None)
        fields = _fields_of(ctx, candidate) | changes
        if not olds and (repeat := repeats.find(ctx, store, memory.text, fields)):
            return repeats.apply(there, tx, repeat, fields)
        new = add.create(there, tx, store, memory.text, fields)
    for other in opposed:
        ctx.notify(
            f"{new.short_id} contradicts {other.short_id}, so both are marked as disputed\n"
            f"  If it replaces it: memtool supersede {other.short_id} --by {new.short_id}\n"
            f"  If both hold: memtool update {new.short_id} --unset conflicts_with"
        )
    for old in olds:
        lifecycle.retire(tx, old, new, reason)
    details = {"supersedes": [old.id for old in olds], "reason": reason, "source": new.source}
    message = commits.message(ctx, "supersede" if olds else "accept", new, **details)
    tx.commit(message._replace(session=ctx.session or new.session))
    return new


def _to_replace(ctx: Context, memory: Memory) -> Sequence[str]:
    """A memory that `enrich` splits stays live until the last of its parts is accepted."""
    if memory.source != f"{candidates.ENRICH_SOURCE}several":
        return memory.supersedes
    others = (other.memory for other in waiting.in_inbox(ctx) if other.memory.id != memory.id)
    has_siblings = any(
        (m.source, m.supersedes) == (memory.source, memory.supersedes) for m in others
    )
    return [] if has_siblings else memory.supersedes


def _append(ctx: Context, tx: Transaction, candidate: Candidate, target: Memory) -> Memory:
    memory = candidate.memory
    destination.refuse_private(memory, target)
    if (memory.user and not target.user) or (memory.session_only and not target.session_only):
        fix = "accept it as a memory of its own"
        raise MemtoolError(f"more people or conversations can see {target.short_id}", fix)
    if not target.text.endswith(f"\n\n{memory.full_text}"):
        tags = [*dict.fromkeys([*target.tags, *memory.tags])]
        changes: dict[str, Any] = {"tags": tags} if len(tags) > len(target.tags) else {}
        if (memory.pinned or memory.type == "preference") and not target.pinned:
            changes["pinned"] = True  # its line in the index would not state the added rule
            ctx.notify(f"{target.short_id} now holds a standing rule, so it is pinned")
        target = lifecycle.amend(tx, target, changes, f"{target.text}\n\n{memory.full_text}")
    if candidate.committed:
        lifecycle.amend(tx, memory, {"status": "archived"})
    if tx.changes:
        tx.commit(commits.message(ctx, "append", target, source=memory.source))
    return target


def _fields_of(ctx: Context, candidate: Candidate) -> dict[str, Any]:
    """The header that a candidate takes into the store. The user's own keys go with it."""
    memory = candidate.memory
    written = RawFile(memory.path, waiting.file_of(ctx, candidate).read_bytes()).values
    known = schema.definition("memory")["properties"]
    fields = {}
    for key, value in written.items():
        if (name := schema.canonical(key)) in known:
            fields[name] = getattr(memory, name)
        elif name not in candidates.PRIVATE_KEYS:
            fields[key] = value
    if waiting.stored(ctx, memory.id):
        fields.pop("id", None)
    return ctx.stamped(fields)


def _contradicted(ctx: Context, memory: Memory) -> list[Memory]:
    """The live memories of its project that a new one contradicts."""
    hits = ctx.read(lambda library: lookup.rank(library, memory.full_text, 5))
    return [
        other
        for other in (hit.memory for hit in hits)
        if other.id != memory.id
        and (other.project is None) == (memory.project is None)
        and contradictions.contradicts(memory.text, other.text)
    ]


def _accepted_before(ctx: Context, ref: str, missing: NotFound) -> Memory:
    try:
        memory = ctx.find(ref)
    except NotFound:
        raise missing from None
    if not memory.active:
        raise missing
    ctx.notify(f"{memory.short_id} is live already")
    return memory
