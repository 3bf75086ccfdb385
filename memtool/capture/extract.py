"""Turning one transcript into candidates."""

import time
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

from memtool import dates, secrets
from memtool.capture import accounts, model_reading, off, places, proposals
from memtool.capture.cursor import Cursor, ModelReader, Step, steps
from memtool.capture.findings import Finding
from memtool.capture.language_model import LanguageModel
from memtool.capture.proposals import Provenance
from memtool.capture.transcript import Batch, Transcript
from memtool.capture.turns import Turn, moment
from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.format.memory import PERSONAL
from memtool.inbox import candidates, propose
from memtool.inbox.candidates import Candidate
from memtool.inbox.reviewed import Reviewed
from memtool.store.forgotten import WasForgotten

_MOST_SKIPPED_NAMED = 3  # lines
_MEBIBYTE = 2**20


def from_transcript(
    ctx: Context,
    transcript: Transcript,
    language_model: LanguageModel,
    cursor: Cursor,
    advance: Callable[[Cursor], None],
    not_before: float = 0,
) -> list[Candidate]:
    """Propose what is new in a transcript, from the time `not_before` on; return the candidates.

    `advance` is given the new cursor each time that everything before it has been stored.
    """
    problem = accounts.inbox_problem(ctx.repo)
    if problem:
        raise MemtoolError(problem, "repair it; the next capture makes up for this one")

    model: ModelReader | None = None
    if language_model.is_on:
        model = partial(_read_one_project, ctx, language_model)
    off_filter = off.Filter(ctx, transcript, not_before)
    summary_turns = ctx.settings["capture.summary_turns"]

    added: list[Candidate] = []
    skipped: dict[int, str] = {}
    for step in steps(transcript, cursor, off_filter.apply, model, summary_turns):
        session = ctx.session or step.batch.session
        provenance = Provenance(source=Path(transcript.name).name, session=session)
        added += _store_findings(ctx, step, transcript, provenance)
        added += _store_handoff(ctx, step, transcript, provenance)
        skipped |= step.batch.skipped
        advance(step.cursor)
        ctx.progress("Reading", step.batch.end // _MEBIBYTE, transcript.size // _MEBIBYTE)

    off_filter.report()
    for line in list(skipped)[:_MOST_SKIPPED_NAMED]:
        ctx.notify(f"skipped {transcript.name}:{line}: {skipped[line]}")
    if len(skipped) > _MOST_SKIPPED_NAMED:
        ctx.notify(f"skipped {len(skipped) - _MOST_SKIPPED_NAMED} more lines")
    return added


def _read_one_project(
    ctx: Context,
    language_model: LanguageModel,
    batch: Batch,
    turns: Sequence[Turn],
    before: Sequence[Turn],
    handoff_due: bool,
) -> model_reading.Reading:
    """Make one call, which ends where the conversation moves to another project.

    The model is shown one project's memories, and its paths are checked in one repository.
    """
    there, leading = places.ProjectFinder(ctx, batch).leading_turns(turns)
    reaches_the_end = len(leading) == len(turns)
    return model_reading.read(
        there, language_model, leading, before, handoff_due and reaches_the_end
    )


def _store_findings(
    ctx: Context, step: Step, transcript: Transcript, provenance: Provenance
) -> list[Candidate]:
    """Propose each finding for the project in which its turn was worked."""
    finder = places.ProjectFinder(ctx, step.batch)
    by_folder: dict[Path, list[Finding]] = {}
    for finding in step.findings:
        if not finding.time:
            finding = finding._replace(time=moment(transcript.modified))
        there = finder.at(finding.line) or ctx
        # The transcript's paths start at the root, wherever in the repository the assistant was.
        folder = there.cwd
        if there is not ctx and there.checkout().is_repository:
            folder = there.checkout().root
        by_folder.setdefault(folder, []).append(finding)

    added = []
    for folder, findings in by_folder.items():
        added += proposals.store(ctx.using(cwd=folder), findings, provenance)
    return added


def _store_handoff(
    ctx: Context, step: Step, transcript: Transcript, provenance: Provenance
) -> list[Candidate]:
    """Replace the conversation's hand-off with this step's, if it has one that is still useful."""
    ended = datetime.fromtimestamp(min(transcript.modified, time.time())).astimezone()
    until = ended + timedelta(days=ctx.settings["capture.summary_days"])
    expires = until.isoformat(timespec="seconds")
    if not step.handoff or dates.has_passed(expires):
        return []

    text = secrets.mask(step.handoff)
    there = ctx.working_in(places.handoff_folder(step.batch) or ctx.cwd)
    fields = propose.addressed(there, provenance, PERSONAL)
    if Reviewed(ctx.repo).has(text, fields["project"], ctx.user):
        return []
    branch = step.batch.branch
    if branch in (None, "HEAD"):  # the transcript does not name it
        branch = there.checkout().branch
    if branch:
        fields["checkout"].append(f"branch {branch}")
    fields["created"] = ended.isoformat(timespec="seconds")
    fields["expires"] = expires
    fields["importance"] = "low"

    conversation = f"{ctx.user} {provenance['session'] or transcript.name}"
    try:
        return [Candidate(candidates.put_handoff(ctx.repo, conversation, text, fields))]
    except WasForgotten:
        return []
