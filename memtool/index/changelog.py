"""Every change to every memory file, in a cache that follows HEAD.

Asking git for one file's log compares the whole folder at every commit. Here each commit is
compared once. The changes to one memory share a thread number, whatever its file was called.
"""

import re
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from typing import NamedTuple

from memtool.errors import MemtoolError
from memtool.format import layout, refs, unchecked
from memtool.format.unchecked import RawFile
from memtool.git import log
from memtool.git.repo import Change, Entry, Repo
from memtool.progress import Progress
from memtool.store import validation
from memtool.text import fold

FILE = "index/history-2.db"  # renumber it when the tables or the pairing change
_CHUNK = 1000  # commits that are read at a time
_LINKS = ("supersedes", "superseded_by", "copy_of")
# All of an id but its first four digits, which any link to it must have.
_END_OF_ID = r"(?<=[0-9a-f]{4})[0-9a-f]{4}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_TABLES = """
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS head (hash TEXT);
CREATE TABLE IF NOT EXISTS changes (
    number INTEGER PRIMARY KEY, thread INT, hash TEXT, id TEXT, path TEXT, blob TEXT,
    old_id TEXT, old_path TEXT, old_blob TEXT, name TEXT, mentions TEXT);
CREATE INDEX IF NOT EXISTS by_thread ON changes (thread);
CREATE INDEX IF NOT EXISTS by_id ON changes (id);
CREATE INDEX IF NOT EXISTS by_old_id ON changes (old_id);
"""


class Revision(NamedTuple):
    """What one commit did to one memory. A deletion has no `blob`, and an addition no `old_*`."""

    number: int
    thread: int
    hash: str
    id: str
    path: str
    blob: str | None
    old_id: str | None
    old_path: str | None
    old_blob: str | None


class _Version(NamedTuple):
    """A memory's file on one side of a commit."""

    file: RawFile
    blob: str


class Changelog:
    def __init__(self, repo: Repo, db: sqlite3.Connection) -> None:
        self.repo = repo
        self._db = db

    def changes(self, thread: int) -> list[Revision]:
        """Return the changes to one memory, oldest first."""
        sql = f"SELECT {', '.join(Revision._fields)} FROM changes WHERE thread = ? ORDER BY number"
        return [Revision(*row) for row in self._db.execute(sql, [thread])]

    def named(self, ref: refs.Ref) -> list[refs.Target]:
        """Return every id and path that a memory has had and that this REF might mean."""
        sql = (
            "SELECT DISTINCT id, path FROM changes WHERE name = ? OR path = ? OR id BETWEEN ? AND ?"
        )
        name = ref.name.rpartition("/")[2]
        rows = self._db.execute(sql, [name, ref.path_in(self.repo.root), ref.prefix, ref.last_id])
        return [refs.Target(memory_id, path, layout.filed_under(path)) for memory_id, path in rows]

    def with_id(self, memory_id: str) -> list[int]:
        """Return the threads that have had this id, the latest first."""
        return self._threads("id = ?", memory_id)

    def all_threads(self) -> list[int]:
        return self._threads("1")

    def mentioning(self, memory_id: str, name: str) -> list[int]:
        """Return the threads that may ever have linked to the memory with this id and name."""
        return self._threads("instr(mentions, ?) OR instr(mentions, ?)", memory_id[:4], fold(name))

    def follow(self, progress: Progress) -> None:
        """Catch up with HEAD: drop the commits that it no longer has, and read the new ones."""
        head = self.repo.head()
        if not head or self._head() == head:
            return
        self._db.execute("BEGIN IMMEDIATE")
        known = self._head()  # read again, as another process may have been at it
        if known and self.repo.find_commit(known):
            span = f"{known}...{head}"
        else:
            self._db.execute("DELETE FROM changes")
            span = head
        # Git marks a commit that only the old HEAD has with <, and a new one with >.
        marked = self.repo.text("rev-list", "--reverse", "--date-order", "--left-right", span, "--")
        gone = re.findall(r"<(\w+)", marked)
        if gone:
            self._db.execute("CREATE INDEX IF NOT EXISTS by_hash ON changes (hash)")
            self._db.executemany("DELETE FROM changes WHERE hash = ?", [(one,) for one in gone])
        new = re.findall(r">(\w+)", marked)
        for start in range(0, len(new), _CHUNK):
            progress("Reading history", start, len(new))
            self._read(new[start : start + _CHUNK])
        progress("Reading history", len(new), len(new))
        self._db.execute("DELETE FROM head")
        self._db.execute("INSERT INTO head VALUES (?)", [head])
        self._db.execute("COMMIT")

    def _read(self, commits: list[str]) -> None:
        """Record the changes of these commits. A merge counts only for files that it resolved."""
        changes_by_commit = {}
        entries: list[Entry] = []
        for commit, all_changes in log.changes(self.repo, commits, "-c").items():
            changes = [change for change in all_changes if _changes_a_memory(change)]
            changes_by_commit[commit] = changes
            for change in changes:
                entries.extend(entry for entry in change if entry)
        blobs = validation.read_blobs(self.repo, entries)
        for commit, changes in changes_by_commit.items():
            self._record(commit, changes, blobs)

    def _record(
        self, commit: str, changes: list[Change], blobs: Mapping[str, bytes | MemtoolError]
    ) -> None:
        before = {}
        after = {}
        for old, new in changes:
            if old:
                before[old.path] = _Version(RawFile(old.path, blobs[old.blob]), old.blob)
            if new:
                after[new.path] = _Version(RawFile(new.path, blobs[new.blob]), new.blob)
        old_path_of = unchecked.pair(
            [version.file for version in before.values()],
            [version.file for version in after.values()],
        )
        for path in sorted(before.keys() - old_path_of.values()):  # deleted
            self._add(commit, before[path].file, None, before[path])
        for path, version in after.items():
            earlier = before[old_path_of[path]] if path in old_path_of else None
            self._add(commit, version.file, version.blob, earlier)

    def _add(self, commit: str, file: RawFile, blob: str | None, earlier: _Version | None) -> None:
        """Insert one change. For a deletion, `file` is the one deleted and `blob` is None."""
        (number,) = self._db.execute("SELECT ifnull(max(number), 0) + 1 FROM changes").fetchone()
        thread = self._thread_to_continue(file, earlier) or number
        revision = Revision(number, thread, commit, file.id, file.path, blob, None, None, None)
        if earlier:
            revision = revision._replace(
                old_id=earlier.file.id, old_path=earlier.file.path, old_blob=earlier.blob
            )
        mentions = []
        for field in _LINKS:
            for link in file.links(field):
                mentions.append(re.sub(_END_OF_ID, "", fold(link)))
        self._db.execute(
            "INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [*revision, fold(file.name), " ".join(mentions)],
        )

    def _thread_to_continue(self, file: RawFile, earlier: _Version | None) -> int | None:
        memory_id = earlier.file.id if earlier else file.id
        sql = "SELECT thread, id FROM changes WHERE id = ?1 OR old_id = ?1 ORDER BY number DESC"
        last = self._db.execute(sql, [memory_id]).fetchone()
        if last is None:
            return None
        thread, last_id = last
        # A new file under a name that another was renamed from is a different memory.
        if earlier is None and last_id != file.id:
            return None
        return int(thread)

    def _head(self) -> str | None:
        """Return the commit that the changelog is at."""
        rows = self._db.execute("SELECT hash FROM head").fetchall()
        if not rows:
            return None
        return str(rows[0][0])

    def _threads(self, condition: str, *values: str) -> list[int]:
        sql = f"SELECT thread FROM changes WHERE {condition} ORDER BY number DESC"
        return list(dict.fromkeys(thread for (thread,) in self._db.execute(sql, values)))


@contextmanager
def opened(repo: Repo, progress: Progress) -> Iterator[Changelog]:
    """Open the changelog at HEAD. A damaged one is rebuilt, in memory if the disk is read-only."""
    with closing(_open_or_rebuild(repo, progress)) as db:
        yield Changelog(repo, db)


def catch_up(repo: Repo, progress: Progress) -> None:
    """Read the new commits now, so that `history` will not have to."""
    with opened(repo, progress):
        pass


def keep_up(repo: Repo, progress: Progress) -> None:
    """Catch up after about one write in sixteen, chosen by the last digit of the commit's hash."""
    if not (repo.state / FILE).exists() or str(repo.head()).endswith("0"):
        catch_up(repo, progress)


def _open_or_rebuild(repo: Repo, progress: Progress) -> sqlite3.Connection:
    file = repo.state / FILE
    with suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
    for _ in range(2):  # the second attempt starts from nothing
        try:
            return _open_at_head(repo, str(file), progress)
        except sqlite3.DatabaseError:
            with suppress(OSError):
                file.unlink()
    return _open_at_head(repo, ":memory:", progress)


def _open_at_head(repo: Repo, place: str, progress: Progress) -> sqlite3.Connection:
    db = sqlite3.connect(place, timeout=600, isolation_level=None)
    try:
        db.executescript(_TABLES)
        if db.execute("PRAGMA quick_check(1)").fetchall() != [("ok",)]:
            raise sqlite3.DatabaseError("damaged")
        Changelog(repo, db).follow(progress)
    except BaseException:
        db.close()
        raise
    return db


def _changes_a_memory(change: Change) -> bool:
    old, new = change
    if old and new and old.blob == new.blob:  # only the file's mode changed
        return False
    return any(layout.is_memory(entry.path) for entry in change if entry)
