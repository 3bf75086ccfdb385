"""capture."""

import os
import time
from pathlib import Path
from typing import BinaryIO

from memtool.capture import (
    accounts,
    backends,
    commits,
    extract,
    notes,
    off,
    proposals,
    sources,
    transcript,
)
from memtool.capture.accounts import PATIENCE
from memtool.capture.backlog import Backlog, Job, afterwards
from memtool.capture.cursor import Cursor
from memtool.capture.formats.base import Unreadable
from memtool.capture.transcript import Transcript
from memtool.capture.writer import Writer
from memtool.context import Context, PathLike
from memtool.errors import Busy, MemtoolError, explained
from memtool.inbox import handoff
from memtool.inbox.candidates import Candidate
from memtool.store import checkouts
from memtool.text import count


def capture(
    ctx: Context, source: PathLike | BinaryIO, *, background: bool = False
) -> list[Candidate]:
    """Propose what is new in a transcript, a folder of them or a stream; give the candidates.

    Transcripts left over from earlier failures are read too. With `background`, failures are
    only logged, and if another capture is running the work is left to it.
    """
    if os.environ.get(backends.NESTED) or (background and checkouts.is_off(ctx.cwd)):
        return []
    off.refuse(ctx)
    writer, added = Writer(ctx), []
    try:
        if not isinstance(source, str | os.PathLike):
            added = _capture_stream(ctx, source, writer)
        elif (path := ctx.cwd / Path(source).expanduser()).is_fifo() and not background:
            with path.open("rb") as stream:
                added = _capture_stream(ctx, stream, writer)
        else:
            added = _capture_files(ctx, path, writer, background)
    except (MemtoolError, OSError) as error:
        if not background:
            raise
        accounts.note_failure(ctx.repo, _about_folder(error))
    writer.report(ctx)
    return proposals.still_waiting(ctx, added)


def capture_past(ctx: Context) -> list[Candidate]:
    """Propose what this repository's earlier conversations teach, newest first.

    It goes on from where it last stopped. A model also reads what only the rules have read.
    """
    if os.environ.get(backends.NESTED):
        return []
    off.refuse(ctx)
    writer, backlog, added = Writer(ctx), Backlog(ctx.repo, ctx.user), []
    files, quiet = sources.unread(ctx, writer), ctx.using(progress=lambda task, done, total: None)
    with afterwards(ctx):
        for done, file in enumerate(files):
            if writer.has_stopped:
                ctx.notify(f"{count(len(files) - done, 'more conversation')} to read")
                break
            writer.show_progress(ctx, "Reading conversations", done, len(files))
            job = Job(str(file), str(ctx.cwd), ctx.named_project, None, time.time())
            with accounts.locked(ctx.repo, PATIENCE):
                if writer.is_on and not Cursor(*backlog.cursor(job)).with_model:
                    backlog.advance(job, Cursor())
                try:
                    added += _capture_job(quiet, job, backlog, writer)
                except Unreadable as error:
                    ctx.notify(f"skipped {error}")
    ctx.progress("Reading conversations", len(files), len(files))
    writer.report(ctx)
    return proposals.still_waiting(ctx, added)


def capture_commits(ctx: Context) -> list[Candidate]:
    """Propose what this repository's reverts and explained commits teach; give the candidates.

    It goes on from where it last stopped.
    """
    if os.environ.get(backends.NESTED):
        return []
    off.refuse(ctx)
    writer = Writer(ctx)
    with afterwards(ctx):
        added = commits.learn(ctx, writer)
    writer.report(ctx)
    return proposals.still_waiting(ctx, added)


def _capture_stream(ctx: Context, stream: BinaryIO, writer: Writer) -> list[Candidate]:
    transcript = Transcript(stream, "stdin", time.time())
    with afterwards(ctx), accounts.locked(ctx.repo, PATIENCE):
        added = extract.from_transcript(ctx, transcript, writer, Cursor(), lambda cursor: None)
        if not writer.problem:
            accounts.note_success(ctx.repo)
    return added


def _capture_files(ctx: Context, path: Path, writer: Writer, background: bool) -> list[Candidate]:
    backlog = Backlog(ctx.repo, ctx.user)
    where = str(ctx.cwd), ctx.named_project, ctx.session
    own = [Job(str(file.resolve()), *where, time.time()) for file in transcript.find(path)]
    for job in own:
        backlog.add(job)
    added: list[Candidate] = []
    failed: dict[Job, MemtoolError] = {}
    tried: set[Job] = set()
    deadline = time.monotonic() + (PATIENCE if background else float("inf"))
    # Looked at again after each release of the lock, for a job added just before that.
    while (jobs := [j for j in backlog.jobs() if j not in tried]) and time.monotonic() < deadline:
        try:
            with accounts.locked(ctx.repo, 0 if background else PATIENCE):
                tried.add(job := jobs[0])
                added += _capture_job(ctx, job, backlog, writer)
                handoff.sweep(ctx.repo)
        except Busy:
            if background:
                return added
            raise
        except (MemtoolError, OSError) as error:
            failed[job] = _about_folder(error)
    if not failed and not writer.problem:
        accounts.note_success(ctx.repo)
    for job, problem in failed.items():
        if background or job not in own or not isinstance(problem, Unreadable):
            accounts.note_failure(ctx.repo, problem)
    ours = [failed[job] for job in own if job in failed and not background]
    if len(ours) == len(own):
        raise ours[0]
    for problem in ours:
        ctx.notify(f"skipped {problem}")
    return added


def _capture_job(ctx: Context, job: Job, backlog: Backlog, writer: Writer) -> list[Candidate]:
    store = ctx.using(cwd=Path(job.cwd), named_project=job.project or "")
    store.session = job.session
    if checkouts.is_off(store.cwd):
        backlog.remove(job)
        return []
    backlog.expire(job)
    try:
        with transcript.opened(Path(job.path)) as opened:
            cursor = Cursor(*backlog.cursor(job))
            added = notes.learn(store)  # first, so that the model knows of them
            added += extract.from_transcript(
                store, opened, writer, cursor, lambda c: backlog.advance(job, c)
            )
    except Unreadable:
        backlog.remove(job)
        raise
    cursor = Cursor(*backlog.cursor(job))
    if cursor.judged == cursor.done:
        backlog.remove(job)
    return added


def _about_folder(error: MemtoolError | OSError) -> MemtoolError:
    """A temporary file's name changes with each try, and the log would take that for news."""
    found = explained(error)
    return found if found is error else found.at(os.path.dirname(found.path))
