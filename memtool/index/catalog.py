"""The catalog: every indexed version of every memory, and the commit that the index is at.

Passages are numbered once and for ever. A memory's row is its first passage's number, which is
also the place of that passage in the keyword segments and in the vector file. So those only
grow, and one SQLite transaction switches the whole index from one commit to the next.
"""

import json
import sqlite3
import time
import zlib
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, NamedTuple

from memtool import caches, files
from memtool.errors import MemtoolError
from memtool.format.memory import Memory
from memtool.format.refs import MIN_PREFIX, Target
from memtool.git.repo import Repo
from memtool.index import conditions
from memtool.index.conditions import JSON_LIST, OPPOSES
from memtool.index.scope import Scope
from memtool.store.checkouts import Identities
from memtool.text import fold

# Each passage has these as C ints: its memory's row, its length in terms, whether it is Chinese,
# and whether it has cues.
FACTS_PER_PASSAGE = 4
# The memories that are limited to a time or to a conversation.
LIMITED = "(expires < 1e300 OR only_session != '')"

_FILE = "catalog.db"
_ORDERS = {
    "": "",
    "newest": "ORDER BY updated DESC, row DESC",
    "oldest": "ORDER BY updated",
    "path": "ORDER BY path",
}
_NO_LIMIT = -1
_MAX_LIMIT = 2**62  # SQLite refuses a number that does not fit in 64 bits
_DEFAULT_FIELDS = dict.fromkeys(Memory._fields) | Memory._field_defaults  # in `Memory`'s order


class Damaged(MemtoolError):
    """The index cannot be read. It is only a cache, so it is built again."""


class Meta(NamedTuple):
    """What the catalog records about the store as a whole."""

    head: str | None = None
    passages: int = 0
    spare: int = 0  # rows that HEAD does not have
    has_users: bool = False
    projects: dict[str, Any] = {}  # noqa: RUF012  # each project's evidence, by name
    problems: dict[str, Any] = {}  # noqa: RUF012  # why a file was skipped, by path
    owners: dict[str, str] = {}  # noqa: RUF012  # the user that a skipped file names, by path


class Snapshot:
    """One store at one commit. It stays the same while others update the index.

    In its SQL, a `+` before `current` keeps SQLite from choosing the index that starts with it.
    """

    def __init__(self, repo: Repo, store: str, folder: Path, importance_default: str) -> None:
        self.repo = repo
        self.store = store
        self.folder = folder
        self._importance_default = importance_default
        # The condition for the rows of this commit, and its parameters.
        self._in_commit: tuple[str, tuple[object, ...]] = ("current = 1", ())
        with ExitStack() as stack:
            try:
                opened = caches.connection(folder / _FILE, lambda: connect(folder))
                self._db = stack.enter_context(opened)
            except sqlite3.OperationalError as error:
                if not is_disk_fault(error):
                    raise
                # Even reading needs room for a lock file, unless the file is declared immutable.
                self._db = stack.enter_context(closing(connect(folder, "immutable=1")))
            self._db.execute("BEGIN")
            self.meta = read_meta(self._db)
            self._resources = stack.pop_all()

    def close(self) -> None:
        self._resources.close()

    def shift(self, without: Iterable[str], rows: Iterable[int] = ()) -> None:
        """View another commit: leave these paths out, and take these other rows in."""
        condition = f"(current = 1 AND path NOT IN {JSON_LIST} OR row IN {JSON_LIST})"
        self._in_commit = (condition, (json.dumps(list(without)), json.dumps(list(rows))))

    @property
    def projects(self) -> dict[str, Identities]:
        return self.meta.projects

    @property
    def problems(self) -> list[MemtoolError]:
        """Why each skipped file was skipped."""
        return [MemtoolError(**problem) for problem in self.meta.problems.values()]

    def select(self, scope: Scope, order: str = "", limit: int | None = None) -> list[Memory]:
        """Return the memories in scope. `order` is `newest`, `oldest` or `path`."""
        limit = min(limit or _NO_LIMIT, _MAX_LIMIT)
        rows = self._query("data, importance", scope, f"{_ORDERS[order]} LIMIT {limit:d}")
        return [self._memory(data, importance) for data, importance in rows]

    def columns(self, scope: Scope, *names: str) -> list[Any]:
        """Return some columns of each memory, by path. This is much quicker than `select`."""
        return self._query(", ".join(names), scope, _ORDERS["path"]).fetchall()

    def count(self, scope: Scope) -> int:
        return int(self._query("count(*)", scope).fetchone()[0])

    def rows(self, scope: Scope) -> str:
        """Return the row numbers, joined by commas, which NumPy reads fastest."""
        return self._query("group_concat(row)", scope).fetchone()[0] or ""

    def version(self, scope: Scope) -> Hashable:
        """Return a cache key that changes when the passages or the memories in scope do."""
        sql = f"SELECT count(*) FROM memories INDEXED BY by_limits WHERE {LIMITED}"
        now = scope.now or time.time()
        (expired,) = self._db.execute(f"{sql} AND expires <= ?", [now]).fetchone()
        (own,) = self._db.execute(f"{sql} AND only_session = ?", [scope.session]).fetchone()
        if own == 0:  # conversations that have no memories of their own can share one key
            scope = scope._replace(session=None)
        content = (self.folder, self.meta.head, self.meta.passages, self._in_commit)
        return self.store, content, self._importance_default, expired, repr(scope)

    def targets(self, scope: Scope) -> Iterator[Target]:
        """Yield each memory, as far as resolving a link needs it. The query runs on first use."""
        for memory_id, path, project in self._query("id, path, project", scope).fetchall():
            yield Target(memory_id, path, project)

    def links(self, scope: Scope) -> Iterator[tuple[Target, list[str], list[str]]]:
        """Yield each memory that has links, with those that it replaces and that it opposes."""
        fields = "json_extract(data, '$.supersedes', '$.copy_of', '$.conflicts_with')"
        rows = self._query(f"id, path, project, {fields}", scope._replace(linked=True))
        for memory_id, path, project, values in rows.fetchall():
            supersedes, copy_of, conflicts_with = json.loads(values)
            opposed = conflicts_with or []
            if copy_of:
                opposed.insert(0, copy_of)
            yield Target(memory_id, path, project), supersedes or [], opposed

    def may_have_rival(self, memories: Iterable[Memory]) -> bool:
        """Return False if no memory opposes another, and no active one names one of these."""
        names_one = ["0"]
        keys = []
        for memory in memories:
            names_one.append("instr(replaces, ?) OR instr(replaces, ?)")
            keys += [f"\n{memory.id[:MIN_PREFIX]}", fold(memory.name)]
        condition = f"linked = {OPPOSES} OR (({' OR '.join(names_one)}) AND active)"
        sql = f"SELECT 1 FROM memories INDEXED BY by_links WHERE linked AND ({condition})"
        in_commit, parameters = self._in_commit
        found = self._db.execute(f"{sql} AND {in_commit} LIMIT 1", [*keys, *parameters])
        return found.fetchone() is not None

    def segments(self) -> list[tuple[int, Path]]:
        """Return each keyword segment's first passage, and its folder."""
        rows = self._db.execute("SELECT first, folder FROM segments ORDER BY first")
        return [(first, self.folder / name) for first, name in rows]

    def passage_facts(self) -> list[bytes]:
        """Return, for each segment, the packed facts about its passages."""
        rows = self._db.execute("SELECT passages FROM segments ORDER BY first")
        return [facts for (facts,) in rows]

    def from_passage(self, first: int) -> Iterator[tuple[int, Memory]]:
        return from_passage(self._db, first)

    def check(self) -> None:
        """Raise `Damaged` if SQLite finds a fault in the catalog."""
        (verdict,) = self._db.execute("PRAGMA quick_check(1)").fetchone()
        if verdict != "ok":
            raise Damaged(verdict)

    def at_rows(self, rows: Sequence[int]) -> dict[int, Memory]:
        """Return the memory in each of these rows."""
        sql = "SELECT row, data, importance FROM json_each(?) JOIN memories ON row = value"
        found = self._db.execute(sql, [json.dumps(rows)])
        return {row: self._memory(data, importance) for row, data, importance in found}

    def has_path(self, path: str) -> bool:
        """Return whether HEAD has a memory's file at this path, valid or not."""
        if path in self.meta.problems:
            return True
        sql = "SELECT 1 FROM memories WHERE path = ? AND +current"
        return self._db.execute(sql, [path]).fetchone() is not None

    def is_edited(self, path: str) -> bool:
        """Return whether the work tree's file differs from HEAD's."""
        data = files.read(self.repo.root / path)
        if data is None:
            return True
        sql = "SELECT checksum FROM memories WHERE path = ? AND +current"
        return bool(self._db.execute(sql, [path]).fetchone() != (checksum(data),))

    def _query(self, columns: str, scope: Scope, order_and_limit: str = "") -> sqlite3.Cursor:
        in_commit, commit_parameters = self._in_commit
        if scope.ids is not None or scope.text is not None or scope.ref:
            in_commit = in_commit.replace("current", "+current")  # these have their own indexes
        where = conditions.Where()
        where.add(in_commit, *commit_parameters)
        conditions.add_scope(where, scope, self._importance_default)
        is_shifted = bool(commit_parameters)
        if is_shifted and not scope.any_user:
            # What is now another user's stays hidden in the past too.
            private = "SELECT id FROM memories WHERE current = 1 AND user NOT IN ('', ?)"
            where.add(f"id NOT IN ({private})", (scope.user or "").casefold())
        table = f"memories {conditions.index_hint(scope)}"
        sql = f"SELECT {columns} FROM {table} WHERE {where.sql()} {order_and_limit}"
        return self._db.execute(sql, where.parameters)

    def _memory(self, data: str, importance: str) -> Memory:
        return decode(data, importance=importance or self._importance_default, store=self.store)


def connect(folder: Path, access: str = "mode=rw") -> sqlite3.Connection:
    """Open the catalog in this folder. `access` is the query of SQLite's URI."""
    uri = files.sqlite_uri(folder / _FILE, access)
    db = sqlite3.connect(uri, uri=True, timeout=30, isolation_level=None, check_same_thread=False)
    try:
        db.execute("PRAGMA synchronous = OFF")  # a cache need not survive a power cut
    except sqlite3.Error:
        db.close()
        raise
    db.create_function("has_phrase", 2, conditions.has_phrase)
    return db


def is_disk_fault(error: BaseException) -> bool:
    """Return whether the disk is full, read-only or failing, which no rebuild would cure."""
    name = getattr(error, "sqlite_errorname", "")
    return name.startswith(("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_READONLY", "SQLITE_CANTOPEN"))


def read_meta(db: sqlite3.Connection) -> Meta:
    return Meta(**json.loads(db.execute("SELECT value FROM meta").fetchone()[0]))


def checksum(data: bytes) -> int:
    """Return a file's checksum, which is the same whichever line ends git checked it out with."""
    return zlib.crc32(data.replace(b"\r\n", b"\n"))


def from_passage(db: sqlite3.Connection, first: int) -> Iterator[tuple[int, Memory]]:
    """Yield each indexed version with its row, starting at the one that has this passage."""
    start = "SELECT max(row) FROM memories WHERE row <= ?"
    sql = f"SELECT row, data FROM memories WHERE row >= ({start}) ORDER BY row"
    for row, data in db.execute(sql, [first]).fetchall():
        yield row, decode(data)


def decode(data: str, **overrides: Any) -> Memory:
    """Return the memory that the column `data` holds."""
    fields = {**_DEFAULT_FIELDS, **json.loads(data), **overrides}
    return Memory._make(fields.values())  # quicker than passing them by name
