"""Putting findings in the inbox, unless they are known, were rejected or are out of date."""

from collections.abc import Sequence
from typing import Any, TypedDict

from memtool import dates
from memtool.capture import related
from memtool.capture.findings import Finding, distinct
from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.format import field_rules
from memtool.format.memory import PERSONAL, Memory
from memtool.inbox import candidates, claims, contradictions, propose, waiting
from memtool.inbox.candidates import Candidate
from memtool.inbox.reviewed import Reviewed
from memtool.index.library import Library
from memtool.search import lookup
from memtool.store import lifecycle
from memtool.store.forgotten import WasForgotten
from memtool.write.add import pinned_if_global

MOST_CANDIDATES = 100  # from one reading
_MEMORIES_COMPARED = 8  # with each finding, to tell whether it repeats one


class Provenance(TypedDict):
    """The name of what was read, and its conversation."""

    source: str
    session: str | None


def store(ctx: Context, findings: Sequence[Finding], provenance: Provenance) -> list[Candidate]:
    """Propose what is new. Of two conclusions that cannot both hold, the later one is kept."""
    if not findings:
        return []
    findings = distinct(findings, MOST_CANDIDATES)
    if len(findings) > MOST_CANDIDATES:
        ctx.notify(f"only the last {MOST_CANDIDATES} conclusions of a reading are proposed")
        findings = findings[-MOST_CANDIDATES:]

    in_inbox = related.waiting_here(ctx)
    stored = []
    for finding in _unknown(ctx, findings, in_inbox):
        rivals = [other for other in in_inbox if _are_rivals(finding, other)]
        replaced = _replaced(ctx, finding, rivals)
        contradicted = replaced + [rival.memory for rival in rivals]
        if any(_is_later(memory, finding) for memory in contradicted):
            continue
        try:
            memory = _put(ctx, finding, provenance, replaced)
        except WasForgotten:
            continue
        except MemtoolError as error:  # one bad candidate must not hold up those after it
            ctx.notify(f"skipped {provenance['source']}:{finding.line}: {error.cause}")
            continue
        for rival in rivals:
            # Only captured candidates have quotes. The others are for the user to reject.
            if rival.quotes:
                waiting.file_of(ctx, rival).unlink(missing_ok=True)
                in_inbox.remove(rival)
        candidate = Candidate(memory, finding.quotes)
        stored.append(candidate)
        in_inbox.append(candidate)
    return stored


def still_waiting(ctx: Context, added: Sequence[Candidate]) -> list[Candidate]:
    """Return each of these once, without those that a later conclusion has replaced."""
    latest = {candidate.memory.path: candidate for candidate in added}
    return [candidate for path, candidate in latest.items() if (ctx.root / path).exists()]


def _unknown(
    ctx: Context, findings: Sequence[Finding], in_inbox: Sequence[Candidate]
) -> list[Finding]:
    """Return the findings that repeat nothing which was reviewed, is waiting or is stored."""
    reviewed = Reviewed(ctx.repo)
    projects_here = {ctx.project, *related.projects_in_scope(ctx)}
    fresh = []
    for finding in findings:
        if _was_reviewed(reviewed, finding, projects_here, ctx.user):
            continue
        if not any(claims.says(other.memory.text, finding.claim) for other in in_inbox):
            fresh.append(finding)

    def not_stored(library: Library) -> list[Finding]:
        # A repeat has the words of what it repeats, so the embedding model would only cost time.
        library = library.without_model().within(live=False)
        return [finding for finding in fresh if not _is_stored(library, finding)]

    return ctx.read(not_stored)


def _was_reviewed(
    reviewed: Reviewed, finding: Finding, projects: set[str | None], user: str | None
) -> bool:
    if finding.is_global:
        projects = {None}
    for project in projects:
        if reviewed.has(finding.claim, project, user) or reviewed.has(finding.text, project, user):
            return True
    return False


def _is_stored(library: Library, finding: Finding) -> bool:
    alike = [hit.memory for hit in lookup.rank(library, finding.claim, _MEMORIES_COMPARED)]
    memories = [*library.with_text(finding.text), *alike]
    return any(claims.says(memory.full_text, finding.claim) for memory in memories)


def _are_rivals(finding: Finding, other: Candidate) -> bool:
    """Return whether the model said so, or the later of the two says that it changes the other."""
    memory = other.memory
    if memory.short_id in finding.replaces:
        return True
    if not other.quotes:
        return False
    if _is_later(memory, finding):
        return contradictions.replaces(memory.text, finding.claim)
    return contradictions.replaces(finding.claim, memory.text)


def _is_later(memory: Memory, finding: Finding) -> bool:
    if not finding.time:
        return False
    return dates.timestamp(memory.created) > dates.timestamp(finding.time)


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
