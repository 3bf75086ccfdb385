"""The three kinds of capture: of one transcript, of past conversations, and of commits."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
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
    read_ahead,
    resume,
    sources,
    transcript,
)
from memtool.capture.accounts import LOCK_TIMEOUT
from memtool.capture.backlog import Backlog, Job, starting_waiting_jobs
from memtool.capture.cursor import Cursor
from memtool.capture.extract import Options
from memtool.capture.formats.base import Unreadable
from memtool.capture.language_model import LanguageModel
from memtool.capture.read_ahead import ReadAhead, Unread
from memtool.capture.transcript import Transcript
from memtool.context import Context, PathLike
from memtool.errors import Busy, MemtoolError, explained
from memtool.inbox.candidates import Candidate
from memtool.inbox.handoff import sweep
from memtool.store import checkouts, reports
from memtool.text import count
from memtool.write import followup

_READING_PAST = "Reading conversations"
_PAST_SHARE = 0.8  # of the daily cap, in the background; the rest is for the day's conversations

_Work = Callable[[Context, LanguageModel], list[Candidate]]


def capture(
    ctx: Context,
    source: PathLike | BinaryIO | None = None,
    *,
    background: bool = False,
    handoff: bool = False,
) -> list[Candidate]:
    """Propose what is new in a transcript, a folder of them or a stream; return the candidates.

    Transcripts left over from earlier failures are read too. With `background`, remarks and
    failures are kept for the next conversation, and if another capture is running the work is left
    to it. With `handoff`, the conversation gets a hand-off however short it is. Without
    `source`, this repository's latest conversation is read.
    """
    if os.environ.get(backends.NESTED):
        return []

    def work(ctx: Context, language_model: LanguageModel) -> list[Candidate]:
        options = Options(handoff_rule="always" if handoff else "if due")
        conversation = source if source is not None else _latest_conversation(ctx)
        added = _capture_source(ctx, conversation, language_model, options, background=background)
        if background and language_model.is_on and not language_model.has_stopped:
            resume.start_unfinished(ctx)
        return added

    if background:
        return _in_background(ctx, work)
    return _in_foreground(ctx, work)


def capture_past(ctx: Context, *, background: bool = False) -> list[Candidate]:
    """Propose what this repository's earlier conversations teach, newest first.

    It goes on from where it last stopped. A model also reads what only the rules have read.
    """
    return _learn(ctx, "past", _read_past, background=background)


def capture_commits(ctx: Context, *, background: bool = False) -> list[Candidate]:
    """Propose what a model learns from this repository's commits; return the candidates.

    It goes on from where it last stopped.
    """
    return _learn(ctx, "commits", commits.learn, background=background)


def _latest_conversation(ctx: Context) -> Path:
    conversations = past.conversations(ctx)
    if not conversations:
        raise MemtoolError("no conversation was held in this repository", "name a transcript")
    return conversations[0]


def _learn(ctx: Context, kind: resume.Kind, read: _Work, *, background: bool) -> list[Candidate]:
    """Read a repository's past. If the daily cap stops that, a later capture goes on with it."""
    if os.environ.get(backends.NESTED):
        return []

    def work(ctx: Context, language_model: LanguageModel) -> list[Candidate]:
        with starting_waiting_jobs(ctx):
            added = read(ctx, language_model)
        if language_model.capped:
            resume.note_unfinished(ctx, kind, capped=True)
        elif not language_model.problem:
            resume.note_finished(ctx, kind)
            if background and kind == "past":
                resume.start_waiting_commits(ctx)
        return added

    if background:
        return _in_background(ctx, work, _PAST_SHARE)
    return _in_foreground(ctx, work)


def _read_past(ctx: Context, language_model: LanguageModel) -> list[Candidate]:
    backlog = Backlog(ctx.repo, ctx.user)
    queue = []
    for file in sources.unread(ctx, language_model):
        queue.append(Job(str(file), str(ctx.cwd), ctx.named_project, None, time.time()))
    total = len(queue)
    without_progress = ctx.using(progress=lambda task, done, total: None)  # of each file's own

    def unread(job: Job) -> Unread:
        if language_model.is_on and not Cursor(*backlog.cursor(job)).with_model:
            backlog.advance(job, Cursor())
        not_before = past.earliest_turn(ctx, Path(job.path))
        cursor = Cursor(*backlog.cursor(job))
        return Unread(without_progress, job.path, cursor, not_before, "if due and recent")

    added = []
    while queue and not language_model.has_stopped:
        language_model.show_progress(ctx, _READING_PAST, total - len(queue), total)
        with accounts.locked(ctx.repo, LOCK_TIMEOUT):
            ahead = read_ahead.read(language_model, map(unread, queue))
            for job in _next_jobs(queue, ahead):
                queue.remove(job)
                options = Options(unread(job).not_before, ahead.get(job.path), "if due and recent")
                try:
                    added += _capture_job(without_progress, job, backlog, language_model, options)
                except Unreadable as error:
                    ctx.notify(f"skipped {error}")
    if queue:
        ctx.notify(f"{count(len(queue), 'more conversation')} to read")
    ctx.progress(_READING_PAST, total, total)
    return added


def _next_jobs(queue: list[Job], ahead: dict[str, ReadAhead]) -> list[Job]:
    """Return the jobs that were read ahead, oldest first, or else the first in the queue."""
    by_path = {job.path: job for job in queue}
    return [by_path[path] for path in ahead] or queue[:1]


def _in_foreground(ctx: Context, work: _Work) -> list[Candidate]:
    off.refuse(ctx)
    language_model = LanguageModel(ctx)
    added = work(ctx, language_model)
    language_model.report(ctx)
    return proposals.still_waiting(ctx, added)


def _in_background(ctx: Context, work: _Work, share: float = 1) -> list[Candidate]:
    """Do the work within this share of the daily cap, and keep its remarks and failures."""
    if checkouts.is_off(ctx.cwd):
        return []
    # Each remark is saved at once, because a process that takes too long is ended without warning.
    notify = partial(reports.save, ctx.repo, ctx.user, "capture")
    ctx = ctx.using(notify=notify, actor=followup.BACKGROUND_ACTOR)
    try:
        language_model = LanguageModel(ctx, background=True, share=share)
        added = work(ctx, language_model)
    except (MemtoolError, OSError) as error:
        accounts.note_failure(ctx.repo, _without_file_name(error))
        return []
    language_model.report(ctx)
    added = proposals.still_waiting(ctx, added)
    ids = []
    for candidate in added:
        if not candidate.is_handoff and not candidate.memory.active:
            ids.append(candidate.memory.short_id)
    if ids:
        ctx.notify(f"{len(ids)} proposed ({_first_few(ids)}); run `memtool review`")
    return added


def _first_few(ids: list[str]) -> str:
    if len(ids) > 3:
        return ", ".join([*ids[:3], "…"])
    return ", ".join(ids)


def _capture_source(
    ctx: Context,
    source: PathLike | BinaryIO,
    language_model: LanguageModel,
    options: Options,
    *,
    background: bool,
) -> list[Candidate]:
    if not isinstance(source, str | os.PathLike):
        return _capture_stream(ctx, source, language_model, options)
    path = ctx.cwd / Path(source).expanduser()
    if path.is_fifo() and not background:  # as in `memtool capture <(command)`
        with path.open("rb") as stream:
            return _capture_stream(ctx, stream, language_model, options)
    return _capture_files(ctx, path, language_model, options, background=background)


def _capture_stream(
    ctx: Context, stream: BinaryIO, language_model: LanguageModel, options: Options
) -> list[Candidate]:
    """A stream cannot be read again, so it gets neither a job nor a cursor."""
    piped = Transcript(stream, "stdin", time.time())
    with starting_waiting_jobs(ctx), accounts.locked(ctx.repo, LOCK_TIMEOUT):
        added = extract.from_transcript(
            ctx, piped, language_model, Cursor(), lambda cursor: None, options
        )
        if not language_model.problem:
            accounts.note_success(ctx.repo)
    return added


def _capture_files(
    ctx: Context, path: Path, language_model: LanguageModel, options: Options, *, background: bool
) -> list[Candidate]:
    """Add a job for each transcript at this path, and then work through the whole backlog."""
    backlog = Backlog(ctx.repo, ctx.user)
    files = transcript.find(path)
    handoff_wanted = options.handoff_rule == "always"
    if handoff_wanted and len(files) > 1:
        raise MemtoolError("a hand-off is for one conversation", "name its transcript", str(path))
    own_jobs = []
    for file in files:
        job = Job(str(file.resolve()), str(ctx.cwd), ctx.named_project, ctx.session, time.time())
        backlog.add(job)
        own_jobs.append(job)

    lock_timeout = 0 if background else LOCK_TIMEOUT
    deadline = accounts.deadline(background=background)

    added: list[Candidate] = []
    failed: dict[Job, MemtoolError] = {}
    tried: set[Job] = set()
    ahead: dict[str, ReadAhead] = {}
    while time.monotonic() < deadline:
        # The backlog is listed anew each time. Another capture may have left its job to this one.
        untried = [job for job in backlog.jobs() if job not in tried]
        if not untried:
            break
        jobs = untried[:1]
        try:
            with accounts.locked(ctx.repo, lock_timeout):
                if len(untried) > 1 and not handoff_wanted:
                    ahead = read_ahead.read(language_model, _unread(ctx, untried, backlog))
                    jobs = _next_jobs(untried, ahead)
                for job in jobs:
                    job_options = options if job in own_jobs else Options()
                    job_options = job_options._replace(ahead=ahead.pop(job.path, None))
                    try:
                        added += _capture_job(ctx, job, backlog, language_model, job_options)
                    except (MemtoolError, OSError) as error:
                        failed[job] = _without_file_name(error)
                sweep(ctx.repo)
        except Busy:
            if background:
                return added
            raise
        except (MemtoolError, OSError) as error:
            failed[jobs[0]] = _without_file_name(error)
        tried.update(jobs)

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


def _unread(ctx: Context, jobs: Iterable[Job], backlog: Backlog) -> Iterator[Unread]:
    """Yield the jobs' transcripts, up to the first that may not be read."""
    for job in jobs:
        there = _as_asked(ctx, job)
        if checkouts.is_off(there.cwd) or _replaced_repository(there, job):
            return
        yield Unread(there, job.path, Cursor(*backlog.cursor(job)))


def _as_asked(ctx: Context, job: Job) -> Context:
    """Return the store as it was seen by whoever asked for the job."""
    asker = ctx.using(named_project=job.project or "", session=job.session or "")
    return asker.working_in(Path(job.cwd))


def _replaced_repository(there: Context, job: Job) -> Path | None:
    """Return the job's folder if another repository has been made in it since."""
    root = checkouts.root_of(there.cwd)
    if root is not None and not job.project and checkouts.created_at(root) > job.asked:
        return root
    return None


def _capture_job(
    ctx: Context, job: Job, backlog: Backlog, language_model: LanguageModel, options: Options
) -> list[Candidate]:
    """Read one transcript as whoever asked for it would. Its job stays until all of it is read."""
    there = _as_asked(ctx, job)
    if checkouts.is_off(there.cwd):
        backlog.remove(job)
        return []
    root = _replaced_repository(there, job)
    if root is not None:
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
                there, opened, language_model, cursor, advance, options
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
