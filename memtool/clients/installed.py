"""Finding memtool's own entries in a client's settings.

A hook's *entry* is either one *handler*, which runs something, or a group of handlers.
"""

import json
import re
import shlex
from typing import Any

from memtool.clients.client import HOOK_TOOL, SERVER
from memtool.clients.client_file import SettingsFile

_OUR_COMMAND = re.compile(r"""memtool(\.exe)?['"]? +['"]?inject\b.*--hook""", re.IGNORECASE)
_SCRIPT_COMMAND = re.compile(rb"(?m)^const COMMAND = (\[.*\])")


def is_in(file: SettingsFile) -> bool:
    """Return whether the file has a hook or the server of memtool's."""
    return bool(hooks(file)) or SERVER in file.section(file.client.servers_key)


def hooks(file: SettingsFile) -> list[tuple[str, dict[str, Any]]]:
    """Return each handler that runs memtool, after the name of its event."""
    found = []
    for event, entries in file.section("hooks").items():
        if not isinstance(entries, list):
            if event in file.client.events:
                raise file.refusal(f"`hooks.{event}` must be a list")
            continue
        for entry in entries:
            for handler in _handlers(entry):
                if _is_ours(handler):
                    found.append((event, handler))
    return found


def without_ours(entries: list[Any]) -> list[Any]:
    """Return an event's entries without memtool's handlers, and any group that this empties."""
    remaining = []
    for entry in entries:
        handlers = _handlers(entry)
        others = [handler for handler in handlers if not _is_ours(handler)]
        if len(others) == len(handlers):
            remaining.append(entry)
        elif others:
            remaining.append({**entry, "hooks": others})
    return remaining


def server(file: SettingsFile) -> dict[str, Any]:
    """Return the entry of memtool's MCP server, or an empty one."""
    entry = file.section(file.client.servers_key).get(SERVER, {})
    if entry == {}:
        return {}
    if not isinstance(entry, dict) or "mcp" not in words_of(entry)[1:]:
        raise file.refusal(f"another MCP server is called {SERVER} here")
    return entry


def words_of(entry: dict[str, Any]) -> list[str]:
    """Return the program and the arguments of a server, or of a handler that needs no shell."""
    words = []
    for value in (entry.get("command"), entry.get("args") or []):
        if isinstance(value, list):
            words += value
        else:
            words.append(value)
    return [str(word) for word in words]


def script_words(script: bytes | None) -> list[str]:
    """Return the command that memtool's JavaScript plugin runs, or nothing for another script."""
    found = _SCRIPT_COMMAND.search(script or b"")
    if not found:
        return []
    try:
        return [str(word) for word in json.loads(found[1])]
    except ValueError:
        return []


def command_of(entry: dict[str, Any]) -> str:
    """Return what a hook's entry runs, as one line."""
    handler = _handlers(entry)[0]
    if is_served(handler):
        return f"the {handler.get('tool')} tool of the MCP server {handler.get('server')}"
    if "args" in handler:
        return shlex.join(words_of(handler))
    return str(handler.get("command") or handler.get("bash") or handler.get("powershell"))


def is_served(handler: dict[str, Any]) -> bool:
    """Return whether a handler calls an MCP server, and not a command."""
    return handler.get("type") == "mcp_tool"


def _handlers(entry: Any) -> list[Any]:
    if isinstance(entry, dict) and isinstance(entry.get("hooks"), list):
        return list(entry["hooks"])
    return [entry]


def _is_ours(handler: Any) -> bool:
    if not isinstance(handler, dict) or "hooks" in handler:
        return False
    if is_served(handler):
        return handler.get("server") == SERVER and handler.get("tool") == HOOK_TOOL
    return bool(_OUR_COMMAND.search(command_of(handler)))
