"""How often and how lately each memory was used. Local to this machine, never committed."""

import json
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from memtool import reuse, state
from memtool.git.repo import Repo

# The columns of `given.LogEntry`, which both the log and the verdicts hold.
_ENTRY = "(time, session, id, how, trigger, matched, relevance, tokens, transcript, offset)"
_TABLES = {
    "usage": "(id TEXT PRIMARY KEY, uses INT, injections INT, first_used REAL, last_used REAL)",
    "given": _ENTRY,
    "verdicts": _ENTRY,
}
_USES = "uses - injections"  # the stored figure counts both


class Use(NamedTuple):
    """Being found, opened or marked as useful is a use. Being injected is not."""

    uses: int
    injections: int
    last_used: float


@contextmanager
def connect(repo: Repo, timeout: float | None = None) -> Iterator[sqlite3.Connection]:
    """Without a `timeout` it waits briefly, as a prompt must, and a server keeps it open."""
    path = state.USAGE.of(repo)
    connection = partial(_open, path, timeout or 0.5)
    with closing(connection()) if timeout else reuse.connection(path, connection) as db, db:
        yield db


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
    if used := list(ids):
        with suppress(sqlite3.Error), connect(repo) as db:
            count(db, used, injected=False)


def count(db: sqlite3.Connection, ids: Iterable[str], *, injected: bool) -> None:
    db.executemany(
        "INSERT INTO usage VALUES (?1, 1, ?2, ?3, ?3 * (1 - ?2)) ON CONFLICT (id) DO UPDATE"
        " SET uses = uses + 1, injections = injections + ?2,"
        " last_used = max(last_used, excluded.last_used)",
        [(memory_id, injected, time.time()) for memory_id in ids],
    )


def lookup(repo: Repo, ids: Iterable[str]) -> dict[str, Use]:
    with suppress(sqlite3.Error), connect(repo) as db:
        rows = db.execute(
            f"SELECT id, {_USES}, injections, last_used FROM usage"
            " WHERE id IN (SELECT value FROM json_each(?))",
            [json.dumps(list(ids))],
        )
        return {row[0]: Use(*row[1:]) for row in rows}
    return {}


def most_useful(repo: Repo, limit: int) -> dict[str, int]:
    """The memories that proved most useful, with a score. A verdict outweighs several uses."""
    verdicts = "SELECT total(CASE how WHEN 'useful' THEN 5 ELSE -5 END) FROM verdicts"
    score = f"{_USES} + ({verdicts} WHERE verdicts.id = usage.id)"
    with suppress(sqlite3.Error), connect(repo) as db:
        sql = f"SELECT id, {score} AS score FROM usage WHERE score ORDER BY score DESC LIMIT ?"
        return dict(db.execute(sql, [limit]))
    return {}


def since(repo: Repo) -> float | None:
    """When this machine first recorded a use. Disuse before then is unknown."""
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
        return state.USAGE.of(repo).unlink()
    with connect(repo, timeout=30) as db:
        listed = json.dumps(list(ids))
        for name in _TABLES:
            db.execute(f"DELETE FROM {name} WHERE id IN (SELECT value FROM json_each(?))", [listed])
        db.commit()
        db.execute("VACUUM")
    return None
