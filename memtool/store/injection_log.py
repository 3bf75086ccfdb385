"""The injection log, and the user's feedback on it. Both are tables of the local usage.db.

The log has an entry for each memory that was given to a conversation, and `memtool log` shows it.
A verdict is a copy of one entry on which the user gave feedback: that it was noise, or useful.

No prompt is kept. An entry's `matched` holds only the memory's own globs, commands,
patterns or words.
"""

import json
import sqlite3
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from memtool.git.repo import Repo
from memtool.store import usage
from memtool.store.triggers import BREACHES, Trigger

MOST_ENTRIES = 20_000
NOISE = "noise"
USEFUL = "useful"


class LogEntry(NamedTuple):
    """One memory, given once. `how` is `full` or `line`, and in a verdict `noise` or `useful`."""

    time: float
    session: str | None
    id: str
    how: str
    trigger: str
    matched: Sequence[str]
    relevance: float | None
    tokens: int
    transcript: str  # the client's own file, and how long it was then
    offset: int


def record(repo: Repo, entries: Sequence[LogEntry], injected: Sequence[str] = ()) -> None:
    """Add to the log, drop its oldest entries, and count a use of each `injected` id.

    A failure of the database is ignored, since it must not keep memories from a prompt.
    """
    if not entries:
        return
    with suppress(sqlite3.Error), usage.connect(repo) as db:
        _insert(db, "given", entries)
        usage.count(db, injected, injected=True)
        sql = "DELETE FROM given WHERE rowid <= (SELECT max(rowid) FROM given) - ?"
        db.execute(sql, [MOST_ENTRIES])


def newest(
    repo: Repo, *, session: str | None = None, memory_id: str | None = None
) -> list[LogEntry]:
    """Return the log, the latest block first. Within a block, the order is as it was given."""
    sql = """SELECT * FROM given
        WHERE (?1 IS NULL OR session = ?1) AND (?2 IS NULL OR id = ?2)
        ORDER BY time DESC, rowid"""
    return _select(repo, sql, session, memory_id)


def times_broken(repo: Repo) -> Counter[str]:
    """Return how often the log has each memory as broken, by id. A held call counts too."""
    sql = "SELECT * FROM given WHERE trigger IN (SELECT value FROM json_each(?))"
    return Counter(entry.id for entry in _select(repo, sql, json.dumps(BREACHES)))


def standing_ids(repo: Repo) -> set[str]:
    """Return the ids of the memories that conversations have started with, as standing rules."""
    sql = "SELECT * FROM given WHERE trigger = ? GROUP BY id"
    return {entry.id for entry in _select(repo, sql, Trigger.STANDING.value)}


def verdicts(repo: Repo, ids: Sequence[str] | None = None) -> list[LogEntry]:
    """Return the verdicts on these memories, or on all of them, the oldest first."""
    if ids is None:
        return _select(repo, "SELECT * FROM verdicts ORDER BY rowid")
    sql = "SELECT * FROM verdicts WHERE id IN (SELECT value FROM json_each(?)) ORDER BY rowid"
    return _select(repo, sql, json.dumps(ids))


def record_verdict(repo: Repo, verdict: LogEntry) -> None:
    """Record a verdict, in place of an earlier one with the same memory, trigger and match."""
    with usage.connect(repo, timeout=10) as db:
        sql = "DELETE FROM verdicts WHERE id = ? AND trigger = ? AND matched = ?"
        db.execute(sql, [verdict.id, verdict.trigger, json.dumps(verdict.matched)])
        _insert(db, "verdicts", [verdict])


def _insert(db: sqlite3.Connection, table: str, entries: Sequence[LogEntry]) -> None:
    rows = [entry._replace(matched=json.dumps(entry.matched)) for entry in entries]
    placeholders = ", ".join("?" for _ in LogEntry._fields)
    db.executemany(f"INSERT INTO {table} VALUES ({placeholders})", rows)


def _select(repo: Repo, sql: str, *values: object) -> list[LogEntry]:
    """Return the entries that a query selects, or none if the database cannot be read."""
    try:
        with usage.connect(repo) as db:
            rows = db.execute(sql, values).fetchall()
    except sqlite3.Error:
        return []
    entries = []
    for row in rows:
        entry = LogEntry(*row)
        entries.append(entry._replace(matched=json.loads(str(entry.matched))))
    return entries
