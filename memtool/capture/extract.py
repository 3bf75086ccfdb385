"""Turning one transcript into candidates."""

import time
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from memtool import dates, secrets
from memtool.capture import accounts, judge, proposals
from memtool.capture.cursor import Cursor, Lesson, lessons
from memtool.capture.findings import Finding
from memtool.capture.transcript import Batch, Transcript
from memtool.capture.turns import Turn, moment
from memtool.capture.writer import Writer
from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.format.memory import PERSONAL
from memtool.inbox import candidates, propose
from memtool.inbox.candidates import Candidate
from memtool.inbox.reviewed import Reviewed
from memtool.store import checkouts, projects


def from_transcript(
    ctx: Context,
    transcript: Transcript,
    writer: Writer,
    cursor: Cursor,
    advance: Callable[[Cursor], None],
) -> list[Candidate]:
    """Store what is new in a transcript. The cursor advances only past what is stored."""
    if problem := accounts.inbox_problem(ctx.repo):
        raise MemtoolError(problem, "repair it; the next capture makes up for this one")

    def consider(
        batch: Batch, turns: Sequence[Turn], before: Sequence[Turn], due: bool
    ) -> judge.Verdict:
        there = ctx.using(cwd=_folder_at(ctx, batch, turns[0].line))
        return judge.consider(there, writer, turns, before, due)

    added: list[Candidate] = []
    skipped: dict[int, str] = {}
    turns, left_out = ctx.settings["capture.summary_turns"], False
    for lesson in lessons(transcript, cursor, consider if writer.is_on else None, turns):
        session = ctx.session or lesson.batch.session
        fields = {"session": session, "source": Path(transcript.name).name}
        said_in: dict[Path | None, list[Finding]] = {}
        for finding in lesson.findings:
            finding = finding._replace(time=finding.time or moment(transcript.modified))
            said_in.setdefault(_folder_at(ctx, lesson.batch, finding.line), []).append(finding)
        for folder, findings in said_in.items():
            added += proposals.store(ctx.using(cwd=folder), findings, fields)
        added += _store_handoff(ctx, lesson, transcript, fields)
        skipped |= lesson.batch.skipped
        left_out |= bool(lesson.batch.left_out)
        advance(lesson.cursor)
        ctx.progress("Reading", lesson.batch.end // 2**20, transcript.size // 2**20)
    if left_out:
        ctx.notify(f"left out what {transcript.name} says in a repository where memtool is off")
    for line, cause in [*skipped.items()][:3]:
        ctx.notify(f"skipped {transcript.name}:{line}: {cause}")
    if len(skipped) > 3:
        ctx.notify(f"skipped {len(skipped) - 3} more lines")
    return added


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
    fields = propose.addressed(there, common, PERSONAL)
    if Reviewed(ctx.repo).has(text, fields["project"], ctx.user):
        return []
    if branch := there.checkout().branch if branch in (None, "HEAD") else branch:
        fields["checkout"] += [f"branch {branch}"]
    fields |= {"created": created, "expires": expires, "importance": "low"}
    conversation = f"{ctx.user} {common['session'] or transcript.name}"
    return [candidates.Candidate(candidates.put_handoff(ctx.repo, conversation, text, fields))]
