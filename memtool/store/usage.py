"""How often and how lately each memory was used. Local to this machine, never committed."""

import json
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from memtool import caches, files, state
from memtool.git.repo import Repo

# The columns of `injection_log.LogEntry`, which both the log and the verdicts hold.
_ENTRY = "(time, session, id, how, trigger, matched, relevance, tokens, transcript, offset)"
_TABLES = {
    "usage": "(id TEXT PRIMARY KEY, uses INT, injections INT, first_used REAL, last_used REAL)",
    "given": _ENTRY,
    "verdicts": _ENTRY,
}
_BRIEF_TIMEOUT = 0.5  # seconds; a prompt cannot wait longer
_USES = "uses - injections"  # the stored figure counts both


class Use(NamedTuple):
    """Being found, opened or marked as useful is a use. Being injected is not."""

    uses: int
    injections: int
    last_used: float


@contextmanager
def connect(repo: Repo, timeout: float | None = None) -> Iterator[sqlite3.Connection]:
    """Open the database for one transaction.

    Without a `timeout` it waits only briefly, a server keeps it open, and the caller handles
    `sqlite3.Error`. With one, the write is the user's own, so a failure is a `MemtoolError`.
    """
    path = state.USAGE.of(repo)
    if timeout is None:
        with caches.connection(path, lambda: _open(path, _BRIEF_TIMEOUT)) as db, db:
            yield db
        return
    try:
        with closing(_open(path, timeout)) as db, db:
            yield db
    except sqlite3.Error as error:
        raise files.database_failure(error, path) from error


def _open(path: Path, timeout: float) -> sqlite3.Connection:
    db = sqlite3.connect(path, timeout=timeout, check_same_thread=False)
    try:
        db.execute("PRAGMA synchronous = OFF")
        for name, columns in _TABLES.items():
            db.execute(f"CREATE TABLE IF NOT EXISTS {name} {columns}")
    except sqlite3.Error:
        db.close()
        raise
    return db


def record(repo: Repo, ids: Iterable[str]) -> None:
    """Count a use. A read must not fail because it could not be counted."""
    used = list(ids)
    if used:
        with suppress(sqlite3.Error), connect(repo) as db:
            count(db, used, injected=False)


def count(db: sqlite3.Connection, ids: Iterable[str], *, injected: bool) -> None:
    """Count one use or one injection of each memory. An injection leaves `last_used` alone."""
    now = time.time()
    last_used = 0 if injected else now
    db.executemany(
        "INSERT INTO usage VALUES (?1, 1, ?2, ?3, ?4) ON CONFLICT (id) DO UPDATE"
        " SET uses = uses + 1, injections = injections + ?2, last_used = max(last_used, ?4)",
        [(memory_id, injected, now, last_used) for memory_id in ids],
    )


def lookup(repo: Repo, ids: Iterable[str]) -> dict[str, Use]:
    """Return the counts of those memories that have any, by id."""
    with suppress(sqlite3.Error), connect(repo) as db:
        rows = db.execute(
            f"SELECT id, {_USES}, injections, last_used FROM usage"
            " WHERE id IN (SELECT value FROM json_each(?))",
            [json.dumps(list(ids))],
        )
        return {row[0]: Use(*row[1:]) for row in rows}
    return {}


def most_useful(repo: Repo, limit: int) -> dict[str, int]:
    """Return the scores of the most useful memories, by id. A verdict counts as five uses."""
    verdicts = "SELECT total(CASE how WHEN 'useful' THEN 5 ELSE -5 END) FROM verdicts"
    score = f"{_USES} + ({verdicts} WHERE verdicts.id = usage.id)"
    with suppress(sqlite3.Error), connect(repo) as db:
        sql = f"SELECT id, {score} AS score FROM usage WHERE score ORDER BY score DESC LIMIT ?"
        return dict(db.execute(sql, [limit]))
    return {}


def since(repo: Repo) -> float | None:
    """Return when this machine first recorded a use. Nothing is known of earlier times."""
    with suppress(sqlite3.Error), connect(repo) as db:
        first: float | None = db.execute("SELECT min(first_used) FROM usage").fetchone()[0]
        return first
    return None


def is_damaged(repo: Repo) -> bool:
    try:
        with connect(repo) as db:
            return bool(db.execute("PRAGMA quick_check(1)").fetchall() != [("ok",)])
    except sqlite3.DatabaseError as error:
        return not isinstance(error, sqlite3.OperationalError)  # that one is busy, or read-only


def erase(repo: Repo, ids: Iterable[str]) -> None:
    """Leave no trace of these memories. A damaged record is deleted."""
    if is_damaged(repo):
        state.USAGE.of(repo).unlink()
        return
    with connect(repo, timeout=30) as db:
        listed = json.dumps(list(ids))
        for name in _TABLES:
            db.execute(f"DELETE FROM {name} WHERE id IN (SELECT value FROM json_each(?))", [listed])
        db.commit()
        db.execute("VACUUM")  # or the deleted rows would stay in the file
