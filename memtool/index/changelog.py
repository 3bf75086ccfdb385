"""Every change to every memory file, in a cache that follows HEAD.

Asking git for one file's log compares the whole folder at every commit. Here each commit is
compared once. The changes to one memory share a thread number, whatever its file was called.
"""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import NamedTuple

from memtool.format import layout, refs, unchecked
from memtool.format.unchecked import RawFile
from memtool.git import log
from memtool.git.repo import Change, Repo
from memtool.progress import Progress
from memtool.store import validation
from memtool.text import fold

FILE = "index/history-2.db"  # renumber it when the tables or the pairing change
_CHUNK = 1000
_LINKS = ("supersedes", "superseded_by", "copy_of")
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


class Changelog:
    def __init__(self, repo: Repo, db: sqlite3.Connection) -> None:
        self.repo, self._db = repo, db

    def changes(self, thread: int) -> list[Revision]:
        """The changes to one memory, oldest first."""
        sql = f"SELECT {', '.join(Revision._fields)} FROM changes WHERE thread = ? ORDER BY number"
        return [Revision(*row) for row in self._db.execute(sql, [thread])]

    def named(self, ref: refs.Ref) -> list[refs.Target]:
        """Every id and path that a memory has had and that this REF might mean."""
        sql = (
            "SELECT DISTINCT id, path FROM changes WHERE name = ? OR path = ? OR id BETWEEN ? AND ?"
        )
        name = ref.name.rpartition("/")[2]
        rows = self._db.execute(sql, [name, ref.path_in(self.repo.root), ref.prefix, ref.last_id])
        return [refs.Target(memory_id, path, layout.filed_under(path)) for memory_id, path in rows]

    def with_id(self, memory_id: str) -> list[int]:
        return self._threads("id = ?", memory_id)

    def all_threads(self) -> list[int]:
        return self._threads("1")

    def mentioning(self, memory_id: str, name: str) -> list[int]:
        """The threads whose header may ever have linked to the memory with this id and name."""
        return self._threads("instr(mentions, ?) OR instr(mentions, ?)", memory_id[:4], fold(name))

    def follow(self, progress: Progress) -> None:
        """Catch up with HEAD: drop the commits that it no longer has, and read the new ones."""
        head = self.repo.head()
        if not head or self._head() == head:
            return
        self._db.execute("BEGIN IMMEDIATE")
        known = self._head()
        if not known or not self.repo.text("cat-file", "-t", known, check=False):
            self._db.execute("DELETE FROM changes")
            known = None
        span = f"{known}...{head}" if known else head
        marked = self.repo.text("rev-list", "--reverse", "--date-order", "--left-right", span, "--")
        if gone := re.findall(r"<(\w+)", marked):
            self._db.execute("CREATE INDEX IF NOT EXISTS by_hash ON changes (hash)")
            self._db.executemany("DELETE FROM changes WHERE hash = ?", zip(gone))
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
        changed = {
            commit: list(filter(_changes_a_memory, changes))
            for commit, changes in log.changes(self.repo, commits, "-c").items()
        }
        entries = (e for changes in changed.values() for change in changes for e in change if e)
        data = validation.read_blobs(self.repo, entries)
        for commit, changes in changed.items():
            before, after = ({e.path: e for c in changes if (e := c[side])} for side in (0, 1))
            old, new = (
                {path: RawFile(path, data[entry.blob]) for path, entry in side.items()}
                for side in (before, after)
            )
            pairs = unchecked.pair(old.values(), new.values())
            for path in sorted(old.keys() - pairs.values()):
                self._add(commit, old[path], None, (old[path].id, path, before[path].blob))
            for path, file in new.items():
                source = pairs.get(path)
                origin = (old[source].id, source, before[source].blob) if source else (None,) * 3
                self._add(commit, file, after[path].blob, origin)

    def _add(
        self, commit: str, file: RawFile, blob: str | None, origin: tuple[str | None, ...]
    ) -> None:
        last = self._db.execute(
            "SELECT thread, id FROM changes WHERE id = ?1 OR old_id = ?1 ORDER BY number DESC",
            [origin[0] or file.id],
        ).fetchone()
        # A new file under a name that another was renamed from is a different memory.
        continues = last and (origin[0] or last[1] == file.id)
        (number,) = self._db.execute("SELECT ifnull(max(number), 0) + 1 FROM changes").fetchone()
        links = (link for field in _LINKS for link in file.links(field))
        mentions = [re.sub(_END_OF_ID, "", fold(link)) for link in links]
        row = (number, last[0] if continues else number, commit, file.id, file.path, blob, *origin)
        self._db.execute(
            "INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [*row, fold(file.name), " ".join(mentions)],
        )

    def _head(self) -> str | None:
        return next((row[0] for row in self._db.execute("SELECT hash FROM head").fetchall()), None)

    def _threads(self, condition: str, *values: str) -> list[int]:
        sql = f"SELECT thread FROM changes WHERE {condition} ORDER BY number DESC"
        return list(dict.fromkeys(row[0] for row in self._db.execute(sql, values)))


@contextmanager
def opened(repo: Repo, progress: Progress) -> Iterator[Changelog]:
    """Open the changelog at HEAD. A damaged one is rebuilt, in memory if the disk is read-only."""
    file = repo.state / FILE
    for place in (file, file, ":memory:"):
        with suppress(OSError):
            file.parent.mkdir(parents=True, exist_ok=True)
        try:
            db = _current(repo, str(place), progress)
        except sqlite3.DatabaseError:
            if place != file:
                raise
            with suppress(OSError):
                file.unlink()
        else:
            with closing(db):
                yield Changelog(repo, db)
            return


def catch_up(repo: Repo, progress: Progress) -> None:
    """Read the new commits now, so that `history` will not have to."""
    with opened(repo, progress):
        pass


def keep_up(repo: Repo, progress: Progress) -> None:
    """Catch up after about one write in sixteen, chosen by the last digit of the commit's hash."""
    if not (repo.state / FILE).exists() or str(repo.head()).endswith("0"):
        catch_up(repo, progress)


def _current(repo: Repo, place: str, progress: Progress) -> sqlite3.Connection:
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
