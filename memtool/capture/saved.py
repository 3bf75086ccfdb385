"""The conversations that the clients on this machine have saved, and where each was held."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from memtool.capture.formats.records import Records
from memtool.capture.transcript import MAX_LINE
from memtool.clients import known
from memtool.clients.client import Client
from memtool.errors import MemtoolError
from memtool.forget import old_copies

_FIRST_LINES = 50  # one of which names the working folder


class Saved(NamedTuple):
    """A conversation, with what its client recorded at its start."""

    client: Client
    path: Path  # for `transcript.opened`; it may name a conversation in a database
    modified: float
    folder: Path | None = None
    branch: str = ""
    remote: str = ""
    commit: str = ""
    repository_id: str = ""


def conversations(notify: Callable[[str], None]) -> Iterator[Saved]:
    """Yield every client's conversations. `notify` is told of a database that cannot be read."""
    old_copies.delete()
    for client in known.each():
        yield from _in_files(client)
        try:
            yield from _in_database(client)
        except MemtoolError as error:  # the other clients' conversations can still be read
            notify(f"skipped {client.title}'s conversations: {error}")


def find(path: Path) -> Saved:
    """Return what is recorded about the conversation at this path."""
    for client in known.each():
        database = client.database()
        if database and database.session_in(str(path)):
            for conversation in _in_database(client):
                if conversation.path == path:
                    return conversation
    return _in_file(Client(), path)


def is_filed_under(path: Path, folder: Path) -> bool:
    """Return whether a client keeps this transcript with those that were held in the folder.

    Two projects may share that place, so ask only about a transcript that names no folder.
    """
    for client in known.each():
        place = client.project_folder(folder)
        if place and place.resolve() == path.parent:
            return True
    return False


def _in_files(client: Client) -> Iterator[Saved]:
    if not client.transcripts:
        return
    for file in client.user_folder().glob(client.transcripts):
        if file.is_file():
            yield _in_file(client, file)


def _in_file(client: Client, file: Path) -> Saved:
    records = Records(str(file))
    modified = 0.0
    folder = None
    with suppress(OSError, ValueError), file.open("rb") as stream:
        modified = file.stat().st_mtime
        for _ in range(_FIRST_LINES):
            records.feed(stream.readline(MAX_LINE), 0, 0)
            if records.places:
                folder = Path(os.path.realpath(records.places[0].cwd))
                break
    branch = records.branch or ""
    return Saved(client, file.resolve(), modified, folder, branch, records.remote, records.commit)


def _in_database(client: Client) -> Iterator[Saved]:
    database = client.database()
    if not database:
        return
    for name, session in database.sessions().items():
        path = Path(database.path_of(name))
        folder = Path(os.path.realpath(session.folder))
        yield Saved(client, path, session.modified, folder, repository_id=session.repository_id)
