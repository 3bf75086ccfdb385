"""Make a change as one commit. If any part of it fails, the store is left as it was."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from functools import cache

from memtool import files, state
from memtool.errors import Busy, MemtoolError
from memtool.git import objects
from memtool.git.log import Message
from memtool.git.repo import Repo, nul_joined, nul_split
from memtool.store import obstacles, validation

WRITE_PATIENCE = 120.0
_WORTH_A_PACK = 200  # files
_UNFINISHED = {
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
}


class Transaction:
    """Collects changes in memory. `commit` validates them, writes them and commits them."""

    def __init__(self, repo: Repo) -> None:
        self.repo = repo
        self.changes: dict[str, bytes | None] = {}
        self._before: dict[str, bytes | None] = {}
        self._folders: dict[str, set[str]] = {}
        self._resolve = cache(os.path.realpath)

    def read(self, path: str, *, edited: bool = False) -> bytes | None:
        """A file as it now stands. Uncommitted edits are refused unless they are expected."""
        if path in self.changes:
            return self.changes[path]
        if path not in self._before:
            data = validation.require_working(self.repo, path, self._resolve)
            if not edited and self.repo.uncommitted(path):
                if data is not None:
                    validation.check(path, data)
                fix = "run `memtool commit` to keep them, or `git restore` to drop them"
                raise MemtoolError("this file has uncommitted edits", fix, path)
            self._before[path] = data
        return self._before[path]

    def exists(self, path: str) -> bool:
        """Whether a name is taken, in any letter case."""
        return validation.folded(path.rpartition("/")[2]) in self._beside(path)

    def _beside(self, path: str) -> set[str]:
        """The folded names of the files that are, or will be, in the same folder."""
        folder = path[: path.rfind("/") + 1]
        if folder not in self._folders:
            place = self.repo.root / folder
            names = os.listdir(place) if place.is_dir() else []
            self._folders[folder] = validation.all_folded(names)
        return self._folders[folder]

    def write(self, path: str, data: bytes | None) -> None:
        """Set a file's content; None deletes it. A file that is there must be read first."""
        if path not in self._before:
            if validation.require_working(self.repo, path, self._resolve) is not None:
                raise MemtoolError("a file is already there", "rename or remove it", path)
            self._before[path] = None
        self.changes[path] = data
        if data is not None:
            self._beside(path).add(validation.folded(path.rpartition("/")[2]))

    def commit(self, message: Message) -> None:
        written = [(path, data) for path, data in self.changes.items() if data is not None]
        stored = b"\n".join(filter(None, self._before.values()))
        errors = validation.problems(written, {}, stored)
        errors += validation.new_clashes(self.repo, self.changes)
        if errors := errors or obstacles.large_file_storage(self.repo, [p for p, _ in written]):
            raise validation.combined(errors)
        self._resolve.cache_clear()
        for path in self.changes:
            if validation.require_working(self.repo, path, self._resolve) != self._before[path]:
                raise MemtoolError("this file was edited just now", "try again", path)
        sides = {path: (self._before[path], data) for path, data in self.changes.items()}
        with journalled(self.repo, sides):
            self._apply(message)
        self.changes, self._before, self._folders = {}, {}, {}

    def _apply(self, message: Message) -> None:
        added = [path for path, data in self.changes.items() if data is not None]
        contents = filter(None, self.changes.values())
        with objects.packing(self.repo, contents) if len(added) >= _WORTH_A_PACK else nullcontext():
            for path, data in self.changes.items():
                if data != self._before[path]:
                    put(self.repo, path, data)
        self.repo.run("update-index", "--add", "-z", "--stdin", stdin=nul_joined(added))
        removed = [path for path, data in self.changes.items() if data is None]
        if removed:  # git refuses to be told of a file that it never knew
            known = nul_split(self.repo.query("ls-files", "-z", "--with-tree=HEAD"))
            removed = list(set(removed).intersection(known))
        message_file = state.MESSAGE.of(self.repo)
        files.write(message_file, str(message).encode(errors="replace"))
        try:
            self.repo.run(
                *("commit", "--quiet", "--only", "--cleanup=whitespace", f"--file={message_file}"),
                *("--untracked-files=no", "--pathspec-from-file=-", "--pathspec-file-nul"),
                stdin=nul_joined(added + removed),
                env={"MEMTOOL_VALIDATED": "1", **self.repo.identity()},
            )
        except Busy:
            raise
        except MemtoolError as error:
            obstacle = next(obstacles.to_commit(self.repo, str(message)), None)
            raise obstacle or MemtoolError(error.cause, obstacles.hook_fix(self.repo)) from None
        finally:
            message_file.unlink()


@contextmanager
def exclusive(repo: Repo) -> Iterator[None]:
    """Hold the store's write lock, having undone whatever a killed writer left."""
    with files.locked(state.lock(repo, "write"), WRITE_PATIENCE):
        recover(repo)
        yield


def undo_unfinished(repo: Repo) -> None:
    """Undo the change that a killed writer left, if there is one."""
    if state.JOURNAL.of(repo).exists():
        with files.locked(state.lock(repo, "write"), WRITE_PATIENCE):
            recover(repo)


@contextmanager
def begin(repo: Repo) -> Iterator[Transaction]:
    with exclusive(repo):
        require_branch(repo)
        yield Transaction(repo)


def require_branch(repo: Repo) -> None:
    """Refuse a state in which a commit would be mixed into other work, or be left behind."""
    for marker, operation in _UNFINISHED.items():
        if (repo.git_dir / marker).exists():
            fix = f"finish it, or run `git {operation} --abort` in {repo.root}"
            raise MemtoolError(f"a git {operation} is in progress in the store", fix)
    if not repo.branch():
        fix = f"run `git switch main` in {repo.root}"
        raise MemtoolError("the store is on a detached HEAD, where a commit would be lost", fix)


@contextmanager
def journalled(
    repo: Repo, sides: Mapping[str, tuple[bytes | None, bytes | None]]
) -> Iterator[None]:
    """Note each file before and after a change, so that a failure or a kill can be undone."""
    journal = {path: list(map(_pack, pair)) for path, pair in sides.items()}
    files.write(state.JOURNAL.of(repo), json.dumps(journal).encode(), durable=True)
    try:
        yield
    except BaseException:
        with suppress(MemtoolError, OSError):  # the journal stays for the next writer
            recover(repo)
        raise
    state.JOURNAL.of(repo).unlink()


def recover(repo: Repo) -> None:
    """Put back the files of a change that was not committed, unless they were edited since."""
    recorded = files.read(state.JOURNAL.of(repo))
    if recorded is None:
        return
    try:
        journal: Mapping[str, list[str | None]] = json.loads(recorded)
    except ValueError:
        cause, fix = "the record of an unfinished change is damaged", "delete it; see `git status`"
        raise MemtoolError(cause, fix, str(state.JOURNAL.of(repo))) from None
    try:
        repo.unstage(journal)  # first, as it waits for a git that outlived its writer
    finally:
        committed = repo.contents(f"HEAD:{path}" for path in journal)
        for (path, sides), at_head in zip(journal.items(), committed, strict=True):
            before, after = map(_unpack, sides)
            if not same_text(at_head, after) and files.read(repo.root / path) == after:
                put(repo, path, before)
    state.JOURNAL.of(repo).unlink()


def same_text(one: bytes | None, other: bytes | None) -> bool:
    """Whether two files are equal, apart from the line ends that git converts."""
    if one is None or other is None:
        return one is other
    return one.replace(b"\r\n", b"\n") == other.replace(b"\r\n", b"\n")


def put(repo: Repo, path: str, data: bytes | None) -> None:
    if data is None:
        (repo.root / path).unlink(missing_ok=True)
    else:
        files.write(repo.root / path, data)


def _pack(data: bytes | None) -> str | None:
    return None if data is None else data.decode("latin-1")


def _unpack(text: str | None) -> bytes | None:
    return None if text is None else text.encode("latin-1")
