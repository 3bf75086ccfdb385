"""Adding the hooks and the MCP server to a client's settings, and removing them."""

import os
import shlex
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from memtool import files, state
from memtool.clients import folders, health, installed, wiring
from memtool.clients.client_file import SettingsFile
from memtool.clients.known import CLIENTS, SERVER
from memtool.errors import MemtoolError
from memtool.git.repo import Repo
from memtool.store import location

_FILE, _FOLDER, _VERSION = ".", "..", "version"
Change = dict[str, str]


def setup(
    repo: Repo,
    client: str,
    scope: str,
    project: Path,
    *,
    hooks: str | None,
    remove: bool,
    dry_run: bool,
) -> tuple[list[Change], list[str]]:
    """Change a client's files, all or none. Gives the changes, and what the user must do."""
    known = CLIENTS[client]
    hooks_path, server_path = paths = folders.settings_files(client, scope, project)
    for path in paths if scope == "project" else ():
        _require_inside(project, path)
    opened = {path: SettingsFile(path, known) for path in paths if path.suffix != ".js"}
    hooks = hooks or _usual_hooks(client, scope, project, opened.get(hooks_path))
    wanted = wiring.Wiring(
        client,
        wiring.installed_program(),
        home=None if repo.root == location.home("~/.memtool") else repo.root,
        server=SERVER if hooks == "server" else None,
        keys=health.key_variables(repo),
    )
    record = files.recall(state.CLIENTS.of(repo), state.CLIENTS.name) or {}
    contents: dict[Path, tuple[bytes | None, bytes | None]] = {}
    if known.layout == "script":
        old, new = files.read(hooks_path), None if remove else wanted.script()
        if changes := _set_script(hooks_path, old, new):
            contents[hooks_path] = old, new
            record |= {} if old else {str(hooks_path): _found_folders(hooks_path)}
    else:
        changes = _set_hooks(opened[hooks_path], {} if remove else wanted.hooks())
    changes += _set_server(opened[server_path], None if remove else wanted.server_entry())

    for path, file in opened.items():
        if file.values != file.found:
            if not remove and not installed.is_in(file):
                record[str(path)] = _found_empty(file)
            contents[path] = file.data, _content(file, record.get(str(path), []))
    if contents and not dry_run:
        _save(contents, record)
        if repo.git_dir.is_dir():
            files.remember(state.CLIENTS.of(repo), state.CLIENTS.name, record)
    return changes, [] if remove else [*known.approvals, *_warnings(opened, scope)]


def is_present(client: str) -> bool:
    """Whether the client is installed. One that starts from a desktop may not be on PATH."""
    return any(map(shutil.which, CLIENTS[client].programs)) or folders.of_user(client).is_dir()


def _usual_hooks(client: str, scope: str, project: Path, file: SettingsFile | None) -> str:
    """The server, unless it cannot work here or the user has chosen commands."""
    prompt = dict(installed.hooks(file)).get("UserPromptSubmit") if file else None
    chosen = prompt and "--client" in installed.command_of(prompt)  # 0.1 gave no choice, or flag
    # Copilot CLI reads this file too, and refuses all of it if a hook calls a server.
    shared = (client, scope) == ("claude", "project") and is_present("copilot")
    return "command" if chosen or shared or health.server_is_off(client, project) else "server"


def _require_inside(project: Path, path: Path) -> None:
    """A repository's links are its author's, and must not choose which file is written."""
    target, root = Path(os.path.realpath(path)), project.resolve()
    if not target.is_relative_to(root) or ".git" in map(str.lower, target.relative_to(root).parts):
        cause = f"a link leads from here to {target}, outside the project's files"
        raise MemtoolError(cause, "remove the link, or use `--scope user`", str(path))


def _set_hooks(file: SettingsFile, wanted: Mapping[str, Any]) -> list[Change]:
    """Leave exactly the wanted entries of ours, and all of everyone else's."""
    present, changes = dict(installed.hooks(file)), []
    if wanted and file.client.layout == "list":
        file.values.setdefault(_VERSION, 1)
    for event in {**wanted, **present}:
        hooks = file.values.setdefault("hooks", {})
        entries, entry = hooks.get(event, []), wanted.get(event)
        others = [rest for old in entries if (rest := installed.without_ours(old)) is not None]
        if entry and [old for old in entries if old not in others] == [entry]:
            continue
        hooks[event] = [*others, entry] if entry else others
        command = installed.command_of(entry or present[event])
        changes.append(_change(file.path, event in present, entry, f"hook {event}", command))
    return changes


def _set_script(path: Path, old: bytes | None, new: bytes | None) -> list[Change]:
    if old is not None and not installed.script_words(old):
        raise MemtoolError("another plugin has this name", "rename it and try again", str(path))
    command = shlex.join(installed.script_words(new or old))
    return [] if old == new else [_change(path, old, new, "plugin", command)]


def _set_server(file: SettingsFile, wanted: dict[str, Any] | None) -> list[Change]:
    """Keys and variables that the user added to our entry stay, as does a choice of tools."""
    old = installed.server(file)
    new = old | wanted if wanted else {}
    for key in old.keys() & (wanted or {}).keys():
        if isinstance(old[key], dict) and isinstance(new[key], dict):
            new[key] = old[key] | new[key]
        elif key == "tools":
            new[key] = old[key]
        elif key in ("env_vars", "omit_tools_from") and isinstance(old[key], list):
            new[key] = old[key] + [name for name in new[key] if name not in old[key]]
    if new == old:
        return []
    servers = file.values.setdefault(file.client.servers_key, {})
    servers[SERVER] = new
    if not new:
        del servers[SERVER]
    return [_change(file.path, old, new, "MCP server", shlex.join(installed.words_of(new or old)))]


def _change(path: Path, old: object, new: object, what: str, command: str) -> Change:
    action = "remove" if not new else "update" if old else "add"
    return {"file": str(path), "action": action, "what": what, "command": command}


def _found_empty(file: SettingsFile) -> list[str]:
    """What must stay when memtool is removed, although it will then hold nothing."""
    sections = [*file.found.items(), *file.section("hooks").items()]
    names = [name for name, value in sections if value in ({}, []) or name == _VERSION]
    return names + [_FILE] * (file.data is not None) + _found_folders(file.path)


def _found_folders(path: Path) -> list[str]:
    """A mark if the file's folder is there, or else the folders further up that are missing too."""
    if path.parent.is_dir():
        return [_FOLDER]
    return [str(folder) for folder in path.parent.parents if not folder.exists()]


def _content(file: SettingsFile, kept: list[str]) -> bytes | None:
    """None if the file is to be deleted."""
    _prune(file.values, file.found, kept)
    if file.client.layout == "list" and list(file.values) == [_VERSION] and _VERSION not in kept:
        file.values.clear()
    content = file.content()
    bare = content.strip() in (b"", b"{}") and _FILE not in kept and not file.path.is_symlink()
    return None if bare else content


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
        if _FOLDER not in (found := record.get(str(path), [_FOLDER])):
            with suppress(OSError):
                for folder in [path.parent, *(up for up in path.parents if str(up) in found)]:
                    folder.rmdir()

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


def _warnings(opened: Mapping[Path, SettingsFile], scope: str) -> Iterator[str]:
    for path, file in opened.items():
        if health.hooks_are_off(file):
            yield f"{path} switches all hooks off; memories arrive once they are on again."
    if scope == "project":
        yield "Approve the project's hooks and MCP server when asked."
        yield "These files name paths on this machine, so keep them out of commits."
