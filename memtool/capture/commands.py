"""The three kinds of capture: of one transcript, of past conversations, and of commits."""

import math
import os
import time
from functools import partial
from pathlib import Path
from typing import BinaryIO

from memtool.capture import (
    accounts,
    backends,
    commits,
    extract,
    notes,
    off,
    past,
    proposals,
    sources,
    transcript,
)
from memtool.capture.accounts import LOCK_TIMEOUT
from memtool.capture.backlog import Backlog, Job, starting_waiting_jobs
from memtool.capture.cursor import Cursor
from memtool.capture.formats.base import Unreadable
from memtool.capture.language_model import LanguageModel
from memtool.capture.transcript import Transcript
from memtool.context import Context, PathLike
from memtool.errors import Busy, MemtoolError, explained
from memtool.inbox import handoff
from memtool.inbox.candidates import Candidate
from memtool.store import checkouts, reports
from memtool.text import count

_READING_PAST = "Reading conversations"


def capture(
    ctx: Context, source: PathLike | BinaryIO, *, background: bool = False
) -> list[Candidate]:
    """Propose what is new in a transcript, a folder of them or a stream; return the candidates.

    Transcripts left over from earlier failures are read too. With `background`, remarks and
    failures are kept for the next conversation, and if another capture is running the work is left
    to it.
    """
    if os.environ.get(backends.NESTED):
        return []
    if background:
        return _capture_in_background(ctx, source)
    off.refuse(ctx)
    language_model = LanguageModel(ctx)
    added = _capture_source(ctx, source, language_model, background=False)
    language_model.report(ctx)
    return proposals.still_waiting(ctx, added)


def capture_past(ctx: Context) -> list[Candidate]:
    """Propose what this repository's earlier conversations teach, newest first.

    It goes on from where it last stopped. A model also reads what only the rules have read.
    """
    if os.environ.get(backends.NESTED):
        return []
    off.refuse(ctx)
    language_model = LanguageModel(ctx)
    backlog = Backlog(ctx.repo, ctx.user)
    files = sources.unread(ctx, language_model)
    without_progress = ctx.using(progress=lambda task, done, total: None)  # of each file's own
    added = []
    with starting_waiting_jobs(ctx):
        for done, file in enumerate(files):
            if language_model.has_stopped:
                ctx.notify(f"{count(len(files) - done, 'more conversation')} to read")
                break
            language_model.show_progress(ctx, _READING_PAST, done, len(files))
            job = Job(str(file), str(ctx.cwd), ctx.named_project, None, time.time())
            not_before = past.earliest_turn(ctx, file)
            with accounts.locked(ctx.repo, LOCK_TIMEOUT):
                if language_model.is_on and not Cursor(*backlog.cursor(job)).with_model:
                    backlog.advance(job, Cursor())
                try:
                    added += _capture_job(
                        without_progress, job, backlog, language_model, not_before
                    )
                except Unreadable as error:
                    ctx.notify(f"skipped {error}")
    ctx.progress(_READING_PAST, len(files), len(files))
    language_model.report(ctx)
    return proposals.still_waiting(ctx, added)


def capture_commits(ctx: Context) -> list[Candidate]:
    """Propose what this repository's reverts and explained commits teach; return the candidates.

    It goes on from where it last stopped.
    """
    if os.environ.get(backends.NESTED):
        return []
    off.refuse(ctx)
    language_model = LanguageModel(ctx)
    with starting_waiting_jobs(ctx):
        added = commits.learn(ctx, language_model)
    language_model.report(ctx)
    return proposals.still_waiting(ctx, added)


def _capture_in_background(ctx: Context, source: PathLike | BinaryIO) -> list[Candidate]:
    if checkouts.is_off(ctx.cwd):
        return []
    # Each remark is saved at once, because a process that takes too long is ended without warning.
    ctx = ctx.using(notify=partial(reports.save, ctx.repo, ctx.user, "capture"))
    try:
        language_model = LanguageModel(ctx, background=True)
        added = _capture_source(ctx, source, language_model, background=True)
    except (MemtoolError, OSError) as error:
        accounts.note_failure(ctx.repo, _without_file_name(error))
        return []
    language_model.report(ctx)
    added = proposals.still_waiting(ctx, added)
    ids = [candidate.memory.short_id for candidate in added if not candidate.is_handoff]
    if ids:
        ctx.notify(f"{len(ids)} proposed ({_first_few(ids)}); run `memtool review`")
    return added


def _first_few(ids: list[str]) -> str:
    if len(ids) > 3:
        return ", ".join([*ids[:3], "…"])
    return ", ".join(ids)


def _capture_source(
    ctx: Context, source: PathLike | BinaryIO, language_model: LanguageModel, *, background: bool
) -> list[Candidate]:
    if not isinstance(source, str | os.PathLike):
        return _capture_stream(ctx, source, language_model)
    path = ctx.cwd / Path(source).expanduser()
    if path.is_fifo() and not background:  # as in `memtool capture <(command)`
        with path.open("rb") as stream:
            return _capture_stream(ctx, stream, language_model)
    return _capture_files(ctx, path, language_model, background=background)


def _capture_stream(
    ctx: Context, stream: BinaryIO, language_model: LanguageModel
) -> list[Candidate]:
    """A stream cannot be read again, so it gets neither a job nor a cursor."""
    piped = Transcript(stream, "stdin", time.time())
    with starting_waiting_jobs(ctx), accounts.locked(ctx.repo, LOCK_TIMEOUT):
        added = extract.from_transcript(ctx, piped, language_model, Cursor(), lambda cursor: None)
        if not language_model.problem:
            accounts.note_success(ctx.repo)
    return added


def _capture_files(
    ctx: Context, path: Path, language_model: LanguageModel, *, background: bool
) -> list[Candidate]:
    """Add a job for each transcript at this path, and then work through the whole backlog."""
    backlog = Backlog(ctx.repo, ctx.user)
    own_jobs = []
    for file in transcript.find(path):
        job = Job(str(file.resolve()), str(ctx.cwd), ctx.named_project, ctx.session, time.time())
        backlog.add(job)
        own_jobs.append(job)

    lock_timeout = LOCK_TIMEOUT
    deadline = math.inf
    if background:
        lock_timeout = 0
        deadline = time.monotonic() + LOCK_TIMEOUT

    added: list[Candidate] = []
    failed: dict[Job, MemtoolError] = {}
    tried: set[Job] = set()
    while time.monotonic() < deadline:
        # The backlog is listed anew each time. Another capture may have left its job to this one.
        untried = [job for job in backlog.jobs() if job not in tried]
        if not untried:
            break
        job = untried[0]
        tried.add(job)
        try:
            with accounts.locked(ctx.repo, lock_timeout):
                added += _capture_job(ctx, job, backlog, language_model)
                handoff.sweep(ctx.repo)
        except Busy:
            if background:
                return added
            raise
        except (MemtoolError, OSError) as error:
            failed[job] = _without_file_name(error)

    if not failed and not language_model.problem:
        accounts.note_success(ctx.repo)
    watched = own_jobs
    if background:
        watched = []
    _report_failures(ctx, failed, watched)
    return added


def _report_failures(ctx: Context, failed: dict[Job, MemtoolError], watched: list[Job]) -> None:
    """Log the failures, and tell a user who waits for the `watched` jobs. Raise if all failed."""
    for job, problem in failed.items():
        # A file that the user named and that is no transcript is their slip, not a lasting fault.
        if not (job in watched and isinstance(problem, Unreadable)):
            accounts.note_failure(ctx.repo, problem)
    problems = [failed[job] for job in watched if job in failed]
    if problems and len(problems) == len(watched):
        raise problems[0]
    for problem in problems:
        ctx.notify(f"skipped {problem}")


def _capture_job(
    ctx: Context, job: Job, backlog: Backlog, language_model: LanguageModel, not_before: float = 0
) -> list[Candidate]:
    """Read one transcript as whoever asked for it would. Its job stays until all of it is read."""
    asker = ctx.using(named_project=job.project or "", session=job.session or "")
    there = asker.working_in(Path(job.cwd))
    if checkouts.is_off(there.cwd):
        backlog.remove(job)
        return []
    root = checkouts.root_of(there.cwd)
    if root is not None and not job.project and checkouts.created_at(root) > job.asked:
        backlog.remove(job)
        ctx.notify(f"left out {job.path}: another repository is now in {root}")
        return []

    backlog.remove_if_old(job)
    try:
        with transcript.opened(Path(job.path)) as opened:
            cursor = Cursor(*backlog.cursor(job))
            advance = partial(backlog.advance, job)
            added = notes.learn(there)  # first, so that the model knows of them
            added += extract.from_transcript(
                there, opened, language_model, cursor, advance, not_before
            )
    except Unreadable:
        backlog.remove(job)
        raise
    cursor = Cursor(*backlog.cursor(job))
    if cursor.judged == cursor.done:
        backlog.remove(job)
    return added


def _without_file_name(error: MemtoolError | OSError) -> MemtoolError:
    """Explain a failure of the file system by its folder alone.

    A temporary file's name changes with each try, and the log would take that for a new failure.
    """
    if isinstance(error, MemtoolError):
        return error
    refusal = explained(error)
    return refusal.at(os.path.dirname(refusal.path))
