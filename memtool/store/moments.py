"""A point in a store's past, named by a date or a commit."""

from __future__ import annotations

import re
from typing import NamedTuple

from memtool.errors import MemtoolError
from memtool.store import dates
from memtool.store.git import Repo


class Moment(NamedTuple):
    time: float
    commit: str | None = None  # when it was named by one

    def commit_in(self, repo: Repo) -> str | None:
        """What this repository's HEAD was then; None if it had no commit yet."""
        if self.commit and repo.text("cat-file", "-t", self.commit, check=False):
            return self.commit
        before = f"--min-age={int(self.time)}"
        return repo.text("rev-list", "-1", "--first-parent", before, "HEAD") or None


def resolve(repo: Repo, when: str) -> Moment:
    """A date means its end, and a span (`7d`) that long ago. Anything else names a commit."""
    try:
        spelled = dates.resolve(when, direction=-1)
        return Moment(dates.timestamp(spelled, end_of_day=True) - ("T" not in spelled))
    except ValueError as error:
        cause = str(error)
    if re.fullmatch(r"\w[\w./~^@{}-]*", when):
        args = ("log", "-1", "--format=%H %ct", f"{when}^{{commit}}", "--")
        if found := repo.text(*args, check=False).split():
            return Moment(int(found[1]), found[0])
    fix = "give a date such as 2026-03-02, a span such as 7d, or a commit of the store"
    raise MemtoolError(f"{when!r} is no commit, and {cause}", fix)
