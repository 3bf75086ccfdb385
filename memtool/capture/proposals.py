"""Storing findings: live or in the inbox, unless they are known, rejected or out of date."""

from collections.abc import Sequence
from typing import Any, TypedDict

from memtool import dates
from memtool.capture import guard_offers, related, repetition
from memtool.capture.findings import Finding, distinct
from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.format import field_rules
from memtool.format.memory import PERSONAL, Memory
from memtool.inbox import candidates, expiry, learning, propose, waiting
from memtool.inbox.candidates import Candidate
from memtool.store import lifecycle, restated
from memtool.store.forgotten import WasForgotten
from memtool.write.add import pinned_if_global

MOST_CANDIDATES = 100  # from one reading


class Provenance(TypedDict):
    """The name of what was read, and its conversation."""

    source: str
    session: str | None


def store(ctx: Context, findings: Sequence[Finding], provenance: Provenance) -> list[Candidate]:
    """Store what is new. Of two conclusions that cannot both hold, the later one is kept.

    A result whose memory is `active` went live at once. The others wait in the inbox.
    """
    if not findings:
        return []
    findings = distinct(findings, MOST_CANDIDATES)
    if len(findings) > MOST_CANDIDATES:
        ctx.notify(f"only the last {MOST_CANDIDATES} conclusions of a reading are proposed")
        findings = findings[-MOST_CANDIDATES:]

    expiry.set_aside_old(ctx)
    in_inbox = related.waiting_here(ctx)
    stored = []
    stated = []
    for finding in repetition.without_repeats(ctx, findings, in_inbox, provenance["source"]):
        candidate = _propose(ctx, finding, provenance, in_inbox)
        if candidate is None:
            continue
        stored.append((finding, candidate))
        if finding.is_the_users:
            memory = candidate.memory
            said_at = dates.timestamp(memory.created)
            restated.record(ctx.repo, memory.id, said_at, "at first", finding.times_said - 1)
            if not _leaves_a_contradiction(ctx, finding, memory):
                stated.append(candidate)

    live = {memory.id: memory for memory in learning.learn(ctx, stated)}
    results = []
    for finding, candidate in stored:
        memory = live.get(candidate.memory.id, candidate.memory)
        results.append(candidate._replace(memory=memory))
        offer = guard_offers.offer(ctx, finding, memory)
        if offer:
            results.append(offer)
    return results


def still_waiting(ctx: Context, added: Sequence[Candidate]) -> list[Candidate]:
    """Return each of these once, without those that a later conclusion has replaced."""
    latest = {candidate.memory.path: candidate for candidate in added}
    return [candidate for path, candidate in latest.items() if (ctx.root / path).exists()]


def _propose(
    ctx: Context, finding: Finding, provenance: Provenance, in_inbox: list[Candidate]
) -> Candidate | None:
    """Put a finding in the inbox and in `in_inbox`, in place of the candidates that it replaces."""
    rivals = [other for other in in_inbox if other.memory.short_id in finding.replaces]
    replaced = _replaced(ctx, finding, rivals)
    contradicted = replaced + [rival.memory for rival in rivals]
    if any(_is_later(ctx, memory, finding) for memory in contradicted):
        return None
    try:
        memory = _put(ctx, finding, provenance, replaced)
    except WasForgotten:
        return None
    except MemtoolError as error:  # one bad candidate must not hold up those after it
        ctx.notify(f"skipped {provenance['source']}:{finding.line}: {error.cause}")
        return None

    for rival in rivals:
        # Only captured candidates have quotes. The others are for the user to reject.
        if rival.quotes:
            restated.pass_on(ctx.repo, rival.memory.id, memory.id)
            waiting.file_of(ctx, rival).unlink(missing_ok=True)
            in_inbox.remove(rival)
    candidate = candidates.parse(memory.path, (ctx.root / memory.path).read_bytes())
    in_inbox.append(candidate)
    return candidate


def _is_later(ctx: Context, memory: Memory, finding: Finding) -> bool:
    """Return whether the memory was said, or said again, after the finding."""
    if not finding.time:
        return False
    last_said = max(dates.timestamp(memory.created), restated.last_time(ctx.repo, memory.id))
    return last_said > dates.timestamp(finding.time)


def _leaves_a_contradiction(ctx: Context, finding: Finding, candidate: Memory) -> bool:
    """Return whether the finding goes against a live memory that its candidate cannot replace."""
    others = set(finding.replaces) - {old[:8] for old in candidate.supersedes}
    if not others:
        return False
    return any(memory.short_id in others for memory in ctx.read(lambda library: library.select()))


def _replaced(ctx: Context, finding: Finding, rivals: Sequence[Candidate]) -> list[Memory]:
    """Return the live memories that a finding replaces. All are of one store and project."""
    short_ids = set(finding.replaces)
    for rival in rivals:  # it takes over what they would have replaced
        short_ids.update(old[:8] for old in rival.memory.supersedes)
    if not short_ids:
        return []

    finding_is_global = finding.is_global or not ctx.project
    replaced: list[Memory] = []
    for memory in ctx.read(lambda library: library.select()):
        if memory.short_id not in short_ids:
            continue
        # An exception in one project must not retire a rule that holds in all the others.
        memory_is_global = memory.project is None
        if memory_is_global != finding_is_global:
            continue
        if not replaced or memory.place == replaced[0].place:
            replaced.append(memory)
    return replaced


def _put(
    ctx: Context, finding: Finding, provenance: Provenance, replaced: Sequence[Memory]
) -> Memory:
    """Write one candidate. If it replaces memories, it is addressed to their store and project."""
    fields: dict[str, Any] = {
        "source": f"{provenance['source']}:{finding.line}",
        "session": provenance["session"],
    }
    given = {"type": finding.type, "created": finding.time or None, **finding.fields}
    fields |= _without_empty(lifecycle.tidy(given))

    store = None
    draft, _ = lifecycle.draft(finding.text, ctx.stamped(fields))
    if replaced and (replaced[0].store == PERSONAL or not draft.is_private):
        old = replaced[0]
        store = old.store
        inherited = _without_empty(field_rules.inherited(old))
        fields = inherited | field_rules.permitted("model", fields, old)
        fields["supersedes"] = [memory.id for memory in replaced]
        fields["reason"] = finding.reason
        fields["project"] = old.project or "global"
    else:
        fields = field_rules.permitted("model", fields)
    fields = pinned_if_global(propose.addressed(ctx, fields, store))
    return candidates.put(ctx.repo, finding.text, fields | {"quotes": finding.quotes})


def _without_empty(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}
