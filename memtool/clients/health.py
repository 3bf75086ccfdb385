"""Whether what is installed in the clients can work."""

import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, TypedDict

from memtool import files, platforms
from memtool.clients import installed, known
from memtool.clients.client import HOOK_TOOL, SCOPES, SERVER, Client
from memtool.clients.client_file import SettingsFile
from memtool.clients.records import object_at
from memtool.clients.wiring import PLUGIN_KEYS
from memtool.errors import MemtoolError
from memtool.git.repo import Repo
from memtool.store import checkouts, location, settings


class Installation(TypedDict):
    """One file or folder that memtool is installed in."""

    client: str
    scope: str
    file: str
    problem: str | None  # the first one


def status(project: Path | None = None) -> list[Installation]:
    """List where memtool is installed, for the user and for this project."""
    root = _root(project)
    found: dict[Path, Installation] = {}  # one file may serve both scopes, or hooks and server
    for client in known.each():
        for scope in SCOPES:
            for path in client.settings_files(scope, root):
                if path in found:
                    continue
                problems = _problems_if_installed(client, path, root)
                if problems is not None:
                    found[path] = _installation(client, scope, path, problems)
        plugin = client.plugin_folder()
        if plugin and plugin.is_dir():
            found[plugin] = _installation(client, "user", plugin, _plugin_problems(client, root))
    return list(found.values())


def has_server(client_name: str, project: Path | None = None) -> bool:
    """Return whether the client's settings start the server in this project."""
    client = known.get(client_name)
    root = _root(project)
    if server_is_off(client, root):
        return False
    return any(SERVER in file.section(client.servers_key) for file in _readable_files(client, root))


def server_is_off(client: Client, root: Path) -> bool:
    return any(client.server_is_off(file.found, root) for file in _readable_files(client, root))


def key_variables(repo: Repo) -> tuple[str, ...]:
    """Return the variables that hold the keys of the store's endpoints."""
    try:
        values = settings.load(repo)
    except (MemtoolError, OSError):  # there may be no store yet
        return ()
    names = []
    for setting in ("embedding.api_key_env", "capture.api_key_env"):
        if values[setting] and values[setting] not in names:
            names.append(values[setting])
    return tuple(names)


def _root(project: Path | None) -> Path:
    here = (project or Path.cwd()).absolute()
    return checkouts.root_of(here) or here


def _readable_files(client: Client, root: Path) -> Iterator[SettingsFile]:
    for scope in SCOPES:
        for path in client.settings_files(scope, root):
            with suppress(MemtoolError, OSError):
                yield SettingsFile(path, client)


def _installation(client: Client, scope: str, path: Path, problems: list[str]) -> Installation:
    problem = next(iter(problems), None)
    return Installation(client=client.name, scope=scope, file=str(path), problem=problem)


def _problems_if_installed(client: Client, path: Path, root: Path) -> list[str] | None:
    """Return what is wrong with memtool's entries in a file, or None if it has none."""
    try:
        data = files.read(path) or b""
        if b"memtool" not in data:  # a broken file that has nothing of ours is not our problem
            return None
        if path.suffix == ".js":
            command = installed.script_words(data)
            if not command:
                return None
            return _missing_programs([command[0]])

        file = SettingsFile(path, client)
        if installed.is_in(file):
            return _setup_problems(file, root)
        if client.enables_plugin(file.found):
            return _plugin_problems(client, root)
    except MemtoolError as error:
        return [error.cause]
    except OSError:
        return None
    return None


def _plugin_problems(client: Client, root: Path) -> list[str]:
    problems = []
    if not platforms.find_program("memtool"):
        problems.append("the plugin cannot find memtool on PATH")
    if client.withholds_keys and not has_server(client.name, root):
        passed_on = " and ".join(PLUGIN_KEYS)
        for name in key_variables(Repo(location.home())):
            if name not in PLUGIN_KEYS:
                problems.append(f"the plugin passes on only {passed_on}, and not {name}")
    return problems


def _setup_problems(file: SettingsFile, root: Path) -> list[str]:
    client = file.client
    hooks = installed.hooks(file)
    events = [event for event, _ in hooks]
    handlers = [handler for _, handler in hooks]
    server = installed.server(file)

    problems = _missing_programs(_programs(handlers, server))
    missing_events = [event for event in client.events if event not in events]
    if hooks and missing_events:
        problems.append(f"there is no hook for {', '.join(missing_events)}")
    if (hooks or server) and client.hooks_are_off(file.found):
        problems.append("this file switches all hooks off")
    calls_server = any(installed.is_served(handler) for handler in handlers)
    if calls_server and not has_server(client.name, root):
        problems.append("its hooks call the MCP server, which is missing or switched off")
    elif calls_server and _keeps_hooks_from_server(client, root):
        problems.append(f"its hooks call the server's tool `{HOOK_TOOL}`, which is not enabled")
    for event, handler in hooks:
        if installed.is_served(handler) and event == "PreToolUse":
            problems.append("its guards stop whenever the MCP server cannot be reached")
    if server:
        problems += _server_problems(client, server)
    return problems


def _keeps_hooks_from_server(client: Client, root: Path) -> bool:
    for file in _readable_files(client, root):
        entry = object_at(file.found, client.servers_key, SERVER)
        if client.with_hook_tool(entry) != entry:
            return True
    return False


def _programs(handlers: list[dict[str, Any]], server: dict[str, Any]) -> list[str]:
    """Return the programs that the server and the hooks run."""
    programs = []
    if server:
        programs.append(installed.words_of(server)[0])
    for handler in handlers:
        if installed.is_served(handler):
            continue
        line = installed.command_of(handler).removeprefix("try { &")  # as written for PowerShell
        with suppress(ValueError):
            programs.append(shlex.split(line)[0])
    return programs


def _missing_programs(programs: list[str]) -> list[str]:
    problems = []
    for program in programs:
        is_assignment = "=" in program  # a command written by hand may start with NAME=value
        if not is_assignment and not platforms.find_program(program):
            problems.append(f"{program} is gone")
    return problems


def _server_problems(client: Client, server: dict[str, Any]) -> list[str]:
    problem = client.server_problem(server)
    if problem:
        return [problem]
    if not client.withholds_keys:
        return []

    env = object_at(server, "env")
    passed_on = [*env, *(server.get("env_vars") or ())]
    store = Repo(location.home(env.get("MEMTOOL_HOME")))
    missing = [name for name in key_variables(store) if name not in passed_on]
    return [f"the MCP server is not given the key in {name}" for name in missing]
