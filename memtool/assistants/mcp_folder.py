"""Which folder a call to one of the MCP server's tools is made from."""

import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from memtool.assistants import conversation_folder
from memtool.assistants.conversation_folder import Position
from memtool.clients import known
from memtool.git.repo import Repo
from memtool.store import past_checkouts

_CLIENTS = list(known.each())
_START_UP_SECONDS = 60  # a conversation's first hook may run this long before its server is up


class FolderFinder:
    """Matches a tool call to its conversation, by the best evidence that the client gives."""

    def __init__(self, store: Repo, first_folder: Path, session: str | None) -> None:
        self._store = store
        self._first_folder = first_folder
        self._named_session = session
        self._started = time.time()
        # These come from the last hook event that this server answered.
        self._hook_session: str | None = None
        self._hook_folder: str | None = None
        past_checkouts.record(store, first_folder)

    def note_hook(self, fields: Mapping[str, object]) -> None:
        """Take note of a hook event that came through this server, unless it is a subagent's."""
        folder = fields.get("cwd")
        if not isinstance(folder, str) or fields.get("agent_id"):
            return
        self._hook_folder = folder
        self._hook_session = _text(fields.get("session_id"))

    def position(self, client: str, meta: Mapping[str, Any]) -> Position:
        """Return where the conversation is that made a call. `meta` is the request's `_meta`."""
        announced = conversation_folder.of_call(self._store, _call_id(meta))
        if announced is not None:
            return announced

        session = self._session(client, meta)
        noted = conversation_folder.of_session(self._store, session)
        if noted is not None:
            return noted
        if self._hook_folder is not None and session == self._hook_session:
            return Position(self._hook_folder)  # the store's disk may be read-only
        if session is None:
            return self._position_by_first_folder(client)
        return Position(str(self._first_folder))

    def _session(self, client: str, meta: Mapping[str, Any]) -> str | None:
        turn = model_turn(meta)
        if turn is not None and _text(turn.get("session_id")):
            return _text(turn["session_id"])
        if self._hook_folder is not None:
            return self._hook_session
        if self._named_session:
            return self._named_session
        for candidate in _CLIENTS:
            # The name is checked, since one client inherits the variable if another started it.
            if candidate.session_variable and _is_called(client, candidate.name):
                return os.environ.get(candidate.session_variable)
        return None

    def _position_by_first_folder(self, client: str) -> Position:
        """For a client that names no conversation: go by those that began where this server did.

        The caller is one of them, so their folder is certain only if they are all in the same one.
        """
        since = self._started - _START_UP_SECONDS
        positions = set()
        for position in conversation_folder.started_in(self._store, self._first_folder, since):
            if _is_called(client, position.client):
                positions.add(Position(position.folder, position.file))
        if len(positions) == 1:
            return positions.pop()
        return Position(str(self._first_folder))


def model_turn(meta: Mapping[str, Any]) -> dict[str, Any] | None:
    """Return what a client says of the turn, if it marks this request as one of its model's."""
    for client in _CLIENTS:
        turn = meta.get(client.turn_key)
        if isinstance(turn, dict):
            return turn
    return None


def environment_without_session() -> dict[str, str]:
    """Return the environment without the conversation's id, which may be out of date by now."""
    environment = dict(os.environ)
    for client in _CLIENTS:
        environment.pop(client.session_variable, None)
    return environment


def _call_id(meta: Mapping[str, Any]) -> str | None:
    for client in _CLIENTS:
        if client.call_id_key in meta:
            return _text(meta[client.call_id_key])
    return None


def _is_called(mcp_name: str, name: str) -> bool:
    """Return whether an MCP client is this one, as `gemini-cli-mcp-client` is `gemini`."""
    return name in mcp_name.lower()


def _text(value: object) -> str | None:
    if isinstance(value, str) and value:
        return value
    return None
