"""Transcripts that wait their turn, or another try. A conversation that ended sends no reminder."""

from __future__ import annotations

import os
import time
from typing import NamedTuple

from memtool.capture import records
from memtool.store import inbox
from memtool.store.git import Repo

_KEPT_DAYS = 30


class Job(NamedTuple):
    path: str
    cwd: str
    project: str | None
    session: str | None
    asked: float


class Backlog:
    """One user's jobs, and cursors. Each is a file of its own, so that adding takes no lock."""

    def __init__(self, repo: Repo, user: str | None) -> None:
        self._repo, self._owner = repo, inbox.digest(user) or "all"

    def add(self, job: Job) -> None:
        records.save(self._repo, self._name("job", job.path), job)

    def jobs(self) -> list[Job]:
        found = (self._repo.state / records.FOLDER).glob(f"job-{self._owner}-*.json")
        rows = (records.load(self._repo, file.stem) for file in found)
        return sorted((Job(*row) for row in rows if row), key=lambda job: job.asked)

    def remove(self, job: Job) -> None:
        """Unless it has been asked for again since."""
        name = self._name("job", job.path)
        if records.load(self._repo, name) == list(job):
            records.file(self._repo, name).unlink(missing_ok=True)

    def expire(self, job: Job) -> None:
        """Make this an old job's last try."""
        if time.time() - job.asked > _KEPT_DAYS * 86400:
            self.remove(job)

    def cursor(self, job: Job) -> list[int]:
        return records.load(self._repo, self._name("cursor", job.path, job.project)) or []

    def advance(self, job: Job, cursor: object) -> None:
        records.save(self._repo, self._name("cursor", job.path, job.project), cursor)

    def _name(self, kind: str, path: str, project: str | None = None) -> str:
        place = os.fsencode(path).hex()
        return f"{kind}-{self._owner}-{inbox.digest(f'{place} {project}')}"
