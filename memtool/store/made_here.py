"""The commits that were made on this machine. An author's name does not tell: git's reflog does."""

import re
from contextlib import suppress

from memtool import files, state
from memtool.git.repo import Repo, line_joined

_LATEST = 500
_OWN = r"(?m)^(\w+) (\d+) (?:commit|commit \(amend\)|revert|[^:]*\(pick\)):"


def commits(repo: Repo) -> dict[str, float]:
    """The latest ones that HEAD has, newest first, each with its time. Merges are left out."""
    walk = ("log", "--walk-reflogs", f"-{_LATEST}", "--no-show-signature", "--format=%H %ct %gs")
    logged = re.findall(_OWN, repo.text(*walk, "HEAD", "--", check=False))
    found = {commit: _time(repo, commit, int(seconds)) for commit, seconds in logged}
    found |= files.recall(state.MADE_HERE.of(repo), 1) or {}
    listing = ("rev-list", "--ignore-missing", "--stdin")
    dropped = repo.query(*listing, stdin=line_joined([*found, "^HEAD"])).decode().split()
    present = (c for c, size in zip(found, repo.sizes(found), strict=True) if size)
    return {commit: found[commit] for commit in [*present][:_LATEST] if commit not in dropped}


def keep(repo: Repo) -> None:
    """Save them, before the reflog is emptied."""
    files.remember(state.MADE_HERE.of(repo), 1, commits(repo))


def _time(repo: Repo, commit: str, seconds: int) -> float:
    """Git records whole seconds, which cannot order two stores' commits. Its file's time can."""
    with suppress(OSError):
        written = (repo.common_dir() / "objects" / commit[:2] / commit[2:]).stat().st_mtime
        return min(written, seconds + 2)
    return seconds
