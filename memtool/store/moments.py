"""A point in a store's past, named by a date or a commit."""

import re
from datetime import date, timedelta
from typing import NamedTuple

from memtool import dates
from memtool.errors import MemtoolError
from memtool.git.repo import Repo
from memtool.store import location

_DAYS_AGO = {"today": 0, "yesterday": 1, "今天": 0, "昨天": 1}


class PointInTime(NamedTuple):
    time: float
    commit: str | None = None  # when it was named by one

    def commit_in(self, repo: Repo) -> str | None:
        """What this repository's HEAD was then; None if it had no commit yet."""
        if self.commit and repo.text("cat-file", "-t", self.commit, check=False):
            return self.commit
        before = f"--min-age={int(self.time)}"
        return repo.text("rev-list", "-1", "--first-parent", before, "HEAD") or None


def resolve(repo: Repo, when: str) -> PointInTime:
    """Read a date (its end), a span such as `7d` (that long ago), or the name of a commit."""
    when = when.strip()
    # A short hash may be all digits, and read like a date.
    if re.fullmatch(r"\d{7,}", when) and (found := _commit(repo, when)):
        return found
    try:
        if (days := _DAYS_AGO.get(when.lower())) is not None:
            when = (date.today() - timedelta(days)).isoformat()
        spelled = dates.resolve(when, direction=-1)
        return PointInTime(dates.timestamp(spelled, end_of_day=True) - ("T" not in spelled))
    except ValueError as error:
        cause = str(error)
    if re.fullmatch(r"\w[\w./~^@{}-]*", when) and (found := _commit(repo, when)):
        return found
    fix = "give a date such as 2026-03-02, a span such as 7d, or a commit of the store"
    raise MemtoolError(f"{when!r} is not a commit, and {cause}", fix)


def _commit(repo: Repo, name: str) -> PointInTime | None:
    """A commit of this store, or of a team store mounted in it."""
    for store in (repo, *location.teams(repo.root).values()):
        args = ("rev-list", "-1", "--timestamp", f"{name}^{{commit}}", "--")
        if found := store.text(*args, check=False).split():
            return PointInTime(int(found[0]), found[1])
    return None
