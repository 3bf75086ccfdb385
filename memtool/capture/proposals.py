"""Putting findings in the inbox, unless they are known, refused or overtaken."""

from collections.abc import Mapping, Sequence
from typing import Any

from memtool import dates
from memtool.capture import related
from memtool.capture.findings import Finding, distinct
from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.format.memory import PERSONAL, Memory
from memtool.inbox import candidates, claims, contradictions, propose, waiting
from memtool.inbox.candidates import Candidate
from memtool.inbox.reviewed import Reviewed
from memtool.index.library import Library
from memtool.search import lookup
from memtool.store import lifecycle
from memtool.write.add import pinned_if_global

MOST_CANDIDATES = 100  # from one reading


def store(ctx: Context, findings: Sequence[Finding], common: Mapping[str, Any]) -> list[Candidate]:
    """Propose what is new. Of two conclusions that cannot both hold, the later one is kept."""
    if not findings:
        return []
    findings = distinct(findings, MOST_CANDIDATES)
    if len(findings) > MOST_CANDIDATES:
        ctx.notify(f"only the last {MOST_CANDIDATES} conclusions of a reading are proposed")
    others, stored = related.waiting_here(ctx), []
    for finding in _unknown(ctx, findings[-MOST_CANDIDATES:], others):
        rivals = [other for other in others if _are_rivals(finding, other)]
        olds = _replaced(ctx, finding, rivals)
        if any(_is_later(m, finding) for m in [*olds, *(rival.memory for rival in rivals)]):
            continue
        fields = {"source": f"{common['source']}:{finding.line}", "session": common["session"]}
        try:
            memory = _put(ctx, finding, fields, olds)
        except MemtoolError as error:  # one bad candidate must not hold up those after it
            ctx.notify(f"skipped {fields['source']}: {error.cause}")
            continue
        for rival in rivals:
            if rival.quotes:  # what a user or an assistant proposed is for the user to reject
                waiting.file_of(ctx, rival).unlink(missing_ok=True)
                others.remove(rival)
        stored.append(Candidate(memory, finding.quotes))
        others.append(stored[-1])
    return stored


def still_waiting(ctx: Context, added: Sequence[Candidate]) -> list[Candidate]:
    """Each of these once, less those that a later conclusion has taken the place of."""
    latest = {candidate.memory.path: candidate for candidate in added}
    return [candidate for path, candidate in latest.items() if (ctx.root / path).exists()]


def _unknown(
    ctx: Context, findings: Sequence[Finding], others: Sequence[Candidate]
) -> list[Finding]:
    reviewed = Reviewed(ctx.repo)
    here = {ctx.project, *(name for view in ctx.library().views for name in view.scope.projects)}

    def is_reviewed(finding: Finding) -> bool:
        places = {None} if finding.fields.get("project") else here
        texts = {finding.claim, finding.text}
        return any(reviewed.has(text, place, ctx.user) for place in places for text in texts)

    fresh = [
        finding
        for finding in findings
        if not is_reviewed(finding)
        and not any(claims.says(other.memory.text, finding.claim) for other in others)
    ]

    def unstored(library: Library) -> list[Finding]:
        # A repeat has the words of what it repeats, so the model would only cost time.
        library = library.without_model().within(live=False)
        return [finding for finding in fresh if not _is_stored(library, finding)]

    return ctx.read(unstored)


def _is_stored(library: Library, finding: Finding) -> bool:
    alike = [hit.memory for hit in lookup.rank(library, finding.claim, 8)]
    memories = [*library.with_text(finding.text), *alike]
    return any(claims.says(memory.full_text, finding.claim) for memory in memories)


def _are_rivals(finding: Finding, other: Candidate) -> bool:
    """The model said so, or the later of the two says that it changes the earlier."""
    memory = other.memory
    if memory.short_id in finding.replaces:
        return True
    earlier, later = memory.text, finding.claim
    if _is_later(memory, finding):
        earlier, later = later, earlier
    return bool(other.quotes) and contradictions.replaces(later, earlier)


def _is_later(memory: Memory, finding: Finding) -> bool:
    return bool(finding.time) and dates.timestamp(memory.created) > dates.timestamp(finding.time)


def _replaced(ctx: Context, finding: Finding, rivals: Sequence[Candidate]) -> list[Memory]:
    """The live memories that a finding takes the place of. All are of one store and project."""
    ids = {*finding.replaces, *(old[:8] for rival in rivals for old in rival.memory.supersedes)}
    if not ids:
        return []
    is_global = bool(finding.fields.get("project")) or not ctx.project
    olds = [
        memory
        for memory in ctx.read(lambda library: library.select())
        # An exception in one project must not retire a rule that holds in all the others.
        if memory.short_id in ids and (memory.project is None) == is_global
    ]
    return [memory for memory in olds if memory.place == olds[0].place]


def _put(ctx: Context, finding: Finding, common: dict[str, Any], olds: Sequence[Memory]) -> Memory:
    given = lifecycle.tidy(
        {"type": finding.type, "created": finding.time or None, **finding.fields}
    )
    fields, store = common | {key: value for key, value in given.items() if value}, None
    draft = lifecycle.draft(finding.text, ctx.stamped(fields))[0]
    if olds and (olds[0].store == PERSONAL or not draft.is_private):
        inherited = {key: value for key, value in lifecycle.inheritance(olds[0]).items() if value}
        links = {"supersedes": [old.id for old in olds], "reason": finding.reason}
        fields = inherited | fields | links | {"project": olds[0].project or "global"}
        store = olds[0].store
        if olds[0].guard:  # which commands are held is for the user to say
            fields["commands"] = olds[0].commands
    fields = pinned_if_global(propose.addressed(ctx, fields, store))
    return candidates.put(ctx.repo, finding.text, fields | {"quotes": finding.quotes})
