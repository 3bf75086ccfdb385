"""Transcripts that wait their turn, or another try. A conversation that ended sends no reminder."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from memtool import state
from memtool.capture import accounts
from memtool.context import Context
from memtool.git.repo import Repo
from memtool.store import detached
from memtool.text import digest

_KEPT_DAYS = 30


class Job(NamedTuple):
    path: str
    cwd: str
    project: str | None
    session: str | None
    asked: float


@contextmanager
def afterwards(ctx: Context) -> Iterator[None]:
    """Around other work that takes the lock: then start the captures that it kept waiting."""
    began = time.time()
    try:
        yield
    finally:
        jobs = [job for job in Backlog(ctx.repo, ctx.user).jobs() if job.asked >= began]
        for job in jobs[:1]:  # one capture takes them all
            options = {"project": job.project, "user": ctx.user, "session": job.session}
            named = [f"--{name}={value}" for name, value in options.items() if value]
            with suppress(OSError):
                detached.start(ctx.root, "capture", job.path, "--background", *named, cwd=job.cwd)


class Backlog:
    """One user's jobs, and cursors. Each is a file of its own, so that adding takes no lock."""

    def __init__(self, repo: Repo, user: str | None) -> None:
        self._repo, self._owner = repo, digest(user) or "all"

    def add(self, job: Job) -> None:
        accounts.save(self._repo, self._name("job", job.path), job)

    def jobs(self) -> list[Job]:
        found = state.CAPTURE.of(self._repo).glob(f"job-{self._owner}-*.json")
        rows = (accounts.load(self._repo, file.stem) for file in found)
        return sorted((Job(*row) for row in rows if row), key=lambda job: job.asked)

    def remove(self, job: Job) -> None:
        """Unless it has been asked for again since."""
        name = self._name("job", job.path)
        if accounts.load(self._repo, name) == list(job):
            accounts.file(self._repo, name).unlink(missing_ok=True)

    def expire(self, job: Job) -> None:
        """Make this an old job's last try."""
        if time.time() - job.asked > _KEPT_DAYS * 86400:
            self.remove(job)

    def cursor(self, job: Job) -> list[int]:
        return accounts.load(self._repo, self._name("cursor", job.path, job.project)) or []

    def advance(self, job: Job, cursor: object) -> None:
        accounts.save(self._repo, self._name("cursor", job.path, job.project), cursor)

    def _name(self, kind: str, path: str, project: str | None = None) -> str:
        place = os.fsencode(path).hex()
        return f"{kind}-{self._owner}-{digest(f'{place} {project}')}"
