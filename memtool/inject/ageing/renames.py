"""Following files from the names that a memory knows to those that they have now."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from memtool.git.repo import Repo, nul_split
from memtool.inject import globs


class Rename(NamedTuple):
    old: str
    new: str
    commit: str
    time: int


def in_commits(repo: Repo, *revisions: str) -> list[Rename]:
    """Return the renames in these revisions, oldest first. A merge counts as one commit."""
    options = ["--first-parent", "-m", "--reverse", "-M", "--diff-filter=R", "--name-status", "-z"]
    output = repo.query("log", "--no-show-signature", "--format=%H %ct", *options, *revisions, "--")
    found = []
    commit, time = "", "0"
    rows = iter(nul_split(output))
    for row in rows:
        if row.lstrip().startswith("R"):
            found.append(Rename(next(rows), next(rows), commit, int(time)))
        else:
            commit, time = row.split()
    return found


def last_of(path: str, renames: Iterable[Rename]) -> Rename | None:
    """Return the last of the renames that a file went through, or None if there was none."""
    last = None
    for rename in renames:
        if rename.old == path:
            last = rename
            path = rename.new
    return last


def extended(paths: Sequence[str], renames: Iterable[Rename], root: str) -> list[str]:
    """Return the globs, and one more for each file that a rename took out of their reach."""
    new_paths: list[str] = []
    for rename in renames:
        was_covered = rename.old in new_paths or globs.matching(paths, [rename.old], root)
        if was_covered and not globs.matching(paths, [rename.new], root):
            new_paths.append(rename.new)
    return [*paths, *map(_as_glob, dict.fromkeys(new_paths))]


def _as_glob(path: str) -> str:
    return "/" + re.sub(r"[*?{]", r"[\g<0>]", path)
