"""OpenCode's messages, as `opencode export` gives them.

OpenCode keeps all conversations in one database, and capture follows one file for each. So a
conversation is first copied to the cache, without tool output, private spans or secrets.
"""

import json
import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

from memtool import files
from memtool.capture.turns import prose, safe
from memtool.clients.records import Record
from memtool.clients.records import object_at as part
from memtool.clients.records import string_at as word
from memtool.embedding.model import cache_root
from memtool.errors import MemtoolError

_SESSIONS = "SELECT id, directory, time_updated FROM session WHERE parent_id IS NULL"
_PARTS = """SELECT message.data, part.data FROM message JOIN part ON part.message_id = message.id
    WHERE message.session_id = ? ORDER BY message.time_created, message.id, part.id"""


def copies(is_wanted: Callable[[Path], bool], session: str | None = None) -> list[Path]:
    """Copy the conversations held in the wanted folders, or only this one of them."""
    data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
    database, cache, made = data / "opencode/opencode.db", cache_root() / "opencode", []
    if not database.is_file():
        return []
    try:
        with closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True)) as db:
            sessions = {row[0]: row[1:] for row in db.execute(_SESSIONS)}
            for old in cache.glob("*.jsonl"):
                if old.stem not in sessions:  # the user has deleted it
                    old.unlink(missing_ok=True)
            for key, (folder, updated) in sessions.items():
                if session in (None, key) and is_wanted(Path(os.path.realpath(folder))):
                    cache.mkdir(mode=0o700, parents=True, exist_ok=True)
                    made.append(copy := cache / f"{Path(key).name}.jsonl")
                    files.write(copy, "".join(_lines(db, key, folder)).encode())
                    os.utime(copy, (updated / 1000, updated / 1000))
    except (sqlite3.Error, ValueError) as error:
        if session:
            fix = "save it with `opencode export`, and give that file to `memtool capture`"
            raise MemtoolError(
                f"cannot read the conversation: {error}", fix, str(database)
            ) from None
    return made


def _is_said(piece: Record) -> bool:
    """Attached files and the memories that a hook gave are `synthetic`."""
    return piece.get("type") == "text" and not (piece.get("synthetic") or piece.get("ignored"))


def _lines(db: sqlite3.Connection, session: str, folder: str) -> Iterator[str]:
    """One line for each part that `read` uses. A line never changes once its part has ended."""
    for row in db.execute(_PARTS, [session]):
        message, piece = map(json.loads, row)
        state = part(piece, "state")
        given, status = part(state, "input"), part(state, "metadata").get("exit")
        if _is_said(piece) and message.get("summary") is not True:
            kept: Record = {"type": "text", "text": safe(prose(word(piece, "text")))}
        elif state.get("status") == "completed":
            call = {key: safe(prose(word(given, key))) for key in ("command", "filePath")}
            output = safe(prose(word(state, "output"))) if status else ""
            kept = {"state": {"input": call, "metadata": {"exit": status}, "output": output}}
        else:
            continue
        info = {"role": message.get("role"), "sessionID": session, "path": {"cwd": folder}}
        info["time"] = {"created": part(message, "time").get("created")}
        yield json.dumps({"info": info, "parts": [kept]}) + "\n"
