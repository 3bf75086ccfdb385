"""The catalog: every indexed version of every memory, and the commit that the index is at.

Passages are numbered once and for ever. A memory's row is its first passage's number, which is
also the place of that passage in the keyword segments and in the vector file. So those only
grow, and one SQLite transaction switches the whole index from one commit to the next.
"""

from __future__ import annotations

import json
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from memtool import files
from memtool.errors import MemtoolError
from memtool.retrieval.scope import Scope, has_phrase
from memtool.store.checkouts import Identities
from memtool.store.git import Repo
from memtool.store.memory import Memory
from memtool.store.refs import Target

TABLES = """
CREATE TABLE meta (value TEXT);
CREATE TABLE memories (
    row INTEGER PRIMARY KEY, current INT, path TEXT, blob TEXT, checksum INT, id TEXT, name TEXT,
    active INT, project TEXT, user TEXT, only_session TEXT, expires REAL, updated REAL,
    status TEXT, type TEXT, importance TEXT, pinned INT, has_paths INT, linked INT,
    digest INT, tags TEXT, folded TEXT, data TEXT);
CREATE INDEX visible ON memories (current, active, project, user, only_session, expires);
CREATE INDEX by_path ON memories (path);
CREATE INDEX by_id ON memories (id);
CREATE INDEX by_name ON memories (name);
CREATE INDEX by_digest ON memories (digest);
CREATE INDEX by_pinned ON memories (row) WHERE pinned;
CREATE INDEX by_paths ON memories (row) WHERE has_paths;
CREATE INDEX by_links ON memories (row) WHERE linked;
CREATE TABLE segments (first INTEGER PRIMARY KEY, folder TEXT, passages BLOB);
"""


class Damaged(MemtoolError):
    """The index cannot be read. It is only a cache, so it is built again."""


class Meta(NamedTuple):
    head: str | None = None
    passages: int = 0
    spare: int = 0  # rows that HEAD does not have
    has_users: bool = False
    projects: dict[str, Any] = {}  # noqa: RUF012
    problems: dict[str, Any] = {}  # noqa: RUF012
    owners: dict[str, str] = {}  # noqa: RUF012  # the user that a skipped file names, by path


def connect(folder: Path, access: str = "mode=rw") -> sqlite3.Connection:
    uri = files.sqlite_uri(folder / "catalog.db", access)
    db = sqlite3.connect(uri, uri=True, timeout=30, isolation_level=None)
    try:
        db.execute("PRAGMA synchronous = OFF")
    except sqlite3.Error:
        db.close()
        raise
    db.create_function("has_phrase", 2, has_phrase)
    return db


def is_disk_fault(error: BaseException) -> bool:
    """Whether the disk is full, read-only or failing, which no rebuild would cure."""
    name = getattr(error, "sqlite_errorname", "")
    return name.startswith(("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_READONLY", "SQLITE_CANTOPEN"))


def read_meta(db: sqlite3.Connection) -> Meta:
    return Meta(**json.loads(db.execute("SELECT value FROM meta").fetchone()[0]))


def checksum(data: bytes) -> int:
    return zlib.crc32(data.replace(b"\r\n", b"\n"))


def digest(text: str) -> int:
    """Equal for texts that differ only in white space."""
    return zlib.crc32(" ".join(text.split()).encode(errors="replace"))


def decode(data: str, **overrides: Any) -> Memory:
    return Memory(**{**json.loads(data), **overrides})


class Snapshot:
    """One store at one commit. It stays the same while others update the index."""

    def __init__(self, repo: Repo, store: str, folder: Path, importance_default: str) -> None:
        self.repo, self.store, self.folder = repo, store, folder
        self._importance_default = importance_default
        try:
            self.db = connect(folder)
        except sqlite3.OperationalError as error:
            if not is_disk_fault(error):
                raise
            self.db = connect(folder, "immutable=1")  # even reading needs room for a lock file
        try:
            self.db.execute("BEGIN")
            self.meta = read_meta(self.db)
        except BaseException:
            self.db.close()
            raise
        self._present: tuple[str, list[object]] = ("current = 1", [])

    def close(self) -> None:
        self.db.close()

    def shift(self, without: Iterable[str], rows: Iterable[int] = ()) -> None:
        """View another commit: leave these paths out, and take these other rows in."""
        listed = "(SELECT value FROM json_each(?))"
        condition = f"(current = 1 AND path NOT IN {listed} OR row IN {listed})"
        self._present = (condition, [json.dumps(list(without)), json.dumps(list(rows))])

    @property
    def projects(self) -> dict[str, Identities]:
        return self.meta.projects

    @property
    def problems(self) -> list[MemtoolError]:
        """Why each skipped file was skipped."""
        return [MemtoolError(**problem) for problem in self.meta.problems.values()]

    def query(self, columns: str, scope: Scope, also: str = "", *values: object) -> sqlite3.Cursor:
        """`also` is SQL that follows the scope's condition: `AND …`, `ORDER BY …`."""
        condition, parameters = scope.sql(self._importance_default)
        if self._present[1] and not scope.any_user:  # what is private now was never another's
            private = "SELECT id FROM memories WHERE current = 1 AND user NOT IN ('', ?)"
            condition += f" AND id NOT IN ({private})"
            parameters.append((scope.user or "").casefold())
        few = {"by_pinned": scope.pinned, "by_paths": scope.with_paths, "by_links": scope.linked}
        narrow = next(filter(few.get, few), None)
        source = f"memories INDEXED BY {narrow}" if narrow else "memories"
        # `+` keeps SQLite from walking the whole scope when `also` can pick rows out directly.
        present = self._present[0].replace("current", "+current") if values else self._present[0]
        sql = f"SELECT {columns} FROM {source} WHERE {present} AND {condition} {also}"
        return self.db.execute(sql, [*self._present[1], *parameters, *values])

    def select(self, scope: Scope, also: str = "", *values: object) -> list[Memory]:
        return [self._memory(*row) for row in self.query("data, importance", scope, also, *values)]

    def targets(self, scope: Scope) -> Iterator[Target]:
        """Each memory, as far as the resolver needs it. Nothing is read until it is asked for."""
        yield from (Target(*row) for row in self.query("id, path, project", scope))

    def at_rows(self, rows: Sequence[int]) -> dict[int, Memory]:
        sql = "SELECT row, data, importance FROM json_each(?) JOIN memories ON row = value"
        return {row[0]: self._memory(*row[1:]) for row in self.db.execute(sql, [json.dumps(rows)])}

    def has_path(self, path: str) -> bool:
        sql = "SELECT 1 FROM memories WHERE path = ? AND +current"
        return path in self.meta.problems or bool(self.db.execute(sql, [path]).fetchone())

    def is_edited(self, path: str) -> bool:
        """Whether the work tree's file differs from HEAD's."""
        data = files.read(self.repo.root / path)
        sql = "SELECT checksum FROM memories WHERE path = ? AND +current"
        return data is None or self.db.execute(sql, [path]).fetchone() != (checksum(data),)

    def _memory(self, data: str, importance: str) -> Memory:
        return decode(data, importance=importance or self._importance_default, store=self.store)
