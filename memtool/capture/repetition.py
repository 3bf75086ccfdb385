"""Leaving out the findings that are known already, and counting those that the user said again."""

from collections.abc import Sequence

from memtool import dates
from memtool.capture import guard_offers, related
from memtool.capture.findings import Finding
from memtool.context import Context
from memtool.format.memory import Memory
from memtool.inbox import authorship, claims, learned, learning
from memtool.inbox.candidates import Candidate
from memtool.inbox.reviewed import Reviewed
from memtool.index.library import Library
from memtool.search import lookup
from memtool.store import restated

_MEMORIES_COMPARED = 8  # with each finding, to tell whether it repeats one


def without_repeats(
    ctx: Context, findings: Sequence[Finding], in_inbox: Sequence[Candidate], transcript: str
) -> list[Finding]:
    """Return the findings that repeat nothing which is stored, is waiting or was reviewed."""
    reviewed = Reviewed(ctx.repo)
    projects_here = {ctx.project, *related.projects_in_scope(ctx)}
    fresh = []
    for finding in findings:
        source = f"{transcript}:{finding.line}"
        stored = _stored_forms(ctx, finding, source)
        live = [memory for memory in stored if memory.active]
        if live:
            _note_repeat(ctx, finding, live[0], source)
            continue
        if stored and not _is_a_return(finding, stored):
            continue
        if not stored and _was_reviewed(reviewed, finding, projects_here, ctx.user):
            continue

        twin = _waiting_form(finding, in_inbox)
        if twin is None:
            if not finding.repeats:
                fresh.append(finding)
        elif _can_take_its_place(ctx, finding, twin):
            # It is the user's wording that goes live: the candidate's may say more than they did.
            replaces = [*finding.replaces, twin.memory.short_id]
            fresh.append(finding._replace(repeats="", replaces=replaces))
        else:
            _note_repeat(ctx, finding, twin.memory, source)
    return fresh


def _stored_forms(ctx: Context, finding: Finding, source: str) -> list[Memory]:
    """Return the memories, live or retired, that say what the finding does."""

    def find(library: Library) -> list[Memory]:
        if finding.repeats:
            named = [memory for memory in library.select() if memory.short_id == finding.repeats]
            if named:
                return named
        # A repeat has the words of what it repeats, so the embedding model would only cost time.
        library = library.without_model().within(live=False)
        alike = [hit.memory for hit in lookup.rank(library, finding.claim, _MEMORIES_COMPARED)]
        found = library.with_text(finding.text)
        for memory in alike:
            # A model that reads the same words again puts them differently.
            is_reread = learned.was_taken_back(memory) and _came_from(memory, finding, source)
            if is_reread or claims.says(memory.full_text, finding.claim):
                found.append(memory)
        return found

    return ctx.read(find)


def _is_a_return(finding: Finding, retired: Sequence[Memory]) -> bool:
    """Return whether the user has gone back to something that was replaced or tidied away."""
    if not finding.is_the_users:
        return False
    for memory in retired:
        if memory.status == "superseded" and finding.replaces:
            continue
        was_tidied = (memory.reason or "").startswith(authorship.TIDY_REASON)
        if not was_tidied or not _is_since(finding, memory.updated):
            return False
    return True


def _is_since(finding: Finding, date: str) -> bool:
    return not finding.time or dates.timestamp(date) <= dates.timestamp(finding.time)


def _was_reviewed(
    reviewed: Reviewed, finding: Finding, projects: set[str | None], user: str | None
) -> bool:
    if finding.is_global:
        projects = {None}
    for project in projects:
        if reviewed.has(finding.claim, project, user) or reviewed.has(finding.text, project, user):
            return True
    return False


def _waiting_form(finding: Finding, in_inbox: Sequence[Candidate]) -> Candidate | None:
    for candidate in in_inbox:
        memory = candidate.memory
        if memory.short_id == finding.repeats or claims.says(memory.text, finding.claim):
            return candidate
    return None


def _can_take_its_place(ctx: Context, finding: Finding, twin: Candidate) -> bool:
    """Return whether the user has now stated what had waited only for lack of their word."""
    if not learning.is_on(ctx) or not finding.is_the_users or finding.is_global:
        return False
    memory = twin.memory
    if not twin.quotes or memory.supersedes or learning.needs_the_user(memory):
        return False
    return _is_since(finding, memory.created)


def _note_repeat(ctx: Context, finding: Finding, memory: Memory, source: str) -> None:
    """Count that the user said a memory again, and offer a guard if they now asked for one."""
    if finding.is_the_users and not _came_from(memory, finding, source):
        said_at = dates.timestamp(finding.time or dates.now())
        restated.record(ctx.repo, memory.id, said_at, source, finding.times_said)
        guard_offers.offer(ctx, finding, memory)


def _came_from(memory: Memory, finding: Finding, source: str) -> bool:
    """Return whether the memory was made from the very line that the finding is from."""
    if memory.source != source:
        return False
    if not source.startswith("stdin:") or not finding.time:
        return True
    return dates.timestamp(memory.created) == dates.timestamp(finding.time)
