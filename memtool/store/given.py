"""The log of what conversations were given, and the user's verdicts on it. Both stay local.

No prompt is kept: a reason holds only the memory's own glob, command or words.
"""

import json
import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from memtool.git.repo import Repo
from memtool.store import usage

MOST_ENTRIES = 20_000
# The triggers that are a text, each as the log names it.
TEXTS = {
    "prompt": "your prompt",
    "plan": "what the assistant said",
    "task": "a delegated task",
    "error": "an error",
    "code": "code that the assistant wrote",
}
NOISE, USEFUL = "noise", "useful"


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
    """Add to the log, drop its oldest entries, and count the `injected`. It never fails."""
    if entries:
        with suppress(sqlite3.Error), usage.connect(repo) as db:
            _insert(db, "given", entries)
            usage.count(db, injected, injected=True)
            oldest = "(SELECT max(rowid) FROM given) - ?"
            db.execute(f"DELETE FROM given WHERE rowid <= {oldest}", [MOST_ENTRIES])


def newest(
    repo: Repo, *, session: str | None = None, memory_id: str | None = None
) -> list[LogEntry]:
    """The log, the latest block first. Within a block, the order is as it was given."""
    wanted = "(?1 IS NULL OR session = ?1) AND (?2 IS NULL OR id = ?2)"
    return _select(repo, f"given WHERE {wanted} ORDER BY time DESC, rowid", session, memory_id)


def verdicts(repo: Repo, ids: Sequence[str] | None = None) -> list[LogEntry]:
    wanted = "?1 = 'null' OR id IN (SELECT value FROM json_each(?1))"
    return _select(repo, f"verdicts WHERE {wanted} ORDER BY rowid", json.dumps(ids))


def judge(repo: Repo, verdict: LogEntry) -> None:
    """Record a verdict in place of any earlier one on that memory at such a moment."""
    with usage.connect(repo, timeout=10) as db:
        same = "id = ? AND trigger = ? AND matched = ?"
        values = [verdict.id, verdict.trigger, json.dumps(verdict.matched)]
        db.execute(f"DELETE FROM verdicts WHERE {same}", values)
        _insert(db, "verdicts", [verdict])


def _insert(db: sqlite3.Connection, table: str, entries: Sequence[LogEntry]) -> None:
    rows: list[Any] = [(*entry[:5], json.dumps(entry.matched), *entry[6:]) for entry in entries]
    db.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(LogEntry._fields))})", rows)


def _select(repo: Repo, source: str, *values: object) -> list[LogEntry]:
    with suppress(sqlite3.Error), usage.connect(repo) as db:
        rows = map(LogEntry._make, db.execute(f"SELECT * FROM {source}", values))
        return [row._replace(matched=json.loads(str(row.matched))) for row in rows]
    return []
