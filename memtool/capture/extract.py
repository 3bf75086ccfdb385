"""Turning one transcript into candidates."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from memtool.capture import accounts, handoffs, model_reading, off, places, proposals
from memtool.capture.cursor import Cursor, HandoffRule, ModelReader, Step, handoff_time, steps
from memtool.capture.findings import Finding
from memtool.capture.language_model import LanguageModel
from memtool.capture.model_reading import Excerpt, Reading
from memtool.capture.proposals import Provenance
from memtool.capture.read_ahead import ReadAhead
from memtool.capture.transcript import Batch, Transcript
from memtool.capture.turns import moment
from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.format.memory import PERSONAL
from memtool.inbox import propose
from memtool.inbox.candidates import Candidate
from memtool.inbox.reviewed import Reviewed
from memtool.store.forgotten import WasForgotten

_MOST_SKIPPED_NAMED = 3  # lines
_MEBIBYTE = 2**20


class Options(NamedTuple):
    """How one transcript is to be read."""

    not_before: float = 0  # earlier turns are left out
    ahead: ReadAhead | None = None  # what the model has made of it already
    handoff_rule: HandoffRule = "if due"


def from_transcript(
    ctx: Context,
    transcript: Transcript,
    language_model: LanguageModel,
    cursor: Cursor,
    advance: Callable[[Cursor], None],
    options: Options,
) -> list[Candidate]:
    """Propose what is new in a transcript, and return the candidates.

    `advance` is given the new cursor each time that everything before it has been stored.
    """
    problem = accounts.inbox_problem(ctx.repo)
    if problem:
        raise MemtoolError(problem, "repair it; the next capture makes up for this one")

    model: ModelReader | None = None
    if language_model.is_on:
        model = partial(_read_one_project, ctx, language_model, options.ahead)
    off_filter = off.Filter(ctx, transcript, options.not_before)

    added: list[Candidate] = []
    skipped: dict[int, str] = {}
    for step in steps(
        transcript, cursor, off_filter.apply, model, ctx.settings, options.handoff_rule
    ):
        session = ctx.session or step.batch.session
        provenance = Provenance(source=Path(transcript.name).name, session=session)
        added += _store_findings(ctx, step, transcript, provenance)
        added += _store_handoff(ctx, step, transcript, provenance, options.handoff_rule)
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
    ahead: ReadAhead | None,
    batch: Batch,
    excerpt: Excerpt,
) -> Reading:
    """Make one call, which ends where the conversation moves to another project.

    The model is shown one project's memories, and its paths are checked in one repository.
    """
    # The transcript may have grown, or been rewritten, since it was read ahead.
    if ahead is not None and ahead.turns == excerpt.turns[: len(ahead.turns)]:
        return ahead.reading
    there, leading = places.ProjectFinder(ctx, batch).leading_turns(excerpt.turns)
    if len(leading) < len(excerpt.turns):
        excerpt = Excerpt(leading, excerpt.before, handoff_due=False)
    return model_reading.read(there, language_model, excerpt)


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
    ctx: Context, step: Step, transcript: Transcript, provenance: Provenance, rule: HandoffRule
) -> list[Candidate]:
    """Replace the conversation's hand-off with this step's, unless the user has withdrawn that."""
    if not step.handoff:
        return []
    there = ctx.working_in(places.handoff_folder(step.batch) or ctx.cwd)
    project = propose.addressed(there, provenance, PERSONAL)["project"]
    if rule != "always" and Reviewed(ctx.repo).has(step.handoff, project, ctx.user):
        return []

    ended = handoff_time(transcript, step.batch, rule)
    conversation = provenance["session"] or transcript.name
    branch = step.batch.branch
    try:
        return [handoffs.put(there, step.handoff, provenance, conversation, ended, branch)]
    except WasForgotten:
        return []
