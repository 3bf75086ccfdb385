"""Finding memtool's own entries in a client's settings."""

import json
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from memtool.clients.client_file import SettingsFile
from memtool.clients.known import SERVER
from memtool.clients.wiring import HOOK_TOOL

_OUR_COMMAND = re.compile(r"""memtool(\.exe)?['"]? +['"]?inject\b.*--hook""", re.IGNORECASE)
_SCRIPT_COMMAND = re.compile(rb"(?m)^const COMMAND = (\[.*\])")


def is_in(file: SettingsFile) -> bool:
    return any(hooks(file)) or SERVER in file.section(file.client.servers_key)


def hooks(file: SettingsFile) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each event that runs memtool, with the handler."""
    for event, entries in file.section("hooks").items():
        if isinstance(entries, list):
            handlers = (handler for entry in entries for handler in _handlers(entry))
            yield from ((event, handler) for handler in handlers if _is_ours(handler))
        elif event in file.client.events:
            raise file.refusal(f"`hooks.{event}` must be a list")


def without_ours(entry: Any) -> Any:
    """None when the entry holds nothing else."""
    others = [handler for handler in _handlers(entry) if not _is_ours(handler)]
    if len(others) == len(_handlers(entry)):
        return entry
    return {**entry, "hooks": others} if others else None


def server(file: SettingsFile) -> dict[str, Any]:
    entry = file.section(file.client.servers_key).get(SERVER, {})
    if not isinstance(entry, dict) or (entry and "mcp" not in words_of(entry)[1:]):
        raise file.refusal(f"another MCP server is called {SERVER} here")
    return entry


def words_of(entry: dict[str, Any]) -> list[str]:
    """The program and the arguments of a server, or of a hook that needs no shell."""
    listed = (entry.get("command"), entry.get("args") or [])
    return [str(word) for value in listed for word in (value if type(value) is list else [value])]


def script_words(script: bytes | None) -> list[str]:
    """The command that our JavaScript plugin runs. Nothing, if this is another script."""
    with suppress(ValueError):
        if found := _SCRIPT_COMMAND.search(script or b""):
            return list(map(str, json.loads(found[1])))
    return []


def command_of(entry: dict[str, Any]) -> str:
    """What a hook's entry runs, as one line."""
    handler = _handlers(entry)[0]
    if is_served(handler):
        return f"the {handler.get('tool')} tool of the MCP server {handler.get('server')}"
    if "args" in handler:
        return shlex.join(words_of(handler))
    return str(handler.get("command") or handler.get("bash") or handler.get("powershell"))


def is_served(handler: dict[str, Any]) -> bool:
    return handler.get("type") == "mcp_tool"


def _handlers(entry: Any) -> list[Any]:
    """An entry is a group of handlers, or is one itself."""
    handlers = entry.get("hooks") if isinstance(entry, dict) else None
    return handlers if isinstance(handlers, list) else [entry]


def _is_ours(handler: Any) -> bool:
    if not isinstance(handler, dict) or "hooks" in handler:
        return False
    if is_served(handler):
        return (handler.get("server"), handler.get("tool")) == (SERVER, HOOK_TOOL)
    return bool(_OUR_COMMAND.search(command_of(handler)))
