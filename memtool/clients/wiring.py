"""What memtool puts in a client's settings, or in a plugin: the hooks and the server's entry."""

import json
import os
import re
import shlex
import sys
import sysconfig
from pathlib import Path
from typing import Any, NamedTuple

from memtool import platforms
from memtool.clients.client import HOOK_TOOL, SERVER, Client

PLUGIN_VARIABLE = "MEMTOOL_PLUGIN"  # names the client whose plugin started this server
# A plugin is the same for everyone, so it can ask a client for keys only by fixed names.
PLUGIN_KEYS = ("MEMTOOL_EMBEDDING_KEY", "MEMTOOL_CAPTURE_KEY")
_SERVER_TIMEOUT = 10  # seconds. The first event also waits for the server to start.
_PLAIN_WORD = r"[\w./:-]+"


class Wiring(NamedTuple):
    """How one client reaches memtool."""

    client: Client
    program: list[str]  # the command that runs memtool
    home: Path | None = None  # the store, unless that is in the usual place
    server: str | None = SERVER  # the MCP server that takes prompts and tool events, if one does
    keys: tuple[str, ...] = ()  # the variables that hold API keys

    def hooks(self) -> dict[str, dict[str, Any]]:
        """Return the entry for each event."""
        entries = {}
        for event, matcher in self.client.events.items():
            if self.server and event in self.client.served_events:
                entry = self._server_handler(event)
            else:
                entry = self._command_handler()
            if self.client.hook_layout == "groups":
                entry = {"hooks": [entry]}
            if matcher:
                entry = {"matcher": matcher, **entry}
            entries[event] = entry
        return entries

    def script(self) -> bytes:
        """Return the plugin of a client whose hooks are JavaScript."""
        template = Path(__file__).parent / "known" / f"{self.client.name}.js"
        source = template.read_text(encoding="utf-8")
        return source.replace('["memtool"]', json.dumps(self._hook_command()), 1).encode()

    def server_entry(self) -> dict[str, Any]:
        command = [*self.program, "mcp", *self.client.server_args]
        env = {}
        if self.home:
            env["MEMTOOL_HOME"] = str(self.home)
        entry = self.client.server_entry(command, env, self.keys)
        entry.update(self.client.server_options)
        return {key: value for key, value in entry.items() if value}

    def status_line(self) -> dict[str, str]:
        command = shlex.join([*self.program, "status", "--line"])
        if self.home:
            command = f"MEMTOOL_HOME={shlex.quote(self.home.as_posix())} {command}"
        return {"type": "command", "command": f"{command} 2>/dev/null"}

    def _hook_command(self) -> list[str]:
        command = [*self.program, "inject", "--hook", "--client", self.client.name]
        if self.home:
            command += ["--home", self.home.as_posix()]
        return [*command, *self.client.hook_flags]

    def _server_handler(self, event: str) -> dict[str, Any]:
        arguments = {"client": self.client.name}
        for field in self.client.served_events[event]:
            arguments[field] = "${" + field + "}"  # the client fills these in
        return {
            "type": "mcp_tool",
            "server": self.server,
            "tool": HOOK_TOOL,
            "input": arguments,
            "timeout": _SERVER_TIMEOUT,
        }

    def _command_handler(self) -> dict[str, Any]:
        """Where the shell is known, this succeeds even without memtool: failing blocks prompts."""
        client = self.client
        command = self._hook_command()
        handler: dict[str, Any] = {"type": "command"}
        if not platforms.WINDOWS:
            handler[client.command_key] = f"{shlex.join(command)} 2>/dev/null || true"
        elif client.windows_shell == "none":
            handler["command"] = command[0]
            handler["args"] = command[1:]
        else:
            handler[client.windows_command_key] = _windows_line(command, client.windows_shell)
            handler.update(client.windows_hook_options)
        handler.update(client.hook_timeout)
        return handler


def installed_program() -> list[str]:
    """Return an absolute command for memtool: a client started from a desktop has a short PATH."""
    script = platforms.find_program(os.path.join(sysconfig.get_path("scripts"), "memtool"))
    if script:
        return [Path(script).as_posix()]
    return [Path(sys.executable).as_posix(), "-P", "-m", "memtool"]


def _windows_line(command: list[str], shell: str) -> str:
    if shell == "unknown" and all(re.fullmatch(_PLAIN_WORD, word) for word in command):
        return " ".join(command)  # only this means the same to PowerShell and to cmd.exe
    quoted = " ".join("'" + word.replace("'", "''") + "'" for word in command)
    return f"try {{ & {quoted} }} catch {{}}; exit 0"
