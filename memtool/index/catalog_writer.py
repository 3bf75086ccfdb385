"""Creating a catalog and changing it. `catalog.py` explains it and reads it."""

import json
import math
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path

from memtool import dates
from memtool.format.memory import Memory
from memtool.git.repo import Entry
from memtool.index import catalog
from memtool.index.catalog import LIMITED, Meta
from memtool.index.conditions import OPPOSES, REPLACES, text_digest
from memtool.symbols import mentions
from memtool.text import fold

# `current` marks the rows that HEAD has, and `data` is the whole memory as JSON. The other columns
# serve the conditions in `conditions.py`.
_TABLES = f"""
CREATE TABLE meta (value TEXT);
CREATE TABLE memories (
    row INTEGER PRIMARY KEY, current INT, path TEXT, blob TEXT, checksum INT, id TEXT, name TEXT,
    active INT, project TEXT, user TEXT, only_session TEXT, expires REAL, updated REAL,
    status TEXT, type TEXT, importance TEXT, pinned INT, has_paths INT, watched INT,
    linked INT, replaces TEXT, digest INT, tags TEXT, names TEXT, folded TEXT, data TEXT);
CREATE INDEX by_age ON memories
    (current, updated, row, active, project, user, only_session, expires, type, importance);
CREATE INDEX by_path ON memories (path);
CREATE INDEX by_id ON memories (id, status);
CREATE INDEX by_name ON memories (name);
CREATE INDEX by_digest ON memories (digest);
CREATE INDEX by_pinned ON memories (row) WHERE pinned;
CREATE INDEX by_watched ON memories (row) WHERE watched;
CREATE INDEX by_names ON memories (row) WHERE names != '';
CREATE INDEX by_links ON memories (row, linked, replaces) WHERE linked;
CREATE INDEX by_limits ON memories (expires, only_session) WHERE {LIMITED};
CREATE TABLE segments (first INTEGER PRIMARY KEY, folder TEXT, passages BLOB);
"""

Columns = dict[str, object]  # one row of the table `memories`


def create(folder: Path) -> None:
    """Make a new folder with an empty catalog."""
    folder.mkdir(parents=True)
    with closing(catalog.connect(folder, "mode=rwc")) as db:
        db.execute("PRAGMA journal_mode = WAL")
        db.executescript(_TABLES)
        db.execute("INSERT INTO meta VALUES (?)", [json.dumps(Meta()._asdict())])


class Update:
    """One change to a catalog. Readers see nothing of it until `commit`."""

    def __init__(self, folder: Path) -> None:
        self._db = catalog.connect(folder)
        self._db.execute("BEGIN IMMEDIATE")
        self.meta = catalog.read_meta(self._db)

    def close(self) -> None:
        self._db.close()

    def row_of(self, entry: Entry) -> int | None:
        """Return the row of this version of a file, if it is indexed already."""
        sql = "SELECT row FROM memories WHERE path = ? AND blob = ?"
        found = self._db.execute(sql, [entry.path, entry.blob]).fetchall()
        if not found:
            return None
        return int(found[0][0])

    def insert(self, row: int, columns: Columns) -> None:
        """Add a version of a memory. It is not one of HEAD's until `make_current`."""
        columns = columns | {"row": row, "current": False}
        names = ", ".join(columns)
        placeholders = ", ".join("?" * len(columns))
        sql = f"INSERT INTO memories ({names}) VALUES ({placeholders})"
        self._db.execute(sql, list(columns.values()))

    def from_passage(self, first: int) -> Iterator[tuple[int, Memory]]:
        return catalog.from_passage(self._db, first)

    def segments(self) -> dict[int, str]:
        """Return each segment's folder, by its first passage, the latest first."""
        return dict(self._db.execute("SELECT first, folder FROM segments ORDER BY first DESC"))

    def replace_segments(self, first: int, folder: str, facts: bytes) -> None:
        """Put one segment in place of all those from this passage on."""
        self._db.execute("DELETE FROM segments WHERE first >= ?", [first])
        self._db.execute("INSERT INTO segments VALUES (?, ?, ?)", [first, folder, facts])

    def make_current(self, paths: Iterable[str], rows: Iterable[int]) -> int:
        """Put these rows in place of what HEAD had at these paths. Return how many they replace."""
        retire = "UPDATE memories SET current = 0 WHERE path = ? AND +current"
        replaced = self._db.executemany(retire, [(path,) for path in paths]).rowcount
        promote = "UPDATE memories SET current = 1 WHERE row = ?"
        self._db.executemany(promote, [(row,) for row in rows])
        return max(replaced, 0)

    def projects(self) -> list[str]:
        """Return the projects that have a memory at HEAD."""
        sql = "SELECT DISTINCT project FROM memories WHERE current = 1 AND project != ''"
        return [name for (name,) in self._db.execute(sql)]

    def commit(self, meta: Meta) -> None:
        self._db.execute("UPDATE meta SET value = ?", [json.dumps(meta._asdict())])
        self._db.execute("COMMIT")


def columns_of(memory: Memory, blob: str, data: bytes) -> Columns:
    """Return what the catalog holds of one version of a memory."""
    expires = math.inf
    if memory.expires:
        expires = dates.timestamp(memory.expires, end_of_day=True)
    return {
        "path": memory.path,
        "blob": blob,
        "checksum": catalog.checksum(data),
        "id": memory.id,
        "name": fold(memory.name),
        "active": memory.active,
        "project": memory.project or "",
        "user": (memory.user or "").casefold(),
        "only_session": memory.session if memory.session_only else "",
        "expires": expires,
        "updated": dates.timestamp(memory.updated),
        "status": memory.status,
        "type": memory.type,
        "importance": memory.importance,
        "pinned": memory.pinned,
        "has_paths": bool(memory.paths),
        "watched": bool(memory.paths or memory.commands or memory.forbid),
        "linked": _link_kind(memory),
        "replaces": "".join(f"\n{fold(link)}" for link in memory.supersedes),
        "digest": text_digest(memory.text),
        "tags": "\n".join(["", *map(fold, memory.tags), ""]),
        "names": _mentioned_names(memory),
        "folded": fold("\n".join([memory.full_text, *memory.tags, *memory.cues])),
        "data": _encode(memory),
    }


def current_rows(folder: Path) -> dict[tuple[str, str], tuple[Memory, Columns]]:
    """Return HEAD's memories in another catalog, by path and blob. A damaged one gives fewer."""
    found = {}
    with suppress(sqlite3.Error, ValueError, TypeError), closing(catalog.connect(folder)) as db:
        db.row_factory = sqlite3.Row
        for row in db.execute("SELECT * FROM memories WHERE +current"):
            found[row["path"], row["blob"]] = (catalog.decode(row["data"]), dict(row))
    return found


def _mentioned_names(memory: Memory) -> str:
    """Return the identifiers and the file names in its text. Only the latter have a dot."""
    found = mentions.in_text(memory.full_text)
    return " ".join(found.identifiers + found.files)


def _link_kind(memory: Memory) -> int:
    if memory.copy_of or memory.conflicts_with:
        return OPPOSES
    if memory.supersedes:
        return REPLACES
    return 0


def _encode(memory: Memory) -> str:
    """Return the memory as JSON, without its empty optional fields."""
    stated = {}
    for name, value in memory._asdict().items():
        if value or name not in Memory._field_defaults:
            stated[name] = value
    return json.dumps(stated, ensure_ascii=False)
