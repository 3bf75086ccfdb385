"""Which imported rules and records a checkout's files hold now.

A store is shared by all branches and worktrees, so it may have several versions of one rule.
`importers/live.py` keeps the store in step with the files, and leaves a record for each checkout.
This module reads that record on a prompt's path, where it costs one `stat` for each file.
"""

import os
import time
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TypedDict

from memtool import files, state
from memtool.git.repo import Repo

_FORMAT = 1


class Record(TypedDict):
    """What was found when a checkout's files were last read."""

    root: str
    user: str | None
    stamps: dict[str, str]  # of each file and folder that is watched, by its path from the root
    held: dict[str, list[str]]  # the ids of the memories that each file holds
    absent: list[str]  # the ids of live memories that only other branches or a team still have
    sources: list[int]  # a checksum of the stores' memories that name a file as their source


def load(store: Repo, root: Path, user: str | None) -> Record | None:
    """Return a checkout's record, or None if its files were never looked at."""
    record: Record | None = files.read_json(_file(store, str(root), user), _FORMAT)
    return record


def load_all(store: Repo, user: str | None) -> list[Record]:
    """Return this user's records of all checkouts that still exist."""
    records = []
    for file in state.FOLLOWED.of(store).glob("checkout-*.json"):
        record = files.read_json(file, _FORMAT)
        if record and record["user"] == user and os.path.isdir(record["root"]):
            records.append(record)
    return records


def save(store: Repo, record: Record) -> None:
    files.write_json(_file(store, record["root"], record["user"]), _FORMAT, record)


def stamp(root: Path, path: str) -> str:
    """Return a text that changes whenever the file does. It is empty for a missing file."""
    try:
        status = os.stat(f"{root}/{path}")
    except OSError:
        return ""
    return f"{status.st_mtime_ns} {status.st_size} {status.st_ino}"


def changed_paths(record: Record) -> list[str]:
    """Return the watched files and folders that have changed since the record was made."""
    root = Path(record["root"])
    return [path for path, old in record["stamps"].items() if stamp(root, path) != old]


def hidden_ids(store: Repo, root: Path, user: str | None) -> tuple[str, ...]:
    """Return the ids of the imported memories that must not be served in a checkout.

    Until a changed file has been read again, those that may have lost a line are among them.
    """
    record = load(store, root, user)
    if record is None:
        return ()
    hidden = list(record["absent"])
    changed = [path for path in changed_paths(record) if path in record["held"]]
    if not changed:
        return tuple(hidden)

    lines_by_id = files.read_json(_lines_file(store, record), _FORMAT) or {}
    for path in changed:
        present = set(_line_checksums_of(root / path))
        for memory_id in record["held"][path]:
            if memory_id not in lines_by_id or not present.issuperset(lines_by_id[memory_id]):
                hidden.append(memory_id)
    return tuple(hidden)


def save_lines(store: Repo, record: Record, lines_by_id: Mapping[str, Iterable[str]]) -> None:
    """Keep checksums of the lines that each rule was read from. Only a changed file needs them."""
    checksums = {memory_id: _checksums(lines) for memory_id, lines in lines_by_id.items()}
    files.write_json(_lines_file(store, record), _FORMAT, checksums)


def _line_checksums_of(file: Path) -> list[int]:
    try:
        if not file.is_file():
            return []
        return _checksums(file.read_text("utf-8-sig", "replace").splitlines())
    except OSError:
        return []


def _checksums(lines: Iterable[str]) -> list[int]:
    return [zlib.crc32(line.strip().encode()) for line in lines if line.strip()]


def _lines_file(store: Repo, record: Record) -> Path:
    return _file(store, record["root"], record["user"]).with_suffix(".lines")


def current_ids(store: Repo, user: str | None) -> set[str]:
    """Return the ids of the imported memories that some checkout's files held when last read."""
    ids = set()
    for record in load_all(store, user):
        for held in record["held"].values():
            ids.update(held)
    return ids


def claim_start(store: Repo, root: Path, user: str | None, seconds: float) -> bool:
    """Record that a checkout's files are about to be read, unless that began within `seconds`."""
    marker = start_marker(store, root, user)
    try:
        if marker.exists() and time.time() - marker.stat().st_mtime < seconds:
            return False
        files.write(marker, b"")
    except OSError:  # the store is read-only, so the work could not be done either
        return False
    return True


def mark_failed(marker: Path) -> None:
    """Note in a start marker that the work has failed, so that nobody waits for it."""
    files.write(marker, b"failed")


def is_running(marker: Path) -> bool:
    return files.read(marker) == b""


def start_marker(store: Repo, root: Path, user: str | None) -> Path:
    """Return the file that exists while a checkout's files are read, or after that has failed."""
    return _file(store, str(root), user).with_suffix(".started")


def _file(store: Repo, root: str, user: str | None) -> Path:
    checksum = zlib.crc32(os.fsencode(f"{root}\0{user}"))
    return state.FOLLOWED.of(store) / f"checkout-{checksum:08x}.json"
