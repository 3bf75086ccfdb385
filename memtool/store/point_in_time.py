"""A point in a store's past, named by a date or a commit."""

import re
from datetime import date, timedelta
from typing import NamedTuple

from memtool import dates
from memtool.errors import MemtoolError
from memtool.git import revisions
from memtool.git.repo import Repo
from memtool.store import location

_DAYS_AGO = {"today": 0, "yesterday": 1, "今天": 0, "昨天": 1}


class PointInTime(NamedTuple):
    """A time in seconds since the epoch, with the commit if the user named one."""

    time: float
    commit: str | None = None

    def commit_in(self, repo: Repo) -> str | None:
        """Return what this repository's HEAD was then, or None if it had no commit yet."""
        if self.commit and repo.find_commit(self.commit):
            return self.commit
        return revisions.last_before(repo, self.time)


def resolve(repo: Repo, when: str) -> PointInTime:
    """Read a date (its end), a span such as `7d` (that long ago), or the name of a commit."""
    when = when.strip()
    if re.fullmatch(r"\d{7,}", when):  # a short hash may be all digits, and read like a date
        found = _named_commit(repo, when)
        if found:
            return found
    try:
        return PointInTime(_timestamp(when))
    except ValueError as error:
        cause = str(error)
    if re.fullmatch(r"\w[\w./~^@{}-]*", when):
        found = _named_commit(repo, when)
        if found:
            return found
    fix = "give a date such as 2026-03-02, a span such as 7d, or a commit of the store"
    raise MemtoolError(f"{when!r} is not a commit, and {cause}", fix)


def _timestamp(when: str) -> float:
    """Return the time that a date or a span stands for. Raise ValueError for any other text."""
    days_ago = _DAYS_AGO.get(when.lower())
    if days_ago is not None:
        when = (date.today() - timedelta(days_ago)).isoformat()
    normalised = dates.resolve(when, direction=-1)
    if "T" in normalised:
        return dates.timestamp(normalised)
    return dates.timestamp(normalised, end_of_day=True) - 1  # the day's last second


def _named_commit(repo: Repo, name: str) -> PointInTime | None:
    """Return the commit with this name, in this store or in a team store mounted in it."""
    for store in (repo, *location.teams(repo.root).values()):
        line = store.text("rev-list", "-1", "--timestamp", f"{name}^{{commit}}", "--", check=False)
        if line:
            seconds, commit = line.split()
            return PointInTime(int(seconds), commit)
    return None
