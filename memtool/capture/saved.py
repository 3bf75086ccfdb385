"""The conversations that the clients on this machine have saved, and where each was held."""

import os
from collections.abc import Iterator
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
    path: Path  # for `transcript.opened`; it may name a conversation in a database
    folder: Path | None  # the working folder at its start, if the transcript names one
    modified: float


def conversations() -> Iterator[Saved]:
    old_copies.delete()
    for client in known.each():
        yield from _in_files(client)
        yield from _in_database(client)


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
            yield Saved(file.resolve(), _first_folder(file), file.stat().st_mtime)


def _in_database(client: Client) -> Iterator[Saved]:
    database = client.database()
    if not database:
        return
    try:
        sessions = database.sessions()
    except MemtoolError:  # the other clients' conversations can still be read
        return
    for session, (folder, modified) in sessions.items():
        yield Saved(Path(database.path_of(session)), Path(os.path.realpath(folder)), modified)


def _first_folder(file: Path) -> Path | None:
    records = Records(str(file))
    with suppress(OSError, ValueError), file.open("rb") as stream:
        for _ in range(_FIRST_LINES):
            records.feed(stream.readline(MAX_LINE), 0, 0)
            if records.places:
                return Path(os.path.realpath(records.places[0].cwd))
    return None
