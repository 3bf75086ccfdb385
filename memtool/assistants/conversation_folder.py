"""Where each conversation is working now.

Every hook event names its folder, but a call to one of the MCP server's tools does not, and the
server stays in the folder where it was started. So the hook notes each move here, whether it runs
in the server or as a command beside it, and the tools look it up.
"""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from memtool import files, state
from memtool.assistants.events import HookEvent
from memtool.git.repo import Repo
from memtool.inject.checksums import name_for
from memtool.store import checkouts, past_checkouts

_FORMAT = 1
# How the server's tools begin in hook events, when `setup` or the plugin has added it.
_OWN_TOOLS = ("mcp__memtool__", "mcp__plugin_memtool_memtool__")


class Position(NamedTuple):
    """Where a conversation is, where it began, and which client holds it.

    If `folder` is in no repository, `file` is one of the repository below it that was touched last.
    """

    folder: str
    file: str = ""
    first_folder: str = ""
    client: str = ""


def note_event(store: Repo, event: HookEvent) -> None:
    """Record where a hook event's conversation is. Nothing is written unless that is news.

    If the event's folder has been removed, the event is given that of its repository instead.
    """
    if not os.path.isdir(event.cwd):
        event.fields["cwd"] = str(past_checkouts.surviving_folder(store, Path(event.cwd)))

    known = of_session(store, event.session)
    if known is None:
        position = Position(event.cwd, first_folder=event.cwd, client=event.client or "")
    elif known.folder != event.cwd:
        position = known._replace(folder=event.cwd, file="")
    else:
        position = known

    if is_own_tool_call(event) and event["tool_use_id"]:
        _save(store, "call", event["tool_use_id"], position)
    # A subagent may have a worktree of its own, which does not move its conversation.
    if position != known and event.session and not event["agent_id"]:
        _save(store, "folder", event.session, position)
        past_checkouts.record(store, Path(event.cwd))


def note_off(store: Repo, event: HookEvent) -> None:
    """Record that a conversation went on in a folder where memtool is off."""
    from memtool.store import off  # other events have no use for it

    past_checkouts.record(store, Path(event.cwd))
    if event.session:
        off.note_session(store, event.session)


def note_files(store: Repo, event: HookEvent, touched: Sequence[str]) -> None:
    """Record the repository that a conversation works in, if it was started above several."""
    if not touched or not event.session or event["agent_id"]:
        return
    folder = Path(event.cwd)
    if checkouts.root_of(folder) is not None:
        return
    known = of_session(store, event.session)
    if known is None:
        return
    for file in reversed(touched):
        root = checkouts.repository_below(folder, file)
        if root is None:
            continue
        if root != checkouts.repository_below(folder, known.file):
            _save(store, "folder", event.session, known._replace(file=file))
        return


def is_own_tool_call(event: HookEvent) -> bool:
    """Return whether the event only announces a call to one of the server's tools."""
    return event["tool_name"].startswith(_OWN_TOOLS)


def of_call(store: Repo, call_id: str | None) -> Position | None:
    """Return where the assistant was when it made this call, if a hook announced it."""
    if not call_id:
        return None
    return _load(_file(store, "call", call_id))


def of_session(store: Repo, session: str | None) -> Position | None:
    """Return where a conversation was at its last hook event."""
    if not session:
        return None
    return _load(_file(store, "folder", session))


def started_in(store: Repo, folder: Path, since: float) -> list[Position]:
    """Return where each conversation is that began in a folder, if it began or moved lately."""
    found = []
    for file in state.CONVERSATIONS.of(store).glob("folder-*.json"):
        if file.stat().st_mtime < since:
            continue
        position = _load(file)
        if position and os.path.realpath(position.first_folder) == os.path.realpath(folder):
            found.append(position)
    return found


def _load(file: Path) -> Position | None:
    row = files.read_json(file, _FORMAT)
    if row is None:
        return None
    return Position(*row)


def _save(store: Repo, kind: str, name: str, position: Position) -> None:
    if store.git_dir.is_dir():  # a hook must not make the folder of a store that is missing
        files.write_json(_file(store, kind, name), _FORMAT, position)


def _file(store: Repo, kind: str, name: str) -> Path:
    return state.CONVERSATIONS.of(store) / f"{kind}-{name_for(name)}.json"
