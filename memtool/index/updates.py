"""A store's index, which follows HEAD."""

import os
import sqlite3
import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, closing, suppress
from pathlib import Path

from memtool import files, state
from memtool.errors import Busy, MemtoolError
from memtool.format.memory import Memory
from memtool.git.repo import Entry, Repo
from memtool.index.catalog import Snapshot
from memtool.progress import Progress

VERSION = 13  # raise it when the catalog, the terms, the passages or the validator change
# A new field changes what each row holds, so the number of fields is part of the version.
_FOLDER_PREFIX = f"v{VERSION}.{len(Memory._fields)}-"

LOCK_TIMEOUT = 600.0
CATCH_UP_SECONDS = 1800  # the longest that the background process may run
_QUICK_LOCK_TIMEOUT = 0.2
_QUICK_FILES = 40  # so many changed files are indexed even while a prompt waits
_CATCH_UP_INTERVAL = 60
# Beyond these, the index is rebuilt to get rid of its waste.
_MAX_SEGMENTS = 32
_SPARE_ROWS_ALLOWED = 500  # on top of half the passages


class NotReady(MemtoolError):
    """There is no index yet, and the caller cannot wait for one."""


class Index:
    """One store's index.

    If it is `blocking`, a read blocks until the index is up to date. Otherwise slow work is left to
    a background process.
    """

    def __init__(
        self,
        repo: Repo,
        store: str,
        importance_default: str,
        progress: Progress,
        *,
        home: Path,
        blocking: bool,
    ) -> None:
        self.repo = repo
        self.store = store
        self.progress = progress
        self.blocking = blocking
        self.root = state.INDEX.of(repo)
        self._importance_default = importance_default
        self._home = home

    @property
    def lock_timeout(self) -> float:
        """How many seconds this reader may wait for another process's work."""
        return LOCK_TIMEOUT if self.blocking else 0

    def open(self, commit: str | None = None) -> Snapshot:
        """Return the store at HEAD, or at another commit. The caller closes it."""
        snapshot = self._open_head()
        if commit is None or commit == snapshot.meta.head:
            return snapshot
        snapshot.close()
        from memtool.index import builder

        with self._lock(LOCK_TIMEOUT):
            self._update()
            with closing(self._require()) as snapshot:
                changes = self.repo.changes(str(snapshot.meta.head), commit)
                rows = builder.apply(self.repo, snapshot.folder, changes, None, self.progress)
            snapshot = self._require()
        snapshot.shift(changes, rows)
        return snapshot

    def peek(self) -> Snapshot | None:
        """Return the index as it stands, at whichever commit, or None if none opens."""
        for _ in range(2):  # a rebuild may remove the folder just after its name is read
            name = self._current_name()
            if name.startswith(_FOLDER_PREFIX):
                with suppress(sqlite3.Error, ValueError, TypeError):
                    folder = self.root / name
                    return Snapshot(self.repo, self.store, folder, self._importance_default)
        return None

    def rebuild(
        self,
        before_switch: Callable[[Snapshot], object] | None = None,
        *,
        keep_parsed: bool = False,
    ) -> None:
        """Index HEAD in a new folder, then switch to it; readers keep the old one meanwhile.

        With `keep_parsed`, the files that the old index has unchanged are not parsed again.
        """
        with self._lock(LOCK_TIMEOUT):
            try:
                self._rebuild(before_switch, keep_parsed=keep_parsed)
            except sqlite3.OperationalError as error:
                raise files.database_failure(error, self.root) from error

    def unused(self) -> list[Path]:
        """Return the folders of earlier indexes that are still on the disk."""
        return [folder for folder in self.root.glob("v*") if folder.name != self._current_name()]

    def discard(self) -> None:
        """Stop using a damaged index. The next read builds another."""
        with self._lock(self.lock_timeout):
            (self.root / "current").unlink(missing_ok=True)

    def catch_up_later(self) -> None:
        """Start the background process, unless one was started within the last minute."""
        marker = state.CATCHING_UP.of(self.repo)
        if marker.exists() and time.time() - marker.stat().st_mtime < _CATCH_UP_INTERVAL:
            return
        from memtool.store import detached

        files.write(marker, b"")
        detached.start(self._home, "reindex", "--background")

    def _open_head(self) -> Snapshot:
        head = self._head()
        snapshot = self.peek()
        if snapshot and snapshot.meta.head == head:
            return snapshot
        if not self.blocking:
            return self._open_without_waiting(snapshot, head)
        if snapshot:
            snapshot.close()
        with self._lock(LOCK_TIMEOUT):
            self._update()
            return self._require()

    def _open_without_waiting(self, outdated: Snapshot | None, head: str) -> Snapshot:
        """Update the index if that is quick. Otherwise, serve the files that have not changed."""
        changes = self._changes(outdated, head)
        files_to_index = self.repo.tree(head) if changes is None else changes
        if len(files_to_index) <= _QUICK_FILES:
            with suppress(Busy, OSError, sqlite3.Error), self._lock(_QUICK_LOCK_TIMEOUT):
                self._update()
                updated = self._require()
                if outdated:
                    outdated.close()
                return updated
        with suppress(OSError):
            self.catch_up_later()
        if outdated is None or changes is None:
            raise NotReady("the index is being built", "memories return in a moment")
        outdated.shift(changes)
        return outdated

    def _update(self) -> None:
        """Bring the index to HEAD. The caller holds the lock."""
        head = self._head()
        snapshot = self.peek()
        if snapshot is None:
            self._rebuild()
            return
        with closing(snapshot):
            if snapshot.meta.head == head:
                return
            changes = self._changes(snapshot, head)
            is_wasteful = _is_wasteful(snapshot)
        if changes is None or (is_wasteful and self.blocking):
            self._rebuild()
            return
        from memtool.index import builder

        builder.apply(self.repo, snapshot.folder, changes, head, self.progress)
        self._remove_unused()

    def _rebuild(
        self,
        before_switch: Callable[[Snapshot], object] | None = None,
        *,
        keep_parsed: bool = False,
    ) -> None:
        from memtool.index import builder, catalog_writer

        head = self._head()
        folder = self.root / f"{_FOLDER_PREFIX}{os.urandom(6).hex()}"
        catalog_writer.create(folder)
        entries = {entry.path: entry for entry in self.repo.tree(head)}
        earlier = self.peek()
        if earlier:
            earlier.close()
        source = earlier.folder if earlier and keep_parsed else None
        builder.apply(self.repo, folder, entries, head, self.progress, parsed_in=source)
        if earlier is None:  # readers have nothing else, and keywords serve them meanwhile
            self._switch_to(folder)
        if before_switch:
            with closing(Snapshot(self.repo, self.store, folder, "normal")) as snapshot:
                before_switch(snapshot)
        self._switch_to(folder)
        self._remove_unused()

    def _switch_to(self, folder: Path) -> None:
        files.write(self.root / "current", folder.name.encode())

    def _remove_unused(self) -> None:
        import shutil

        # Windows cannot delete a folder while it is read, so each update tries again.
        for folder in self.unused():
            shutil.rmtree(folder, ignore_errors=True)

    def _changes(self, snapshot: Snapshot | None, head: str) -> Mapping[str, Entry | None] | None:
        """Return what changed since the index's commit, or None if git no longer has it."""
        if snapshot and snapshot.meta.head:
            with suppress(MemtoolError):
                return self.repo.changes(snapshot.meta.head, head)
        return None

    def _current_name(self) -> str:
        return (files.read(self.root / "current") or b"").decode(errors="replace")

    def _head(self) -> str:
        head = self.repo.head()
        if not head:
            cause = f"the store at {self.repo.root} has no commits"
            raise MemtoolError(cause, "run `memtool init`")
        return head

    def _require(self) -> Snapshot:
        snapshot = self.peek()
        if snapshot is None:
            fix = "run `memtool reindex`"
            raise MemtoolError("the index cannot be opened", fix, str(self.root))
        return snapshot

    def _lock(self, timeout: float) -> AbstractContextManager[None]:
        return files.locked(state.lock(self.repo, "index"), timeout)


def _is_wasteful(snapshot: Snapshot) -> bool:
    """Return whether the index has too many segments, or too many rows that HEAD does not have."""
    if len(snapshot.segments()) > _MAX_SEGMENTS:
        return True
    return snapshot.meta.spare > _SPARE_ROWS_ALLOWED + snapshot.meta.passages / 2
