"""Whether what is installed in the clients can work."""

import shlex
import shutil
from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Any

from memtool import files
from memtool.clients import folders, installed
from memtool.clients.client_file import SettingsFile
from memtool.clients.known import CLIENTS, SCOPES, SERVER
from memtool.clients.wiring import PLUGIN_KEYS
from memtool.errors import MemtoolError
from memtool.git.repo import Repo
from memtool.store import checkouts, location, settings

PLUGIN = f"{SERVER}@{SERVER}"


def status(project: Path | None = None) -> list[dict[str, Any]]:
    """Each file that memtool is installed in, with its `problem` or None."""
    root = _root(project)
    rows: dict[Path, dict[str, Any]] = {}
    for client, scope in product(CLIENTS, SCOPES):
        for path in folders.settings_files(client, scope, root):
            with suppress(OSError):
                if path not in rows and b"memtool" in (files.read(path) or b""):
                    rows[path] = _state(client, scope, path, root)
    if (extension := folders.of_user("gemini") / "extensions" / SERVER).is_dir():
        rows[extension] = _row("gemini", "user", extension, _plugin_problems("gemini", root))
    return [row for row in rows.values() if row]


def has_server(client: str, project: Path | None = None) -> bool:
    """Whether the client's settings start the server in this project."""
    root = _root(project)
    found = any(SERVER in file.section(file.client.servers_key) for file in _files(client, root))
    return found and not server_is_off(client, root)


def server_is_off(client: str, root: Path) -> bool:
    return any(
        _at(file.found, file.client.servers_key, SERVER, "enabled") is False
        or SERVER in (_at(file.found, "disabledMcpjsonServers") or ())
        or SERVER in (_at(file.found, "projects", root.as_posix(), "disabledMcpServers") or ())
        for file in _files(client, root)
    )


def hooks_are_off(file: SettingsFile) -> bool:
    switches = (_at(file.found, "hooksConfig", "enabled"), _at(file.found, "features", "hooks"))
    return False in switches or file.found.get("disableAllHooks") is True


def key_variables(repo: Repo) -> tuple[str, ...]:
    """The variables that hold the keys of the store's endpoints."""
    with suppress(MemtoolError, OSError):  # there may be no store yet
        values = settings.load(repo)
        names = (values["embedding.api_key_env"], values["capture.api_key_env"])
        return tuple(dict.fromkeys(filter(None, names)))
    return ()


def _root(project: Path | None) -> Path:
    here = (project or Path.cwd()).absolute()
    return checkouts.root_of(here) or here


def _files(client: str, root: Path) -> Iterator[SettingsFile]:
    for scope in SCOPES:
        for path in folders.settings_files(client, scope, root):
            with suppress(MemtoolError, OSError):
                yield SettingsFile(path, CLIENTS[client])


def _at(values: Any, *keys: str) -> Any:
    for key in keys:
        values = values.get(key) if isinstance(values, dict) else None
    return values


def _row(client: str, scope: str, path: Path, problems: Iterator[str]) -> dict[str, Any]:
    return {"client": client, "scope": scope, "file": str(path), "problem": next(problems, None)}


def _state(client: str, scope: str, path: Path, root: Path) -> dict[str, Any]:
    if path.suffix == ".js":
        words = installed.script_words(files.read(path))
        return _row(client, scope, path, _gone(words[:1])) if words else {}
    try:
        file = SettingsFile(path, CLIENTS[client])
        if installed.is_in(file):
            lacking = {"missing_hooks": missing} if (missing := _missing_hooks(file)) else {}
            return _row(client, scope, path, _problems(client, file, root)) | lacking
        if _at(file.found, "enabledPlugins", PLUGIN) or _at(
            file.found, "plugins", PLUGIN, "enabled"
        ):
            return _row(client, scope, path, _plugin_problems(client, root))
    except MemtoolError as error:
        return _row(client, scope, path, iter([error.cause]))
    return {}


def _missing_hooks(file: SettingsFile) -> list[str]:
    hooks = dict(installed.hooks(file))
    return [event for event in file.client.events if hooks and event not in hooks]


def _plugin_problems(client: str, root: Path) -> Iterator[str]:
    if not shutil.which("memtool"):
        yield "the plugin cannot find memtool on PATH"
    if CLIENTS[client].withholds and not has_server(client, root):
        for name in set(key_variables(Repo(location.home()))).difference(PLUGIN_KEYS):
            yield f"the plugin passes on only {' and '.join(PLUGIN_KEYS)}, and not {name}"


def _gone(programs: list[str]) -> Iterator[str]:
    return (f"{name} is gone" for name in programs if "=" not in name and not shutil.which(name))


def _problems(client: str, file: SettingsFile, root: Path) -> Iterator[str]:
    handlers, server = [handler for _, handler in installed.hooks(file)], installed.server(file)
    commands = [installed.command_of(h) for h in handlers if not installed.is_served(h)]
    programs = installed.words_of(server)[:1] if server else []
    with suppress(ValueError):
        programs += [shlex.split(line.removeprefix("try { &"))[0] for line in commands]
    yield from _gone(programs)
    if missing := _missing_hooks(file):
        yield f"there is no hook for {', '.join(missing)}"
    if (handlers or server) and hooks_are_off(file):
        yield "this file switches all hooks off"
    if len(commands) < len(handlers) and not has_server(client, root):
        yield "its hooks call the MCP server, which is missing or switched off"
    if server:
        yield from _server_problems(file, server)


def _server_problems(file: SettingsFile, server: dict[str, Any]) -> Iterator[str]:
    if "omit_tools_from" in file.client.server and "omit_tools_from" not in server:
        yield "the model is not shown memtool's tools"
    if file.client.withholds:
        passed = [*(server.get("env") or ()), *(server.get("env_vars") or ())]
        for name in key_variables(Repo(location.home(_at(server, "env", "MEMTOOL_HOME")))):
            if name not in passed:
                yield f"the MCP server is not given the key in {name}"
