"""What memtool puts in a client's settings, or in a plugin: the hooks and the server's entry."""

import json
import os
import re
import shlex
import shutil
import sys
import sysconfig
from pathlib import Path
from typing import Any, NamedTuple

from memtool.clients.known import CLIENTS, SERVER

WINDOWS = os.name == "nt"
HOOK_TOOL = "hook"
PLUGIN_VARIABLE = "MEMTOOL_PLUGIN"  # names the client whose plugin started this server
# A plugin is the same for everyone, so it can ask a client for keys only by fixed names.
PLUGIN_KEYS = ("MEMTOOL_EMBEDDING_KEY", "MEMTOOL_CAPTURE_KEY")
_SERVER_TIMEOUT = 10  # seconds. The first event also waits for the server to start.
_VARIABLES = (
    *("MEMTOOL_HOME", "MEMTOOL_USER", "MEMTOOL_PROJECT", "MEMTOOL_CACHE", "XDG_CACHE_HOME"),
    *("MEMTOOL_NESTED", "CODEX_HOME"),
)


class Wiring(NamedTuple):
    """How one client reaches memtool.

    `home` is the store, unless that is in the usual place. `server` names the MCP server that
    takes prompts and tool events, if one does. `keys` are the variables that hold API keys.
    """

    client: str
    program: list[str]
    home: Path | None = None
    server: str | None = SERVER
    keys: tuple[str, ...] = ()

    def hooks(self) -> dict[str, dict[str, Any]]:
        """The entry for each event."""
        known, entries = CLIENTS[self.client], {}
        for event, matcher in known.events.items():
            handler = self._handler(event)
            entry = {"hooks": [handler]} if known.layout == "groups" else handler
            entries[event] = {"matcher": matcher, **entry} if matcher else entry
        return entries

    def script(self) -> bytes:
        """The plugin of a client whose hooks are JavaScript."""
        source = Path(__file__).with_name(f"{self.client}.js").read_text(encoding="utf-8")
        return source.replace('["memtool"]', json.dumps(self.hook_words()), 1).encode()

    def server_entry(self) -> dict[str, Any]:
        known = CLIENTS[self.client]
        words = [*self.program, "mcp", *known.server_args]
        env = {"MEMTOOL_HOME": str(self.home)} if self.home else {}
        if known.withholds == "secrets":
            env |= {name: f"${name}" for name in self.keys}
        if known.layout == "script":
            entry: dict[str, Any] = {"command": words, "environment": env}
        else:
            entry = {"command": words[0], "args": words[1:], "env": env}
        if known.withholds == "all":
            entry["env_vars"] = [*_VARIABLES, *self.keys]
        return {key: value for key, value in {**entry, **known.server}.items() if value}

    def hook_words(self) -> list[str]:
        home = ["--home", self.home.as_posix()] if self.home else []
        flags = CLIENTS[self.client].flags
        return [*self.program, "inject", "--hook", "--client", self.client, *home, *flags]

    def _handler(self, event: str) -> dict[str, Any]:
        known, words = CLIENTS[self.client], self.hook_words()
        if self.server and event in known.served:
            fields = {name: f"${{{name}}}" for name in known.served[event]}
            return {
                "type": "mcp_tool",
                "server": self.server,
                "tool": HOOK_TOOL,
                "input": {"client": self.client, **fields},
                "timeout": _SERVER_TIMEOUT,
            }
        shell = known.windows_shell if WINDOWS else "sh"
        if shell == "none":
            return {"type": "command", "command": words[0], "args": words[1:], **known.timeout}
        key = known.command_keys[WINDOWS]
        return {"type": "command", key: _command_line(words, shell), **known.timeout}


def installed_program() -> list[str]:
    """An absolute command, as a client started from a desktop has a short PATH."""
    if script := shutil.which("memtool", path=sysconfig.get_path("scripts")):
        return [Path(script).as_posix()]
    return [Path(sys.executable).as_posix(), "-P", "-m", "memtool"]


def _command_line(words: list[str], shell: str) -> str:
    """Where the shell is known, it succeeds even without memtool: failing blocks prompts."""
    if shell == "sh":
        return f"{shlex.join(words)} 2>/dev/null || true"
    if shell == "unknown" and all(re.fullmatch(r"[\w./:-]+", word) for word in words):
        return " ".join(words)  # only this means the same to PowerShell and to cmd.exe
    quoted = " ".join("'" + word.replace("'", "''") + "'" for word in words)
    return f"try {{ & {quoted} }} catch {{}}; exit 0"
