"""Each client: where its settings are, and what memtool puts in them."""

import os
import shlex
import shutil
import sys
import sysconfig
from pathlib import Path
from typing import Any

from memtool.clients import folders
from memtool.errors import MemtoolError

SCOPES = ("user", "project")
# Each event that gets the hook, with the tools or triggers it is limited to.
_CLAUDE_EVENTS = {
    "SessionStart": "",
    "SubagentStart": "",
    "UserPromptSubmit": "",
    "PreToolUse": "Bash|PowerShell|Task|Agent|ExitPlanMode",
    "PostToolUse": "Read|Grep|Edit|Write|MultiEdit|NotebookEdit",
    "PostToolUseFailure": "Bash|PowerShell",
    "PreCompact": "",
    "SessionEnd": "",
}
EVENTS = {
    "claude": _CLAUDE_EVENTS,
    "codex": {
        **{event: "" for event, matcher in _CLAUDE_EVENTS.items() if not matcher},
        "PreToolUse": "Bash",
        "PostToolUse": "Bash|apply_patch",
    },
    "gemini": {
        "SessionStart": "",
        "BeforeAgent": "",
        "BeforeTool": "run_shell_command|invoke_agent",
        "AfterTool": "read_file|write_file|replace|run_shell_command",
        "PreCompress": "manual",  # `auto` fires before every request
        "SessionEnd": "",
    },
    "cursor": {},
}
APPROVALS = {
    "claude": [
        "Restart Claude Code. Hooks run only in folders that you have trusted.",
        "It asks before each memtool tool runs, until you allow mcp__memtool in /permissions.",
    ],
    "codex": ["Restart Codex and approve the hooks in /hooks: until then it skips them silently."],
    "gemini": [
        "Restart Gemini CLI. Hooks and servers run only in folders that you have trusted.",
        "It asks before each memtool tool runs, until you allow the server.",
    ],
    "cursor": ["Switch memtool on in Cursor's settings, under MCP."],
}
_TIMEOUT = 3  # seconds; the hook stops itself sooner
_VARIABLES = ["MEMTOOL_HOME", "MEMTOOL_USER", "MEMTOOL_PROJECT", "MEMTOOL_CACHE", "XDG_CACHE_HOME"]


def settings_files(client: str, scope: str, project: Path) -> tuple[Path | None, Path]:
    """The file for hooks, if the client gets any, and the file for the MCP server."""
    if client not in EVENTS or scope not in SCOPES:
        fix = f"name one of {', '.join(EVENTS)}, for the {' or the '.join(SCOPES)}"
        raise MemtoolError(f"cannot set up {client!r} for {scope!r}", fix)
    folder = folders.of_user(client) if scope == "user" else project / f".{client}"
    if client == "claude" and scope == "project":
        return folder / "settings.local.json", project / ".mcp.json"
    if client == "claude":
        beside = folder if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()
        return folder / "settings.json", beside / ".claude.json"
    if client == "codex":
        return folder / "hooks.json", folder / "config.toml"
    if client == "gemini":
        return folder / "settings.json", folder / "settings.json"
    return None, folder / "mcp.json"


def hook_groups(client: str, home: Path | None) -> dict[str, dict[str, Any]]:
    """The entry for each event. `home` is the store, unless that is in the usual place."""
    words = [*_program(), "inject", "--hook", "--client", client]
    words += ["--home", home.as_posix()] if home else []
    # Gemini puts context from SessionStart before the first prompt, and drops both on resuming.
    words += ["--late-brief"] * (client == "gemini")
    handler = {
        "type": "command",
        "command": _command_line(client, words),
        "timeout": _TIMEOUT * (1000 if client == "gemini" else 1),
    }
    return {
        event: {**({"matcher": matcher} if matcher else {}), "hooks": [handler]}
        for event, matcher in EVENTS[client].items()
    }


def server(client: str, home: Path | None) -> dict[str, Any]:
    command, *args = [*_program(), "mcp"]
    particular: dict[str, dict[str, Any]] = {
        "claude": {"type": "stdio", "alwaysLoad": True},  # or the model must search for the tools
        "codex": {"env_vars": _VARIABLES},  # it passes on only those that are named
        "cursor": {"args": [*args, "--folder", "${workspaceFolder}"]},
    }
    env = {"env": {"MEMTOOL_HOME": str(home)}} if home else {}
    return {"command": command, "args": args, **particular.get(client, {}), **env}


def _program() -> list[str]:
    """An absolute command, as a client started from a desktop has a short PATH."""
    if script := shutil.which("memtool", path=sysconfig.get_path("scripts")):
        return [Path(script).as_posix()]
    return [Path(sys.executable).as_posix(), "-P", "-m", "memtool"]


def _command_line(client: str, words: list[str]) -> str:
    """A shell command that succeeds even when memtool is gone: a failure can block the prompt."""
    if os.name != "nt" or client == "claude":  # which uses Git Bash on Windows
        return f"{shlex.join(words)} 2>/dev/null || true"
    if client == "gemini":  # PowerShell
        quoted = " ".join("'" + word.replace("'", "''") + "'" for word in words)
        return f"try {{ & {quoted} }} catch {{}}; exit 0"
    return " ".join(f'"{word}"' for word in words) + " 2>nul || exit 0"
