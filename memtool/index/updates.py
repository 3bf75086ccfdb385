"""A store's index, which follows HEAD."""

import os
import sqlite3
import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, closing, suppress
from pathlib import Path

from memtool import files, state
from memtool.errors import Busy, MemtoolError
from memtool.git.repo import Entry, Repo
from memtool.index import catalog
from memtool.index.catalog import Snapshot
from memtool.progress import Progress
from memtool.store import detached

VERSION = 10  # raise it when the catalog, the terms, the passages or the validator change
PATIENCE = 600.0
QUICK_FILES = 40
CATCH_UP_SECONDS = 1800
_MAX_SEGMENTS = 32


class NotReady(MemtoolError):
    """There is no index yet, and the caller cannot wait for one."""


class Index:
    """One store's index. With `patient` off, slow work is left to a background process."""

    def __init__(
        self,
        repo: Repo,
        store: str,
        importance_default: str,
        progress: Progress,
        *,
        home: Path,
        patient: bool,
    ) -> None:
        self.repo, self.store, self.progress, self.patient = repo, store, progress, patient
        self.root = state.INDEX.of(repo)
        self._importance_default, self._home = importance_default, home

    def open(self, commit: str | None = None) -> Snapshot:
        """The store at HEAD, or at another commit. The caller closes it."""
        snapshot = self._open_head()
        if commit is None or commit == snapshot.meta.head:
            return snapshot
        snapshot.close()
        from memtool.index import builder

        with self._lock(PATIENCE):
            self._update()
            with closing(self._require()) as snapshot:
                changes = self.repo.changes(str(snapshot.meta.head), commit)
                rows = builder.apply(self.repo, snapshot.folder, changes, None, self.progress)
            snapshot = self._require()
        snapshot.shift(changes, rows)
        return snapshot

    def peek(self) -> Snapshot | None:
        """The index as it stands, at whichever commit; None if there is none that opens."""
        for _ in range(2):  # a rebuild may remove the folder just after its name is read
            name = self._current()
            if name.startswith(f"v{VERSION}-"):
                with suppress(sqlite3.Error, ValueError, TypeError):
                    folder = self.root / name
                    return Snapshot(self.repo, self.store, folder, self._importance_default)
        return None

    def rebuild(self, before_switch: Callable[[Snapshot], object] | None = None) -> None:
        """Index HEAD in a new folder, then switch to it; readers keep the old one meanwhile."""
        with self._lock(PATIENCE):
            self._rebuild(before_switch)

    def unused(self) -> list[Path]:
        """The folders of earlier indexes that are still on the disk."""
        return [folder for folder in self.root.glob("v*") if folder.name != self._current()]

    def discard(self) -> None:
        """Stop using a damaged index. The next read builds another."""
        with self._lock(PATIENCE * self.patient):
            (self.root / "current").unlink(missing_ok=True)

    def catch_up_later(self) -> None:
        """Start the background process, unless one was started within the last minute."""
        marker = state.CATCHING_UP.of(self.repo)
        if marker.exists() and time.time() - marker.stat().st_mtime < 60:
            return
        files.write(marker, b"")
        detached.start(self._home, "reindex", "--background")

    def _open_head(self) -> Snapshot:
        head, snapshot = self._head(), self.peek()
        if snapshot and snapshot.meta.head == head:
            return snapshot
        if self.patient:
            if snapshot:
                snapshot.close()
            with self._lock(PATIENCE):
                self._update()
                return self._require()
        changes = self._changes(snapshot, head)
        if len(self.repo.tree(head) if changes is None else changes) <= QUICK_FILES:
            with suppress(Busy, OSError, sqlite3.Error), self._lock(0.2):
                self._update()
                updated = self._require()
                if snapshot:
                    snapshot.close()
                return updated
        with suppress(OSError):
            self.catch_up_later()
        if snapshot is None or changes is None:
            raise NotReady("the index is being built", "memories return in a moment")
        snapshot.shift(changes)
        return snapshot

    def _update(self) -> None:
        head, snapshot = self._head(), self.peek()
        if snapshot is None:
            return self._rebuild()
        with closing(snapshot):
            if snapshot.meta.head == head:
                return None
            changes = self._changes(snapshot, head)
            segments = len(snapshot.segments())
        meta = snapshot.meta
        wasteful = segments > _MAX_SEGMENTS or meta.spare > 500 + meta.passages / 2
        if changes is None or (wasteful and self.patient):
            return self._rebuild()
        from memtool.index import builder

        builder.apply(self.repo, snapshot.folder, changes, head, self.progress)
        return self._remove_unused()

    def _rebuild(self, before_switch: Callable[[Snapshot], object] | None = None) -> None:
        from memtool.index import builder

        head, folder = self._head(), self.root / f"v{VERSION}-{os.urandom(6).hex()}"
        catalog.create(folder)
        entries = {entry.path: entry for entry in self.repo.tree(head)}
        builder.apply(self.repo, folder, entries, head, self.progress)
        if before_switch:
            with closing(Snapshot(self.repo, self.store, folder, "normal")) as snapshot:
                before_switch(snapshot)
        files.write(self.root / "current", folder.name.encode())
        self._remove_unused()

    def _remove_unused(self) -> None:
        """Windows cannot delete a folder while it is read, so each update tries again."""
        import shutil

        for folder in self.unused():
            shutil.rmtree(folder, ignore_errors=True)

    def _changes(self, snapshot: Snapshot | None, head: str) -> Mapping[str, Entry | None] | None:
        """What moved since the index's commit; None if git no longer has that commit."""
        if snapshot and snapshot.meta.head:
            with suppress(MemtoolError):
                return self.repo.changes(snapshot.meta.head, head)
        return None

    def _current(self) -> str:
        return (files.read(self.root / "current") or b"").decode(errors="replace")

    def _head(self) -> str:
        if head := self.repo.head():
            return head
        raise MemtoolError(f"the store at {self.repo.root} has no commits", "run `memtool init`")

    def _require(self) -> Snapshot:
        if snapshot := self.peek():
            return snapshot
        raise MemtoolError("the index cannot be opened", "run `memtool reindex`", str(self.root))

    def _lock(self, timeout: float) -> AbstractContextManager[None]:
        return files.locked(state.lock(self.repo, "index"), timeout)
