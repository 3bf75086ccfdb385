"""Caches that a long-lived process keeps between requests: values, connections and mapped files."""

import mmap
import os
import sqlite3
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Generic, TypeVar

from memtool import platforms

T = TypeVar("T")

# A file's device and inode, which change when it is replaced. None if there is no such file.
_FileId = tuple[int, int] | None

_idle_connections: dict[Path, tuple[_FileId, sqlite3.Connection]] = {}
_mapped_files: dict[Path, tuple[_FileId, mmap.mmap]] = {}
_keeps_files_open = False


class Cache(Generic[T]):
    """The last few values that were made. A key must hold all that its value depends on."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._values: dict[Hashable, T] = {}

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        """Return the value for this key, and call `make` for it if it is not cached."""
        value = self._values.get(key)
        if value is None:
            value = make()
            # The dictionary is replaced and never changed, so threads need no lock.
            entries = [*self._values.items(), (key, value)]
            self._values = dict(entries[-self._size :])
        return value


def keep_files_open() -> None:
    """Keep connections and mapped files open from now on, as a server should."""
    global _keeps_files_open
    _keeps_files_open = platforms.CAN_DELETE_OPEN_FILES


@contextmanager
def connection(
    path: Path, connect: Callable[[], sqlite3.Connection]
) -> Iterator[sqlite3.Connection]:
    """Lend a connection that only the caller uses. Another thread may have opened it."""
    file_id = _file_id(path)
    db = _take_idle_connection(path, file_id)
    if db is None:
        _close_replaced_files()
        db = connect()
    is_kept = False
    try:
        yield db
        if _keeps_files_open and file_id is not None:
            db.rollback()
            # Another thread may have returned its connection first. One is enough.
            _, idle = _idle_connections.setdefault(path, (file_id, db))
            is_kept = idle is db
    finally:
        if not is_kept:
            db.close()


def mapped(path: Path) -> mmap.mmap:
    """Return the present content of a file that never changes except by growing."""
    file_id, data = _mapped_files.get(path, (None, None))
    if data is not None and file_id == _file_id(path) and data.size() == len(data):
        return data
    _close_replaced_files()
    with path.open("rb") as file:
        file_id = _file_id(path)
        data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    if _keeps_files_open:
        _mapped_files[path] = (file_id, data)
    return data


def _take_idle_connection(path: Path, file_id: _FileId) -> sqlite3.Connection | None:
    """Remove the path's idle connection from the cache, and return it if it is to this file."""
    opened_id, db = _idle_connections.pop(path, (None, None))
    if db is not None and opened_id != file_id:
        db.close()
        return None
    return db


def _close_replaced_files() -> None:
    """Let go of the files that were deleted or replaced, as they may hold forgotten text."""
    for path, (file_id, _) in list(_mapped_files.items()):
        if file_id != _file_id(path):
            _mapped_files.pop(path, None)
    for path, (file_id, _) in list(_idle_connections.items()):
        if file_id != _file_id(path):
            _, db = _idle_connections.pop(path, (None, None))  # another thread may have taken it
            if db is not None:
                db.close()


def _file_id(path: Path) -> _FileId:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_dev, status.st_ino
