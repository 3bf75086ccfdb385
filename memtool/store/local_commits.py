"""The commits that were made on this machine. An author's name does not tell: git's reflog does."""

import re
from contextlib import suppress

from memtool import files, state
from memtool.git import revisions
from memtool.git.repo import Repo, line_joined

_LATEST = 500
# How the reflog's entry starts for a new commit, as opposed to a merge, a pull or a checkout.
_NEW_COMMIT = r"(?:commit|commit \(amend\)|revert|[^:]*\(pick\)):"


def commits(repo: Repo) -> dict[str, float]:
    """The latest ones that HEAD has, newest first, each with its time. Merges are left out."""
    times = {}
    for entry in revisions.reflog(repo, _LATEST):
        if re.match(_NEW_COMMIT, entry.action):
            times[entry.commit] = _exact_time(repo, entry.commit, entry.committed)
    times.update(files.read_json(state.MADE_HERE.of(repo), 1) or {})

    request = line_joined([*times, "^HEAD"])
    outside_head = repo.query("rev-list", "--ignore-missing", "--stdin", stdin=request)
    dropped = set(outside_head.decode().split())
    found: dict[str, float] = {}
    for commit, size in zip(times, repo.sizes(times), strict=True):
        exists = size > 0
        if exists and commit not in dropped and len(found) < _LATEST:
            found[commit] = times[commit]
    # A commit that was made again after a review has no place in the reflog.
    return dict(sorted(found.items(), key=lambda item: item[1], reverse=True))


def keep(repo: Repo) -> None:
    """Save them, before the reflog is emptied."""
    files.write_json(state.MADE_HERE.of(repo), 1, commits(repo))


def _exact_time(repo: Repo, commit: str, seconds: int) -> float:
    """Git records whole seconds, which cannot order two stores' commits. Its file's time can."""
    with suppress(OSError):
        written = (repo.common_dir() / "objects" / commit[:2] / commit[2:]).stat().st_mtime
        return min(written, seconds + 2)  # a copied file is newer than its commit
    return seconds
