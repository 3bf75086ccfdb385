"""Turning one transcript into candidates."""

import time
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from memtool import dates, secrets
from memtool.capture import accounts
from memtool.capture.cursor import Cursor, Lesson, lessons
from memtool.capture.findings import Finding, distinct, tags_for
from memtool.capture.judge import Judge
from memtool.capture.transcript import Batch, Transcript
from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.format.memory import PERSONAL
from memtool.inbox import candidates, claims, propose, waiting
from memtool.inbox.candidates import Candidate
from memtool.inbox.reviewed import Reviewed
from memtool.index.library import Library
from memtool.search import lookup
from memtool.store import checkouts, lifecycle, projects
from memtool.write.add import pinned_if_global

MOST_CANDIDATES = 100  # from one reading


def from_transcript(
    ctx: Context,
    transcript: Transcript,
    judge: Judge,
    cursor: Cursor,
    advance: Callable[[Cursor], None],
) -> list[Candidate]:
    """Store what is new in a transcript. The cursor advances only past what is stored."""
    if problem := accounts.inbox_problem(ctx.repo):
        raise MemtoolError(problem, "repair it; the next capture makes up for this one")
    added: dict[str, Candidate] = {}
    skipped: dict[int, str] = {}
    turns = ctx.settings["capture.summary_turns"]
    for lesson in lessons(transcript, cursor, judge, turns):
        session = ctx.session or lesson.batch.session
        fields = {"session": session, "source": Path(transcript.name).name}
        said_in: dict[Path | None, list[Finding]] = {}
        for finding in lesson.findings:
            said_in.setdefault(_folder_at(ctx, lesson.batch, finding.line), []).append(finding)
        stored = []
        for folder, findings in said_in.items():
            stored += _store_findings(ctx.using(cwd=folder), findings, fields)
        stored += _store_handoff(ctx, lesson, transcript, fields)
        added |= {candidate.memory.path: candidate for candidate in stored}
        skipped |= lesson.batch.skipped
        advance(lesson.cursor)
        ctx.progress("Reading", lesson.batch.end // 2**20, transcript.size // 2**20)
    for line, cause in [*skipped.items()][:3]:
        ctx.notify(f"skipped {transcript.name}:{line}: {cause}")
    if len(skipped) > 3:
        ctx.notify(f"skipped {len(skipped) - 3} more lines")
    return [*added.values()]


def _folder_at(ctx: Context, batch: Batch, line: int) -> Path | None:
    """The project folder that a conversation was working in at this line, if that is known."""
    earlier = [place for place in batch.places if place.line <= line] or batch.places[:1]
    if not earlier:
        return None
    start, cwd = Path(batch.places[0].cwd), Path(earlier[-1].cwd)
    root = checkouts.root_of(start)
    if root and cwd.is_relative_to(root):  # a `cd` within the repository changes nothing
        cwd = start
    if not checkouts.root_of(cwd):
        cwd = next(iter(checkouts.repositories_below(cwd, [earlier[-1].file])), cwd)
    there = ctx.using(cwd=cwd, named_project="")
    recorded = projects.matches(there.checkout(), there.library().projects[PERSONAL])
    return cwd if there.checkout().name or recorded else None


def _store_findings(
    ctx: Context, findings: Sequence[Finding], common: dict[str, Any]
) -> list[Candidate]:
    if not findings:
        return []
    findings = distinct(findings, MOST_CANDIDATES)
    if len(findings) > MOST_CANDIDATES:
        ctx.notify(f"only the last {MOST_CANDIDATES} conclusions of a reading are proposed")
    project, settled = ctx.project, Reviewed(ctx.repo)
    projects_here = {name for view in ctx.library().views for name in view.scope.projects}
    known = [
        candidate.memory.text
        for candidate in waiting.in_inbox(ctx)
        if not candidate.is_handoff and waiting.is_from_here(ctx, candidate)
        if candidate.memory.project in (None, *projects_here)
    ]
    fresh = [
        finding
        for finding in findings[-MOST_CANDIDATES:]
        if not any(settled.has(finding.claim, p, ctx.user) for p in {project, *projects_here})
        and not any(claims.says(text, finding.claim) for text in known)
    ]

    def unstored(library: Library) -> list[Finding]:
        # A repeat has the words of what it repeats, so the model would only cost time.
        library = library.without_model().within(live=False)
        return [finding for finding in fresh if not _is_stored(library, finding)]

    stored = []
    for finding in ctx.read(unstored):
        labels = {
            "type": finding.type,
            "importance": finding.importance,
            "tags": finding.tags or tags_for(finding),
            "source": f"{common['source']}:{finding.line}",
        }
        fields = common | lifecycle.tidy(labels) | {"quotes": finding.quotes}
        try:
            fields = pinned_if_global(propose.addressed(ctx, finding.text, fields))
            lifecycle.draft(finding.text, fields)
        except MemtoolError as error:  # one bad candidate must not hold up those after it
            ctx.notify(f"skipped {labels['source']}: {error.cause}")
            continue
        memory = candidates.put(ctx.repo, finding.text, fields)
        stored.append(candidates.Candidate(memory, finding.quotes))
    return stored


def _store_handoff(
    ctx: Context, lesson: Lesson, transcript: Transcript, common: dict[str, Any]
) -> list[Candidate]:
    ended = datetime.fromtimestamp(min(transcript.modified, time.time())).astimezone()
    until = ended + timedelta(days=ctx.settings["capture.summary_days"])
    created, expires = (moment.isoformat(timespec="seconds") for moment in (ended, until))
    text = Reviewed(ctx.repo).without_forgotten(secrets.mask(lesson.handoff))
    if not text or dates.has_passed(expires):
        return []
    places, branch = lesson.batch.places, lesson.batch.branch
    there = ctx.using(cwd=Path(places[0].cwd) if places else None)
    fields = propose.addressed(there, text, common, PERSONAL)
    if Reviewed(ctx.repo).has(text, fields["project"], ctx.user):
        return []
    if branch := there.checkout().branch if branch in (None, "HEAD") else branch:
        fields["checkout"] += [f"branch {branch}"]
    fields |= {"created": created, "expires": expires, "importance": "low"}
    conversation = f"{ctx.user} {common['session'] or transcript.name}"
    return [candidates.Candidate(candidates.put_handoff(ctx.repo, conversation, text, fields))]


def _is_stored(library: Library, finding: Finding) -> bool:
    alike = [hit.memory for hit in lookup.rank(library, finding.claim, 8)]
    memories = [*library.with_text(finding.text), *alike]
    return any(claims.says(memory.full_text, finding.claim) for memory in memories)
