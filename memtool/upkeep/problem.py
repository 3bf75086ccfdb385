"""What a check of `doctor` finds."""

from collections.abc import Callable
from typing import NamedTuple

from memtool.errors import MemtoolError
from memtool.git.repo import Repo


class Problem(NamedTuple):
    """Something wrong. If it is `minor`, memtool works in spite of it."""

    cause: str
    fix: str
    minor: bool = False
    repair: Callable[[], object] | None = None  # what `doctor --fix` calls, where that is safe


def as_problem(error: MemtoolError, repo: Repo | None = None) -> Problem:
    """Return an error as a problem. With `repo`, the error's path is one inside that store."""
    path = error.path
    if repo:
        path = str(repo.root / path)
    without_fix = MemtoolError(error.cause, "", path, error.line)
    return Problem(str(without_fix), error.fix)
