"""The transcripts that wait to be captured, for the first time or after a failure."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from memtool import state
from memtool.capture import accounts
from memtool.context import Context
from memtool.git.repo import Repo
from memtool.store import detached, past_checkouts
from memtool.text import digest

_KEPT_SECONDS = 30 * 86400


class Job(NamedTuple):
    """A request to capture the transcript at `path`, made in `cwd` at the time `asked`."""

    path: str
    cwd: str
    project: str | None
    session: str | None
    asked: float


@contextmanager
def starting_waiting_jobs(ctx: Context) -> Iterator[None]:
    """Wrap other work that takes capture's lock, to start the captures that it kept waiting."""
    began = time.time()
    try:
        yield
    finally:
        for job in Backlog(ctx.repo, ctx.user).jobs():
            if job.asked >= began:
                _start_in_background(ctx, job)
                break  # one capture works through them all


def _start_in_background(ctx: Context, job: Job) -> None:
    options = {"--project": job.project, "--user": ctx.user, "--session": job.session}
    flags = [f"{name}={value}" for name, value in options.items() if value]
    folder = past_checkouts.surviving_folder(ctx.repo, Path(job.cwd))
    with suppress(OSError):  # the job stays for the next capture
        detached.start(ctx.root, "capture", job.path, "--background", *flags, cwd=folder)


class Backlog:
    """One user's jobs and cursors. Each is a file of its own, so that adding one takes no lock."""

    def __init__(self, repo: Repo, user: str | None) -> None:
        self._repo = repo
        self._owner = digest(user) or "all"

    def add(self, job: Job) -> None:
        accounts.save(self._repo, self._name("job", job.path), job)

    def jobs(self) -> list[Job]:
        """Return the jobs, oldest first."""
        jobs = []
        for file in state.CAPTURE.of(self._repo).glob(f"job-{self._owner}-*.json"):
            row = accounts.load(self._repo, file.stem)
            if row:
                jobs.append(Job(*row))
        return sorted(jobs, key=lambda job: job.asked)

    def remove(self, job: Job) -> None:
        """Remove a job, unless its transcript has been asked for again since."""
        name = self._name("job", job.path)
        if accounts.load(self._repo, name) == list(job):
            accounts.file(self._repo, name).unlink(missing_ok=True)

    def remove_if_old(self, job: Job) -> None:
        """Remove a job that has failed for a month, so that the try now being made is its last."""
        if time.time() - job.asked > _KEPT_SECONDS:
            self.remove(job)

    def cursor(self, job: Job) -> list[int]:
        """Return the values of the transcript's `Cursor`, or none if it has not been read."""
        return accounts.load(self._repo, self._name("cursor", job.path, job.project)) or []

    def advance(self, job: Job, cursor: Sequence[int]) -> None:
        accounts.save(self._repo, self._name("cursor", job.path, job.project), cursor)

    def _name(self, kind: str, path: str, project: str | None = None) -> str:
        # In hexadecimal, because `digest` ignores case and a path may not be valid text.
        place = os.fsencode(path).hex()
        return f"{kind}-{self._owner}-{digest(f'{place} {project}')}"
