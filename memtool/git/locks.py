"""The lock files that a killed git leaves behind, which block every later write.

A lock file does not say whose it is, and git does not keep it open. So it is removed only on two
proofs together: one of our own commands never ended (`Repo` leaves a marker for each), and no git
that could own the lock is running.
"""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from memtool import state
from memtool.git.repo import LOCK_TIMEOUT, Repo

if TYPE_CHECKING:
    import psutil

_LOCK_FILES = (
    "*.lock",  # the staging area, HEAD, the settings and packed-refs
    "refs/**/*.lock",
    "logs/**/*.lock",
    "reftable/*.lock",
    "packed-refs.new",  # git refuses to overwrite this one too
)


def find(repo: Repo) -> list[Path]:
    """Return git's lock files in a repository, whether they are in use or not."""
    found: set[Path] = set()
    for folder in (repo.git_dir, repo.common_dir()):
        for pattern in _LOCK_FILES:
            found.update(folder.glob(pattern))
    return sorted(found)


def left_by_memtool(repo: Repo) -> list[Path]:
    """Return the locks that were made since a git command of ours began, and never ended."""
    starts = _modification_times(repo.state.glob(state.GIT_RUNNING.name))
    if not starts:
        return []
    earliest = min(starts.values())
    taken = _modification_times(find(repo))
    return [lock for lock in taken if taken[lock] >= earliest]


def clear_abandoned(repo: Repo) -> None:
    """Remove the locks that our own killed git left. The caller holds the store's write lock."""
    markers = list(repo.state.glob(state.GIT_RUNNING.name))
    if not markers:
        return
    locks = left_by_memtool(repo)
    remove_unused(repo, locks)
    if any(lock.exists() for lock in locks):
        return  # the markers stay, so that the next write tries again
    for marker in markers:
        marker.unlink(missing_ok=True)


def remove_unused(repo: Repo, locks: Sequence[Path]) -> None:
    """Remove these locks, unless a git that may own them is running. This takes a few seconds."""
    before = _modification_times(locks)
    if not before:
        return
    # A git that starts after this point cannot own a lock that is already there.
    possible_owners = _git_processes(repo)
    # Give them time to end. That also covers editors with a built-in git, which lock only briefly.
    time.sleep(LOCK_TIMEOUT)
    if any(process in possible_owners for process in _git_processes(repo)):
        return
    for lock, modified in _modification_times(locks).items():
        if modified == before.get(lock):  # otherwise it was released, and taken again
            lock.unlink(missing_ok=True)


def _modification_times(paths: Iterable[Path]) -> dict[Path, int]:
    """Return the modification time of each of these files that still exists."""
    times = {}
    for path in paths:
        with suppress(FileNotFoundError):
            times[path] = path.stat().st_mtime_ns
    return times


def _git_processes(repo: Repo) -> list[psutil.Process]:
    """Return the git processes that work in this repository, or that we may not look into."""
    import psutil  # only needed after a kill

    folders = [repo.root, repo.common_dir(), *repo.worktrees(check=False)]
    folders = [folder.resolve() for folder in folders]
    found = []
    for process in psutil.process_iter(["name"]):
        name = (process.info["name"] or "").removesuffix(".exe")
        if name != "git" and not name.startswith("git-"):
            continue
        try:
            if _works_in(process, folders):
                found.append(process)
        except psutil.NoSuchProcess:
            continue
        except psutil.AccessDenied:  # another user's, as under sudo
            found.append(process)
    return found


def _works_in(process: psutil.Process, folders: Sequence[Path]) -> bool:
    """Return whether a git process runs in one of these folders, or was pointed at one."""
    cwd = process.cwd()
    places = [cwd, process.environ().get("GIT_DIR", "")]
    previous = ""
    for argument in process.cmdline():
        if previous == "--git-dir" or argument.startswith("--git-dir="):
            places.append(argument.removeprefix("--git-dir="))
        previous = argument
    for place in places:
        path = Path(os.path.realpath(os.path.join(cwd, place)))
        if any(path.is_relative_to(folder) for folder in folders):
            return True
    return False
