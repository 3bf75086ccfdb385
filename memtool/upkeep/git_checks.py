"""The checks of `doctor` on a store's folder and its git repository. Each yields its problems."""

import os
import re
import shlex
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from memtool import files, platforms, state
from memtool.errors import MemtoolError
from memtool.forget import erasure
from memtool.format import layout
from memtool.git import locks, log, references
from memtool.git.repo import Repo
from memtool.store import (
    commit_blockers,
    githook,
    transaction,
    trust,
)
from memtool.upkeep.problem import Problem, as_problem

STALE_LOCK_SECONDS = 600
_SALVAGE_ATTEMPTS = 20  # of HEAD's latest commits
_CLOUD = re.compile(
    r"(?i)dropbox( \(.*\))?|onedrive( ?-.*)?|google ?drive.*|my drive|icloud ?drive|cloudstorage"
    r"|mobile documents|nextcloud|owncloud|box sync|pcloud ?drive|nutstore.*|坚果云|我的坚果云"
    r"|baidusyncdisk|百度网盘同步空间|synologydrive|seafile"
)
_CLOUD_MARKERS = (".dropbox.cache", ".stfolder", ".sync/ID")


def permissions(repo: Repo) -> Iterator[Problem]:
    """Find a store that other users can read, or that its own user cannot write."""
    mode = repo.root.stat().st_mode & 0o777
    if platforms.HAS_FILE_MODES and mode != 0o700:
        cause = f"{repo.root} has mode {mode:o}, not 700"
        fix = f"run `chmod 700 {shlex.quote(str(repo.root))}`"
        yield Problem(cause, fix, repair=lambda: repo.root.chmod(0o700))
    for folder in (repo.root / "memories", repo.git_dir, repo.git_dir / "objects", repo.state):
        if folder.exists() and not os.access(folder, os.W_OK):
            yield Problem(f"{folder} cannot be written", "make yourself its owner")


def cloud_folder(repo: Repo) -> Iterator[Problem]:
    """Find a store inside a folder that Dropbox or a similar program syncs."""
    for folder in (repo.root, *repo.root.parents):
        has_marker = any((folder / marker).exists() for marker in _CLOUD_MARKERS)
        if has_marker or _CLOUD.fullmatch(folder.name):
            cause = f"the store is in a cloud-synced folder, {folder}, which can corrupt git"
            yield Problem(cause, "move it out, and share it with `memtool sync` instead")
            return


def lock_files(repo: Repo) -> Iterator[Problem]:
    """Find git's lock files. One that our own killed git left, or an old one, can be repaired."""
    ours = locks.left_by_memtool(repo)
    for lock in locks.find(repo):
        repair = None
        if lock in ours or _is_stale(repo, lock):
            repair = partial(_remove_lock, repo, lock)
        fix = "if no git command is running in the store, delete it"
        yield Problem(f"git left the lock {lock}", fix, repair=repair)


def _is_stale(repo: Repo, lock: Path) -> bool:
    """Return whether a lock is old, and not that of a commit that may wait for its editor.

    Such a commit may run where we cannot see its process, as in a container.
    """
    taken = lock.stat().st_mtime
    if time.time() - taken <= STALE_LOCK_SECONDS:
        return False
    message = repo.git_dir / "COMMIT_EDITMSG"
    if message.exists() and message.stat().st_mtime >= taken:
        return b"\n#" not in message.read_bytes()  # git adds comments only for an editor
    return True


def _remove_lock(repo: Repo, lock: Path) -> None:
    # This is not `transaction.exclusive`, whose recovery would itself fail on git's lock.
    with files.locked(state.lock(repo, "write"), transaction.LOCK_TIMEOUT):
        locks.clear_abandoned(repo)
        locks.remove_unused(repo, [lock])


def objects(repo: Repo) -> Iterator[Problem]:
    """Find a damaged history, as in a copy that was made during a write or never finished."""
    copies = references.strays(repo)
    if copies:
        for ref in copies:
            yield Problem(f"{ref} is a stray copy of a branch", "move it out of the store")
        return
    try:
        repo.query("fsck", "--no-dangling", "--no-reflogs", "--no-progress")
    except MemtoolError as error:
        cause = "\n".join(error.cause.splitlines()[:4])
        fix = f"copy the store again, or restore a backup. Failing that, {_salvage(repo)}"
        yield Problem(f"the history is damaged, as by an unfinished copy; {cause}", fix)


def _salvage(repo: Repo) -> str:
    """Return advice on how to keep the present files, with as much history as is undamaged."""
    commit = _last_whole_commit(repo)
    if commit and commit != repo.head():
        steps = f"git update-ref HEAD {commit} && git read-tree HEAD && memtool commit"
        return f"run `{steps}` in {repo.root}, which keeps the files"
    return (
        f"move {repo.git_dir} out of the store and run `memtool init` and `memtool commit`, "
        "which keeps the files but not their history"
    )


def _last_whole_commit(repo: Repo) -> str | None:
    """Return the latest commit that HEAD was at, of which git can still read every object."""
    # The reflog is read from its file, because git cannot list it when HEAD's commit is missing.
    reflog = (files.read(repo.git_dir / "logs" / "HEAD") or b"").decode(errors="replace")
    oldest_first: list[str] = re.findall(r"(?m)^\w+ (\w+) ", reflog)
    for commit in reversed(oldest_first[-_SALVAGE_ATTEMPTS:]):
        if repo.query("rev-list", "--objects", commit, check=False):
            return commit
    return None


def commits(repo: Repo) -> Iterator[Problem]:
    """Find the settings of git that would make memtool's next commit fail."""
    paths = [layout.CONFIG, layout.memory_path(None, "new"), *repo.committed()]
    for error in commit_blockers.large_file_storage(repo, paths):
        yield as_problem(error)
    message = log.Message("add", "A trial by memtool doctor")
    for error in commit_blockers.to_commit(repo, str(message)):
        yield as_problem(error)


def unfinished_work(repo: Repo, resume_forget: Callable[[Repo], object]) -> Iterator[Problem]:
    """Find a write, merge or forget that was not finished, and changes that await `trust`."""
    if state.JOURNAL.of(repo).exists():
        undo = partial(transaction.undo_unfinished, repo)
        yield Problem(f"a change in {repo.root} is unfinished", "run `memtool status`", repair=undo)
    transaction.require_branch(repo)
    resume = partial(resume_forget, repo)
    if erasure.unswept(repo) is not None:
        cause = f"a forget in {repo.root} was interrupted"
        yield Problem(cause, "run `memtool sync` to finish it", repair=resume)
    if erasure.pulled(repo):
        cause = f"git pulled a forget into {repo.root}, and its text may still be here"
        yield Problem(cause, "run `memtool sync`", minor=True, repair=resume)
    for name in trust.untrusted(repo):
        cause = f"{repo.root / name} was changed on another machine, and does not run"
        yield Problem(cause, "run `memtool trust`", minor=True)


def hook(repo: Repo) -> Iterator[Problem]:
    """Find what keeps a plain `git commit` from being validated."""
    found = githook.problem(repo)
    if found:
        repair = partial(githook.install, repo) if found.repairable else None
        yield Problem(f"{repo.root}: {found.cause}", found.fix, repair=repair)
