"""Where each conversation is working now.

Every hook event names its folder, but a call to one of the MCP server's tools does not, and the
server stays in the folder where it was started. So the hook notes each move here, whether it runs
in the server or as a command beside it, and the tools look it up.
"""

import os
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from memtool import files, state
from memtool.git.repo import Repo
from memtool.store import checkouts, past_checkouts

_FORMAT = 1


class Position(NamedTuple):
    """`file` is the last one that was touched in a repository below `folder`, if that is plain."""

    folder: str
    file: str = ""
    first_folder: str = ""
    client: str = ""


def note(store: Repo, session: str | None, folder: str, client: str | None = None) -> Path:
    """Record that a conversation is in this folder, and return the folder to answer for.

    That is the same folder, unless it has been removed. Nothing is written if it has not moved.
    """
    present = past_checkouts.surviving_folder(store, Path(folder))
    if not session:
        return present
    known = of_session(store, session)
    if known is None:
        _save(store, session, Position(folder, "", folder, client or ""))
        past_checkouts.record(store, present)
    elif known.folder != folder:
        _save(store, session, known._replace(folder=folder, file=""))
        past_checkouts.record(store, present)
    return present


def note_off(store: Repo, session: str | None, folder: Path) -> None:
    """Record that a conversation went on in a folder where memtool is off."""
    from memtool.store import off  # other events have no use for it

    past_checkouts.record(store, folder)
    if session:
        off.note_session(store, session)


def note_files(store: Repo, session: str | None, folder: Path, touched: Sequence[str]) -> None:
    """Record the repository that a conversation works in, if it was started above several."""
    if not session or not touched or checkouts.root_of(folder) is not None:
        return
    known = of_session(store, session)
    if known is None:
        return
    for file in reversed(touched):
        root = checkouts.repository_below(folder, file)
        if root is None:
            continue
        if root != checkouts.repository_below(folder, known.file):
            _save(store, session, known._replace(file=file))
        return


def note_call(store: Repo, call_id: str, session: str | None, folder: str) -> None:
    """Record the folder from which an assistant is about to call one of memtool's own tools."""
    position = Position(folder)
    known = of_session(store, session)
    if known is not None and known.folder == folder:
        position = known
    if store.git_dir.is_dir():
        files.remember(_file(store, "call", call_id), [_FORMAT, call_id], position)


def of_call(store: Repo, call_id: str) -> Position | None:
    """Return what `note_call` recorded."""
    return _load(_file(store, "call", call_id), [_FORMAT, call_id])


def of_session(store: Repo, session: str | None) -> Position | None:
    """Return where a conversation was at its last hook event."""
    if not session:
        return None
    return _load(_file(store, "folder", session), _FORMAT)


def started_in(store: Repo, folder: Path, since: float) -> list[Position]:
    """Return where each conversation is that began in a folder, and began or moved since then."""
    found = []
    for file in state.CONVERSATIONS.of(store).glob("folder-*.json"):
        position = _load(file, _FORMAT)
        if position is None or os.path.realpath(position.first_folder) != os.path.realpath(folder):
            continue
        if file.stat().st_mtime >= since:
            found.append(position)
    return found


def _load(file: Path, key: object) -> Position | None:
    row = files.recall(file, key)
    if row is None:
        return None
    return Position(*row)


def _save(store: Repo, session: str, position: Position) -> None:
    if store.git_dir.is_dir():  # a hook must not make a store's folder
        files.remember(_file(store, "folder", session), _FORMAT, position)


def _file(store: Repo, kind: str, name: str) -> Path:
    # Two checksums serve as the hash, because hashlib is slow to import.
    data = ascii(name).encode()
    checksums = f"{zlib.crc32(data):08x}{zlib.adler32(data):08x}"
    return state.CONVERSATIONS.of(store) / f"{kind}-{checksums}.json"
