"""Make a change as one commit. If any part of it fails, the store is left as it was."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache

from memtool import files, state
from memtool.errors import Busy, MemtoolError
from memtool.git import locks, objects
from memtool.git.log import Message
from memtool.git.repo import DiskFailure, Repo, nul_joined, nul_split
from memtool.store import commit_blockers, validation
from memtool.store.forgotten import Forgotten

LOCK_TIMEOUT = 120.0  # seconds to wait for the write lock
_MIN_FILES_TO_PACK = 200  # from here on, one pack is quicker than a loose object for each file
# The files by which git shows that an operation is in progress.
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
        self.changes: dict[str, bytes | None] = {}  # the new content by path; None deletes
        self.typed_by_user = False  # only the user may store forgotten text again
        self._before: dict[str, bytes | None] = {}  # each file as it was when first read
        self._folder_names: dict[str, set[str]] = {}
        self._resolve = cache(os.path.realpath)
        self._forgotten = Forgotten(repo)

    def read(self, path: str, *, edited: bool = False) -> bytes | None:
        """Return a file with this transaction's changes, or None if there is no such file.

        A file with uncommitted edits is refused, unless `edited` says that they are expected.
        """
        if path in self.changes:
            return self.changes[path]
        if path not in self._before:
            data = self._on_disk(path)
            if not edited and self.repo.uncommitted(path):
                if data is not None:
                    validation.check(path, data)  # if the edits are invalid, say that first
                fix = "run `memtool commit` to keep them, or `git restore` to drop them"
                raise MemtoolError("this file has uncommitted edits", fix, path)
            self._before[path] = data
        return self._before[path]

    def exists(self, path: str) -> bool:
        """Return whether a file's name is taken, in any letter case."""
        folder, _, name = path.rpartition("/")
        return validation.folded(name) in self._names_in(folder)

    def write(self, path: str, data: bytes | None) -> None:
        """Set a file's content; None deletes it. A file that is there must be read first."""
        if data is not None and not self.typed_by_user:
            self._forgotten.refuse(path, data, self._before)
        if path not in self._before:
            if self._on_disk(path) is not None:
                raise MemtoolError("a file is already there", "rename or remove it", path)
            self._before[path] = None
        self.changes[path] = data
        if data is not None:
            folder, _, name = path.rpartition("/")
            self._names_in(folder).add(validation.folded(name))

    def commit(self, message: Message) -> None:
        """Validate the changes, write them and commit them. The transaction is then empty."""
        written = {path: data for path, data in self.changes.items() if data is not None}
        self._validate(written)
        sides = {path: (self._before[path], data) for path, data in self.changes.items()}
        with journalled(self.repo, sides):
            if len(written) >= _MIN_FILES_TO_PACK:
                with objects.packing(self.repo, filter(None, written.values())):
                    self._write_files()
            else:
                self._write_files()
            self.repo.run("update-index", "--add", "-z", "--stdin", stdin=nul_joined(written))
            self._commit_paths([*written, *self._removed_paths()], message)
        if self.typed_by_user:
            self._forgotten.allow_again(self.changes, self._before)
        self.changes = {}
        self._before = {}
        self._folder_names = {}

    def _on_disk(self, path: str) -> bytes | None:
        return validation.require_working(self.repo, path, self._resolve)

    def _names_in(self, folder: str) -> set[str]:
        """Return the folded names of the files that are, or will be, in a folder."""
        if folder not in self._folder_names:
            place = self.repo.root / folder
            names = os.listdir(place) if place.is_dir() else []
            self._folder_names[folder] = validation.all_folded(names)
        return self._folder_names[folder]

    def _validate(self, written: Mapping[str, bytes]) -> None:
        stored = b"\n".join(data for data in self._before.values() if data)
        errors = validation.problems(written.items(), {}, stored)
        errors += validation.new_clashes(self.repo, self.changes)
        if not errors:
            errors = commit_blockers.large_file_storage(self.repo, list(written))
        if errors:
            raise validation.combined(errors)

        # The lock does not hold back an editor, so look at the files once more.
        self._resolve.cache_clear()
        for path in self.changes:
            if self._on_disk(path) != self._before[path]:
                raise MemtoolError("this file was edited just now", "try again", path)

    def _write_files(self) -> None:
        for path, data in self.changes.items():
            if data != self._before[path]:
                put(self.repo, path, data)

    def _removed_paths(self) -> list[str]:
        """Return the deleted files that git knows. It refuses any other path."""
        removed = {path for path, data in self.changes.items() if data is None}
        if not removed:
            return []
        known = nul_split(self.repo.query("ls-files", "-z", "--with-tree=HEAD"))
        return list(removed.intersection(known))

    def _commit_paths(self, paths: list[str], message: Message) -> None:
        """Commit these paths alone, which leaves the user's other staged work as it is."""
        if self.repo.is_team:  # conversations and local file names are not for other people
            message = message._replace(session=None, source=None)
        message_file = state.MESSAGE.of(self.repo)
        files.write(message_file, str(message).encode(errors="replace"))
        try:
            self.repo.run(
                "commit",
                "--quiet",
                "--only",
                "--cleanup=whitespace",
                f"--file={message_file}",
                "--untracked-files=no",
                "--pathspec-from-file=-",
                "--pathspec-file-nul",
                stdin=nul_joined(paths),
                # The variable tells the store's git hook not to validate the files again.
                env={"MEMTOOL_VALIDATED": "1", **self.repo.identity()},
            )
        except (Busy, DiskFailure):  # no hook or git setting is to blame for these
            raise
        except MemtoolError as error:
            obstacle = next(commit_blockers.to_commit(self.repo, str(message)), None)
            raise obstacle or MemtoolError(
                error.cause, commit_blockers.hook_fix(self.repo)
            ) from None
        finally:
            message_file.unlink()


@contextmanager
def exclusive(repo: Repo) -> Iterator[None]:
    """Hold the store's write lock, having undone whatever a killed writer left."""
    with files.locked(state.lock(repo, "write"), LOCK_TIMEOUT):
        recover(repo)
        yield


def undo_unfinished(repo: Repo) -> None:
    """Undo the change that a killed writer left, if there is one."""
    if state.JOURNAL.of(repo).exists():
        with files.locked(state.lock(repo, "write"), LOCK_TIMEOUT):
            recover(repo)


@contextmanager
def begin(repo: Repo) -> Iterator[Transaction]:
    """Hold the store's write lock, and yield an empty transaction."""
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
    """Record each file before and after a change, so that a failure or a kill can be undone."""
    journal = {}
    for path, (before, after) in sides.items():
        journal[path] = [_to_json(before), _to_json(after)]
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
    locks.clear_abandoned(repo)
    recorded = files.read(state.JOURNAL.of(repo))
    if recorded is None:
        return
    try:
        journal: Mapping[str, list[str | None]] = json.loads(recorded)
    except ValueError:
        cause = "the record of an unfinished change is damaged"
        fix = "delete it; see `git status`"
        raise MemtoolError(cause, fix, str(state.JOURNAL.of(repo))) from None
    try:
        repo.unstage(journal)  # first, as it waits for a git that outlived its writer
    finally:
        committed = repo.contents(f"HEAD:{path}" for path in journal)
        for (path, sides), at_head in zip(journal.items(), committed, strict=True):
            before, after = map(_from_json, sides)
            was_committed = same_text(at_head, after)
            if not was_committed and files.read(repo.root / path) == after:
                put(repo, path, before)
    state.JOURNAL.of(repo).unlink()


def same_text(one: bytes | None, other: bytes | None) -> bool:
    """Return whether two files are equal, apart from the line ends that git converts."""
    if one is None or other is None:
        return one is other
    return one.replace(b"\r\n", b"\n") == other.replace(b"\r\n", b"\n")


def put(repo: Repo, path: str, data: bytes | None) -> None:
    """Write a file in the work tree, or delete it if `data` is None."""
    if data is None:
        (repo.root / path).unlink(missing_ok=True)
    else:
        files.write(repo.root / path, data)


def _to_json(data: bytes | None) -> str | None:
    """Return any bytes as text for the journal. Latin-1 has one character for each byte."""
    return None if data is None else data.decode("latin-1")


def _from_json(text: str | None) -> bytes | None:
    return None if text is None else text.encode("latin-1")
