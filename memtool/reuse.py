"""What a long-lived process keeps from one request to the next."""

import mmap
import os
import sqlite3
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Generic, TypeVar

T = TypeVar("T")
_idle: dict[Path, tuple[object, sqlite3.Connection]] = {}
_maps: dict[Path, tuple[object, mmap.mmap]] = {}
_keeps_files = False


class Recent(Generic[T]):
    """The last few values that were made. A key must hold all that its value depends on."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._values: dict[Hashable, T] = {}

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        if (value := self._values.get(key)) is None:
            value = make()
            # The dictionary is replaced and never changed, so threads need no lock.
            self._values = dict([*self._values.items(), (key, value)][-self._size :])
        return value


def keep_files_open() -> None:
    """For a server, which never forks. Windows could not delete a file that is kept open."""
    global _keeps_files
    _keeps_files = os.name != "nt"


@contextmanager
def connection(
    path: Path, connect: Callable[[], sqlite3.Connection]
) -> Iterator[sqlite3.Connection]:
    """A connection that only the caller uses. It may be an earlier one, from another thread."""
    identity = _identity(path)
    known, db = _idle.pop(path, (None, None))
    if db is None or known != identity:
        if db:
            db.close()
        _close_deleted()
        db = connect()
    kept = None
    try:
        yield db
        if _keeps_files and identity:
            db.rollback()
            kept = _idle.setdefault(path, (identity, db))[1]
    finally:
        if kept is not db:
            db.close()


def mapped(path: Path) -> mmap.mmap:
    """A file that never changes except by growing, as it is now."""
    identity, data = _maps.get(path, (None, None))
    if data is None or identity != _identity(path) or data.size() != len(data):
        _close_deleted()
        with path.open("rb") as file:
            identity, data = _identity(path), mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        if _keeps_files:
            _maps[path] = identity, data
    return data


def _close_deleted() -> None:
    for path, (identity, _) in [*_maps.items()]:
        if identity != _identity(path):
            _maps.pop(path, None)
    for path in [*_idle]:
        with suppress(KeyError):
            if _idle[path][0] != _identity(path):
                _idle.pop(path)[1].close()


def _identity(path: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        found = os.stat(path)
        return found.st_dev, found.st_ino
    return None
