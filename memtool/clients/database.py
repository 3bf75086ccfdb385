"""Reading the conversations that a client keeps in SQLite, in place and read-only.

Such a conversation has no file, so it goes by the path `DATABASE#SESSION`.
"""

import os
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from memtool import files
from memtool.clients.records import Record
from memtool.errors import MemtoolError

_BUSY_SECONDS = 1  # the hook cannot wait longer


class Session(NamedTuple):
    folder: str
    modified: float
    repository_id: str  # the client's own name for the repository, or empty


class Database:
    """A client's module subclasses this with the queries. Each may raise `MemtoolError`."""

    fix = ""  # what the user can do if it cannot be read

    def __init__(self, file: Path) -> None:
        self.file = Path(os.path.realpath(file))

    def sessions(self) -> dict[str, Session]:
        """Return each conversation by its id."""
        raise NotImplementedError

    def records(self, session: str) -> Iterator[Record]:
        """Yield a conversation for `Client.read_record`. Later calls must only add records."""
        raise NotImplementedError

    def latest_records(self, session: str, after: str) -> list[Record]:
        """Return its last few records, oldest first, of those whose `id` sorts after this one."""
        raise NotImplementedError

    def path_of(self, session: str) -> str:
        return f"{self.file}#{session}"

    def session_in(self, path: str) -> str:
        """Return the conversation that a path names, or nothing if it is not in this database."""
        if not path.startswith(self.path_of("")):
            return ""
        return path.removeprefix(self.path_of(""))

    def query(self, sql: str, **values: str) -> Iterator[Any]:
        """Yield the rows of a query. There are none if the client has not made its database."""
        import sqlite3  # most hooks can do without it

        if not self.file.is_file():
            return
        uri = files.sqlite_uri(self.file, "mode=ro")
        try:
            with closing(sqlite3.connect(uri, timeout=_BUSY_SECONDS, uri=True)) as connection:
                yield from connection.execute(sql, values)
        except sqlite3.Error as error:
            raise self.unreadable(error) from None

    def unreadable(self, error: Exception) -> MemtoolError:
        return MemtoolError(f"cannot read the conversation: {error}", self.fix, str(self.file))
