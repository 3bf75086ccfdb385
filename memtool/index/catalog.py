"""The catalog: every indexed version of every memory, and the commit that the index is at.

Passages are numbered once and for ever. A memory's row is its first passage's number, which is
also the place of that passage in the keyword segments and in the vector file. So those only
grow, and one SQLite transaction switches the whole index from one commit to the next.
"""

import json
import math
import re
import sqlite3
import time
import zlib
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, NamedTuple

from memtool import caches, dates, files
from memtool.errors import MemtoolError
from memtool.format.memory import Memory
from memtool.format.refs import Target
from memtool.git.repo import Entry, Repo
from memtool.index.scope import Scope
from memtool.store.checkouts import Identities
from memtool.text import fold

_LIMITED = "(expires < 1e300 OR only_session != '')"
_TABLES = f"""
CREATE TABLE meta (value TEXT);
CREATE TABLE memories (
    row INTEGER PRIMARY KEY, current INT, path TEXT, blob TEXT, checksum INT, id TEXT, name TEXT,
    active INT, project TEXT, user TEXT, only_session TEXT, expires REAL, updated REAL,
    status TEXT, type TEXT, importance TEXT, pinned INT, has_paths INT, watched INT,
    linked INT, digest INT, tags TEXT, folded TEXT, data TEXT);
CREATE INDEX by_age ON memories
    (current, updated, row, active, project, user, only_session, expires, type, importance);
CREATE INDEX by_path ON memories (path);
CREATE INDEX by_id ON memories (id, status);
CREATE INDEX by_name ON memories (name);
CREATE INDEX by_digest ON memories (digest);
CREATE INDEX by_pinned ON memories (row) WHERE pinned;
CREATE INDEX by_watched ON memories (row) WHERE watched;
CREATE INDEX by_links ON memories (row) WHERE linked;
CREATE INDEX by_limits ON memories (expires, only_session) WHERE {_LIMITED};
CREATE TABLE segments (first INTEGER PRIMARY KEY, folder TEXT, passages BLOB);
"""


_ORDERS = {
    "": "",
    "newest": "ORDER BY updated DESC, row DESC",
    "oldest": "ORDER BY updated",
    "path": "ORDER BY path",
}
_COPIED = ("path", "id", "active", "status", "type", "importance", "pinned")
_FILE = "catalog.db"
_FIELDS = dict.fromkeys(Memory._fields) | Memory._field_defaults  # in their order
_JSON = json.JSONDecoder()
_LISTED = "(SELECT value FROM json_each(?))"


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


def _connect(folder: Path, access: str = "mode=rw") -> sqlite3.Connection:
    uri = files.sqlite_uri(folder / _FILE, access)
    db = sqlite3.connect(uri, uri=True, timeout=30, isolation_level=None, check_same_thread=False)
    try:
        db.execute("PRAGMA synchronous = OFF")
    except sqlite3.Error:
        db.close()
        raise
    db.create_function("has_phrase", 2, _has_phrase)
    return db


def is_disk_fault(error: BaseException) -> bool:
    """Whether the disk is full, read-only or failing, which no rebuild would cure."""
    name = getattr(error, "sqlite_errorname", "")
    return name.startswith(("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_READONLY", "SQLITE_CANTOPEN"))


def _read_meta(db: sqlite3.Connection) -> Meta:
    return Meta(**json.loads(db.execute("SELECT value FROM meta").fetchone()[0]))


def _checksum(data: bytes) -> int:
    return zlib.crc32(data.replace(b"\r\n", b"\n"))


def _digest(text: str) -> int:
    """Equal for texts that differ only in white space."""
    return zlib.crc32(" ".join(text.split()).encode(errors="replace"))


def _decode(data: str, **overrides: Any) -> Memory:
    return Memory._make({**_FIELDS, **_JSON.raw_decode(data)[0], **overrides}.values())


class Snapshot:
    """One store at one commit. It stays the same while others update the index."""

    def __init__(self, repo: Repo, store: str, folder: Path, importance_default: str) -> None:
        self.repo, self.store, self.folder = repo, store, folder
        self._importance_default = importance_default
        with ExitStack() as stack:
            try:
                opened = caches.connection(folder / _FILE, lambda: _connect(folder))
                self._db = stack.enter_context(opened)
            except sqlite3.OperationalError as error:
                if not is_disk_fault(error):
                    raise
                # Even reading needs room for a lock file.
                self._db = stack.enter_context(closing(_connect(folder, "immutable=1")))
            self._db.execute("BEGIN")
            self.meta = _read_meta(self._db)
            self.close = stack.pop_all().close
        self._present: tuple[str, tuple[object, ...]] = ("current = 1", ())

    def shift(self, without: Iterable[str], rows: Iterable[int] = ()) -> None:
        """View another commit: leave these paths out, and take these other rows in."""
        condition = f"(current = 1 AND path NOT IN {_LISTED} OR row IN {_LISTED})"
        self._present = (condition, (json.dumps(list(without)), json.dumps(list(rows))))

    @property
    def projects(self) -> dict[str, Identities]:
        return self.meta.projects

    @property
    def problems(self) -> list[MemtoolError]:
        """Why each skipped file was skipped."""
        return [MemtoolError(**problem) for problem in self.meta.problems.values()]

    def select(self, scope: Scope, order: str = "", limit: int | None = None) -> list[Memory]:
        """`order` is `newest`, `oldest` or `path`."""
        rest = f"{_ORDERS[order]} LIMIT {min(limit or -1, 2**62):d}"
        return [self._memory(*row) for row in self._query("data, importance", scope, rest)]

    def columns(self, scope: Scope, *names: str) -> list[Any]:
        """Some columns of each memory, in order of path. It is much quicker than `select`."""
        return self._query(", ".join(names), scope, _ORDERS["path"]).fetchall()

    def count(self, scope: Scope) -> int:
        return int(self._query("count(*)", scope).fetchone()[0])

    def rows(self, scope: Scope) -> str:
        """The row numbers, joined by commas, which NumPy reads fastest."""
        return self._query("group_concat(row)", scope).fetchone()[0] or ""

    def version(self, scope: Scope) -> Hashable:
        """Stays the same for as long as the passages and the memories in this scope do."""
        sql = "SELECT count(*) FROM memories INDEXED BY by_limits WHERE " + _LIMITED
        now = scope.now or time.time()
        (expired,) = self._db.execute(f"{sql} AND expires <= ?", [now]).fetchone()
        (own,) = self._db.execute(f"{sql} AND only_session = ?", [scope.session]).fetchone()
        scope = scope if own else scope._replace(session=None)
        state = self.meta.head, self.meta.passages, self._present, self._importance_default
        return self.store, self.folder, *state, expired, repr(scope)

    def targets(self, scope: Scope) -> Iterator[Target]:
        """Each memory, as far as the resolver needs it. Nothing is read until it is asked for."""
        yield from (Target(*row) for row in self._query("id, path, project", scope).fetchall())

    def links(self, scope: Scope) -> Iterator[tuple[Target, list[str], list[str]]]:
        """Each memory that has links, with those that it replaces and those that it opposes."""
        fields = "json_extract(data, '$.supersedes', '$.copy_of', '$.conflicts_with')"
        found = self._query(f"id, path, project, {fields}", scope._replace(linked=True))
        for *place, values in found.fetchall():
            replaced, original, contradicted = json.loads(values)
            yield Target(*place), replaced or [], [*filter(None, [original]), *(contradicted or ())]

    def segments(self) -> list[tuple[int, Path]]:
        """Each keyword segment's first passage, and its folder."""
        rows = self._db.execute("SELECT first, folder FROM segments ORDER BY first")
        return [(first, self.folder / name) for first, name in rows]

    def passage_facts(self) -> list[bytes]:
        """For each segment, what `builder` packed about its passages."""
        return [row[0] for row in self._db.execute("SELECT passages FROM segments ORDER BY first")]

    def from_passage(self, first: int) -> Iterator[tuple[int, Memory]]:
        """Each indexed version with its row, starting at the one that has this passage."""
        return _from_passage(self._db, first)

    def check(self) -> None:
        (verdict,) = self._db.execute("PRAGMA quick_check(1)").fetchone()
        if verdict != "ok":
            raise Damaged(verdict)

    def at_rows(self, rows: Sequence[int]) -> dict[int, Memory]:
        sql = "SELECT row, data, importance FROM json_each(?) JOIN memories ON row = value"
        return {row[0]: self._memory(*row[1:]) for row in self._db.execute(sql, [json.dumps(rows)])}

    def has_path(self, path: str) -> bool:
        sql = "SELECT 1 FROM memories WHERE path = ? AND +current"
        return path in self.meta.problems or bool(self._db.execute(sql, [path]).fetchone())

    def is_edited(self, path: str) -> bool:
        """Whether the work tree's file differs from HEAD's."""
        data = files.read(self.repo.root / path)
        sql = "SELECT checksum FROM memories WHERE path = ? AND +current"
        return data is None or self._db.execute(sql, [path]).fetchone() != (_checksum(data),)

    def _query(self, columns: str, scope: Scope, rest: str = "") -> sqlite3.Cursor:
        present, values = self._present
        clauses = _clauses(scope, self._importance_default)
        if values and not scope.any_user:  # what is private now was never another user's
            private = "SELECT id FROM memories WHERE current = 1 AND user NOT IN ('', ?)"
            clauses.append((f"id NOT IN ({private})", (scope.user or "").casefold()))
        few = {"by_pinned": scope.pinned, "by_watched": scope.watched, "by_links": scope.linked}
        narrow = next((f"INDEXED BY {index}" for index in few if few[index]), "")
        if scope.ids is not None or scope.text is not None or scope.ref:
            present = present.replace("current", "+current")  # so that it uses their own index
        condition = " AND ".join([present, *(str(clause[0]) for clause in clauses)])
        sql = f"SELECT {columns} FROM memories {narrow} WHERE {condition} {rest}"
        return self._db.execute(sql, [*values, *(v for clause in clauses for v in clause[1:])])

    def _memory(self, data: str, importance: str) -> Memory:
        return _decode(data, importance=importance or self._importance_default, store=self.store)


def _has_phrase(folded: str, phrase: str) -> bool:
    """Whether the phrase occurs, and not as part of a longer Latin word."""
    before = r"(?<![a-z0-9])" if re.match(r"[a-z0-9]", phrase) else ""
    after = r"(?![a-z0-9])" if re.search(r"[a-z0-9]$", phrase) else ""
    return re.search(before + re.escape(phrase) + after, folded) is not None


def _clauses(scope: Scope, importance_default: str) -> list[tuple[object, ...]]:
    """The conditions for a scope, each followed by its parameters."""
    importances = [*scope.importances, *[""] * (importance_default in scope.importances)]
    says = "(instr(folded, ?) AND has_phrase(folded, ?))"
    conditions: list[tuple[object, ...]] = [
        (scope.live, "active = 1 AND expires > ?", scope.now or time.time()),
        (not scope.all_projects, f"project IN (''{', ?' * len(scope.projects)})", *scope.projects),
        (scope.own_project, "project = ?", scope.project or ""),
        (not scope.any_user, "user IN ('', ?)", (scope.user or "").casefold()),
        (not scope.any_session, "only_session IN ('', ?)", scope.session or ""),
        (scope.statuses, f"status IN {_LISTED}", json.dumps(scope.statuses)),
        (scope.types, f"type IN {_LISTED}", json.dumps(scope.types)),
        (importances, f"importance IN {_LISTED}", json.dumps(importances)),
        (scope.ids is not None, f"id IN {_LISTED}", json.dumps(scope.ids)),
        (scope.text is not None, "digest = ?", _digest(scope.text or "")),
        (scope.ref, "(name = ? OR path = ? OR id BETWEEN ? AND ?)", *(scope.ref or ())),
        (scope.since, "updated >= ?", scope.since),
        (scope.until, "updated < ?", scope.until),
        (scope.pinned, "pinned"),
        (scope.with_paths, "has_paths"),
        (scope.watched, "watched"),
        (scope.linked, "linked"),
        (scope.opposed, "linked = 2"),
        (scope.active, "active"),
        (scope.misfiled, "status IN ('superseded', 'archived') AND path GLOB '*/active/*.md'"),
        *((True, "instr(tags, ?)", f"\n{fold(tag)}\n") for tag in scope.tags),
        *((True, says, fold(text), fold(text)) for text in scope.phrases),
        *((True, f"NOT {says}", fold(text), fold(text)) for text in scope.excluded),
    ]
    return [condition[1:] for condition in conditions if condition[0]]


def _from_passage(db: sqlite3.Connection, first: int) -> Iterator[tuple[int, Memory]]:
    start = "SELECT max(row) FROM memories WHERE row <= ?"
    rows = db.execute(
        f"SELECT row, data FROM memories WHERE row >= ({start}) ORDER BY row", [first]
    )
    return ((row, _decode(data)) for row, data in rows.fetchall())


def create(folder: Path) -> None:
    folder.mkdir(parents=True)
    with closing(_connect(folder, "mode=rwc")) as db:
        db.execute("PRAGMA journal_mode = WAL")
        db.executescript(_TABLES)
        db.execute("INSERT INTO meta VALUES (?)", [json.dumps(Meta()._asdict())])


class Update:
    """One change to a catalog. Readers see nothing of it until `commit`."""

    def __init__(self, folder: Path) -> None:
        self._db = _connect(folder)
        self._db.execute("BEGIN IMMEDIATE")
        self.meta = _read_meta(self._db)
        self.close = self._db.close

    def row_of(self, entry: Entry) -> int | None:
        """The row of a version that is indexed already."""
        sql = "SELECT row FROM memories WHERE path = ? AND blob = ?"
        return next((row for (row,) in self._db.execute(sql, entry[:2]).fetchall()), None)

    def insert(self, row: int, memory: Memory, blob: str, data: bytes) -> None:
        stated = {k: v for k, v in memory._asdict().items() if v or k not in Memory._field_defaults}
        ends = dates.timestamp(memory.expires, end_of_day=True) if memory.expires else math.inf
        columns = {
            **{name: getattr(memory, name) for name in _COPIED},
            "row": row,
            "current": 0,
            "blob": blob,
            "checksum": _checksum(data),
            "name": fold(memory.name),
            "project": memory.project or "",
            "user": (memory.user or "").casefold(),
            "only_session": memory.session if memory.session_only else "",
            "expires": ends,
            "updated": dates.timestamp(memory.updated),
            "has_paths": bool(memory.paths),
            "watched": bool(memory.paths or memory.commands),
            "linked": 2 if memory.copy_of or memory.conflicts_with else bool(memory.supersedes),
            "digest": _digest(memory.text),
            "tags": "\n".join(["", *map(fold, memory.tags), ""]),
            "folded": fold("\n".join([memory.full_text, *memory.tags, *memory.cues])),
            "data": json.dumps(stated, ensure_ascii=False),
        }
        sql = (
            f"INSERT INTO memories ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
        )
        self._db.execute(sql, [*columns.values()])

    def from_passage(self, first: int) -> Iterator[tuple[int, Memory]]:
        return _from_passage(self._db, first)

    def segments(self) -> dict[int, str]:
        """Each segment's folder, by its first passage, the latest first."""
        return dict(self._db.execute("SELECT first, folder FROM segments ORDER BY first DESC"))

    def replace_segments(self, first: int, folder: str, facts: bytes) -> None:
        self._db.execute("DELETE FROM segments WHERE first >= ?", [first])
        self._db.execute("INSERT INTO segments VALUES (?, ?, ?)", [first, folder, facts])

    def make_current(self, paths: Iterable[str], rows: Iterable[int]) -> int:
        """Put these rows in place of what HEAD had at these paths. Gives how many they replace."""
        sql = "UPDATE memories SET current = 0 WHERE path = ? AND +current"
        replaced = self._db.executemany(sql, zip(paths)).rowcount
        self._db.executemany("UPDATE memories SET current = 1 WHERE row = ?", zip(rows))
        return max(replaced, 0)

    def projects(self) -> list[str]:
        sql = "SELECT DISTINCT project FROM memories WHERE current = 1 AND project != ''"
        return [name for (name,) in self._db.execute(sql)]

    def commit(self, meta: Meta) -> None:
        self._db.execute("UPDATE meta SET value = ?", [json.dumps(meta._asdict())])
        self._db.execute("COMMIT")
