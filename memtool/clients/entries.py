"""Adding the hooks and the MCP server to a client's settings, removing them, and checking them."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Any

from memtool import files, state
from memtool.clients import known
from memtool.clients.client_file import SERVER, SettingsFile
from memtool.errors import MemtoolError
from memtool.git.repo import Repo
from memtool.store import checkouts, location

_FILE, _FOLDER = ".", ".."
_OUR_COMMAND = re.compile(r"""memtool(\.exe)?['"]? +['"]?inject\b.*--hook""", re.IGNORECASE)


def setup(
    repo: Repo, client: str, scope: str, project: Path, *, remove: bool, dry_run: bool
) -> dict[str, Any]:
    """Change a client's files, all or none, and say what changed and what the user must do."""
    hooks_path, server_path = known.settings_files(client, scope, project)
    if scope == "project":
        for path in filter(None, (hooks_path, server_path)):
            _require_inside(project, path)
    opened = {path: SettingsFile(path) for path in (hooks_path, server_path) if path}
    home = None if repo.root == location.home("~/.memtool") else repo.root
    changes = []
    if hooks_path:
        changes += _set_hooks(opened[hooks_path], {} if remove else known.hook_groups(client, home))
    changes += _set_server(opened[server_path], None if remove else known.server(client, home))

    record = files.recall(state.CLIENTS.of(repo), state.CLIENTS.name) or {}
    contents: dict[Path, bytes | None] = {}
    for path, file in opened.items():
        if file.values != file.found:
            if not remove and not _is_installed(file):
                record[str(path)] = _found_empty(file)
            kept = record.get(str(path), [])
            _prune(file.values, file.found, kept)
            content = file.content()
            bare = content.strip() in (b"", b"{}") and _FILE not in kept and not path.is_symlink()
            contents[path] = None if bare else content
    if contents and not dry_run:
        _save({path: (opened[path].data, new) for path, new in contents.items()}, record)
        if repo.git_dir.is_dir():
            files.remember(state.CLIENTS.of(repo), state.CLIENTS.name, record)
    steps = [] if remove else [*known.APPROVALS[client], *_warnings(opened, scope)]
    return {"client": client, "scope": scope, "changes": changes, "steps": steps}


def status(project: Path | None = None) -> list[dict[str, Any]]:
    """Each file that memtool is installed in, with its `problem` or None."""
    here = (project or Path.cwd()).absolute()
    root = checkouts.root_of(here) or here
    rows: dict[Path, dict[str, Any]] = {}
    for client, scope in product(known.EVENTS, known.SCOPES):
        for path in filter(None, known.settings_files(client, scope, root)):
            with suppress(OSError):
                if path not in rows and b"memtool" in (files.read(path) or b""):
                    rows[path] = _state(client, scope, path)
    return [row for row in rows.values() if row]


def _require_inside(project: Path, path: Path) -> None:
    """A repository's links are its author's, and must not choose which file is written."""
    target, root = Path(os.path.realpath(path)), project.resolve()
    if not target.is_relative_to(root) or ".git" in map(str.lower, target.relative_to(root).parts):
        cause = f"a link leads from here to {target}, outside the project's files"
        raise MemtoolError(cause, "remove the link, or use `--scope user`", str(path))


def _state(client: str, scope: str, path: Path) -> dict[str, Any]:
    try:
        file = SettingsFile(path)
        if not _is_installed(file):
            return {}
        found = {"problem": next(_problems(client, file), None)}
        lacking = {"missing_hooks": missing} if (missing := _missing_hooks(client, file)) else {}
    except MemtoolError as error:
        found, lacking = {"problem": error.cause}, {}
    return {"client": client, "scope": scope, "file": str(path), **found, **lacking}


def _missing_hooks(client: str, file: SettingsFile) -> list[str]:
    hooks = dict(_our_hooks(file))
    return [event for event in known.EVENTS[client] if hooks and event not in hooks]


def _problems(client: str, file: SettingsFile) -> Iterator[str]:
    hooks = dict(_our_hooks(file))
    programs = [file.section(file.servers_key).get(SERVER, {}).get("command")]
    with suppress(ValueError):
        programs += [shlex.split(line.removeprefix("try { &"))[0] for line in hooks.values()]
    for program in filter(None, programs):
        if "=" not in program and not shutil.which(program):
            yield f"{program} is gone"
    if missing := _missing_hooks(client, file):
        yield f"there is no hook for {', '.join(missing)}"
    if hooks and _hooks_are_off(file):
        yield "this file switches all hooks off"


def _set_hooks(file: SettingsFile, wanted: Mapping[str, Any]) -> list[dict[str, str]]:
    """Leave exactly the wanted entries of ours, and all of everyone else's."""
    present, changes = dict(_our_hooks(file)), []
    for event in {**wanted, **present}:
        hooks = file.values.setdefault("hooks", {})
        groups, group = hooks.get(event, []), wanted.get(event)
        others = [rest for old in groups if (rest := _without_ours(old)) is not None]
        if group and [old for old in groups if old not in others] == [group]:
            continue
        hooks[event] = [*others, group] if group else others
        command = group["hooks"][0]["command"] if group else present[event]
        changes.append(_change(file, event in present, bool(group), f"hook {event}", command))
    return changes


def _set_server(file: SettingsFile, wanted: dict[str, Any] | None) -> list[dict[str, str]]:
    """Keys and variables that the user added to our entry stay."""
    old = file.section(file.servers_key).get(SERVER, {})
    if not isinstance(old, dict) or (old and "mcp" not in (old.get("args") or ())):
        raise file.refusal(f"another MCP server is called {SERVER} here")
    new = old | wanted if wanted else {}
    if wanted and isinstance(old.get("env"), dict):
        new["env"] = old["env"] | wanted.get("env", {})
    if new == old:
        return []
    servers = file.values.setdefault(file.servers_key, {})
    servers[SERVER] = new
    if not new:
        del servers[SERVER]
    command = shlex.join([str((new or old).get("command")), *map(str, (new or old)["args"])])
    return [_change(file, bool(old), bool(new), "MCP server", command)]


def _change(file: SettingsFile, was: bool, stays: bool, what: str, command: str) -> dict[str, str]:
    action = "remove" if not stays else "update" if was else "add"
    return {"file": str(file.path), "action": action, "what": what, "command": command}


def _our_hooks(file: SettingsFile) -> Iterator[tuple[str, str]]:
    """Each event that runs memtool, with the command."""
    for event, groups in file.section("hooks").items():
        if isinstance(groups, list):
            handlers = (handler for group in groups for handler in _handlers(group))
            yield from ((event, handler["command"]) for handler in handlers if _is_ours(handler))
        elif any(event in events for events in known.EVENTS.values()):
            raise file.refusal(f"`hooks.{event}` must be a list")


def _handlers(group: Any) -> list[Any]:
    handlers = group.get("hooks") if isinstance(group, dict) else None
    return handlers if isinstance(handlers, list) else []


def _is_ours(handler: Any) -> bool:
    return isinstance(handler, dict) and bool(_OUR_COMMAND.search(str(handler.get("command"))))


def _without_ours(group: Any) -> Any:
    """None when the group holds nothing else."""
    others = [handler for handler in _handlers(group) if not _is_ours(handler)]
    if len(others) == len(_handlers(group)):
        return group
    return {**group, "hooks": others} if others else None


def _is_installed(file: SettingsFile) -> bool:
    return any(_our_hooks(file)) or SERVER in file.section(file.servers_key)


def _found_empty(file: SettingsFile) -> list[str]:
    sections = [*file.found.items(), *file.section("hooks").items()]
    names = [name for name, value in sections if value in ({}, [])]
    return names + [_FILE] * (file.data is not None) + [_FOLDER] * file.path.parent.is_dir()


def _prune(values: dict[str, Any], before: Mapping[str, Any], kept: list[str]) -> None:
    """Drop the sections that this change emptied, unless they were empty to begin with."""
    if "hooks" in values and "hooks" in before:
        _prune(values["hooks"], before["hooks"], kept)
    for name, value in list(values.items()):
        if value in ({}, []) and before.get(name) and name not in kept:
            del values[name]


def _save(
    contents: Mapping[Path, tuple[bytes | None, bytes | None]], record: Mapping[str, list[str]]
) -> None:
    """Replace each old content with the new. If one file fails, the others are put back."""

    def put(path: Path, data: bytes | None) -> None:
        if data is not None:
            files.write(path.resolve(), data, durable=True)  # a link to a dotfile stays a link
            return
        path.unlink()
        if _FOLDER not in record.get(str(path), [_FOLDER]):
            with suppress(OSError):
                path.parent.rmdir()

    done: list[Path] = []
    try:
        for path, (old, new) in contents.items():
            if files.read(path) != old:
                raise MemtoolError("this file was changed just now", "try again", str(path))
            put(path, new)
            done.append(path)
            if old is None:
                path.chmod(0o600)  # clients later keep credentials in some of these
    except (OSError, MemtoolError):
        for path in done:
            put(path, contents[path][0])
        raise


def _hooks_are_off(file: SettingsFile) -> bool:
    def is_off(section: str, key: str) -> bool:
        values = file.found.get(section)
        return isinstance(values, dict) and values.get(key) is False

    switched = is_off("hooksConfig", "enabled") or is_off("features", "hooks")
    return switched or file.found.get("disableAllHooks") is True


def _warnings(opened: Mapping[Path, SettingsFile], scope: str) -> Iterator[str]:
    for path, file in opened.items():
        if _hooks_are_off(file):
            yield f"{path} switches all hooks off; memories arrive once they are on again."
    if scope == "project":
        yield "Approve the project's hooks and MCP server when asked."
        yield "These files name paths on this machine, so keep them out of commits."
