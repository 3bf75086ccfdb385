"""Questions about which commits a repository has, and how they are related.

This module imports nothing costly, so the path of a prompt may use it.
"""

from collections.abc import Iterable
from typing import NamedTuple

from memtool.git.repo import Repo, nul_split


class ReflogEntry(NamedTuple):
    """One move of HEAD. `action` is git's note of it, such as `commit: SUBJECT` or `pull: ...`."""

    commit: str
    committed: int
    action: str


def merge_base(repo: Repo, one: str, other: str) -> str | None:
    """Return the latest ancestor that two commits share, or None if they share none."""
    return repo.text("merge-base", one, other, check=False) or None


def is_ancestor(repo: Repo, commit: str, descendant: str) -> bool:
    """Return whether a commit, given by its full id, is in the history of another."""
    return merge_base(repo, commit, descendant) == commit


def independent(repo: Repo, commits: Iterable[str]) -> list[str]:
    """Return those of the commits that are not in the history of another of them."""
    return repo.text("merge-base", "--independent", *commits).split()


def count(repo: Repo, *revisions: str) -> int:
    """Return how many commits `git rev-list` gives for these revisions, apart from merges."""
    return int(repo.text("rev-list", "--count", "--no-merges", *revisions, "--"))


def last_before(repo: Repo, seconds: float, tip: str = "HEAD") -> str | None:
    """Return the commit that a branch was at, at a time; None if it had no commit yet."""
    if seconds < 0:  # git would read that as no limit
        return None
    limit = f"--before=@{int(seconds)} +0000"  # `--min-age` overflows in 2038
    return repo.text("rev-list", "-1", "--first-parent", limit, tip, "--") or None


def reflog(repo: Repo, limit: int | None = None) -> list[ReflogEntry]:
    """Return the moves of HEAD that git remembers, newest first."""
    args = ["log", "--walk-reflogs", "--no-show-signature", "--format=%H %ct %gs", "-z"]
    if limit is not None:
        args.append(f"--max-count={limit}")
    entries = []
    for row in nul_split(repo.query(*args, "HEAD", "--", check=False)):
        commit, committed, action = row.split(" ", 2)
        entries.append(ReflogEntry(commit, int(committed or 0), action))
    return entries
