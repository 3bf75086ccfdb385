"""Adding the hooks and the MCP server to a client's settings, and removing them."""

import os
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypedDict

from memtool import files, platforms, state
from memtool.clients import extras, health, installed, known, originals, wiring
from memtool.clients.client import SERVER, Client
from memtool.clients.client_file import SettingsFile
from memtool.clients.originals import Edit
from memtool.clients.records import object_at
from memtool.errors import MemtoolError
from memtool.git.repo import Repo
from memtool.store import location


class Change(TypedDict):
    file: str
    action: str  # add, update or remove
    what: str
    command: str  # that the hook or the server runs


def setup(
    repo: Repo,
    client: Client,
    scope: str,
    project: Path,
    *,
    hooks: str | None,
    allow_tools: bool,
    status_line: bool,
    remove: bool,
    dry_run: bool,
) -> tuple[list[Change], list[str]]:
    """Change a client's files, all or none. Return the changes, and what the user must do."""
    hooks_path, server_path = client.settings_files(scope, project)
    if scope == "project":
        _require_inside(project, hooks_path)
        _require_inside(project, server_path)

    # Hooks and server may share a file, and a script is no settings file.
    opened = {}
    if client.hook_layout != "script":
        opened[hooks_path] = SettingsFile(hooks_path, client)
    if server_path not in opened:
        opened[server_path] = SettingsFile(server_path, client)

    wanted = None
    if not remove:
        hooks = hooks or _default_hooks(client, scope, project, opened.get(hooks_path))
        wanted = _wiring(repo, client, hooks)

    record = files.read_json(state.CLIENTS.of(repo), state.CLIENTS.name) or {}
    edits = []
    if client.hook_layout == "script":
        changes, edit = _plan_script(hooks_path, wanted)
        if changes:
            edits.append(edit)
            if edit.old is None:
                record[str(hooks_path)] = originals.describe_folders(hooks_path)
    else:
        changes = _set_hooks(opened[hooks_path], wanted)
    changes += _set_server(opened[server_path], wanted, allow_tools)
    if client.allow_rule and (allow_tools or remove):
        changes += _set_allow_rule(opened[hooks_path], remove)
    keeps_own_line = extras.has_own_status_line(client, scope, project)
    if client.has_status_line:
        changes += _set_status_line(opened[hooks_path], wanted, status_line and not keeps_own_line)

    for path, file in opened.items():
        if file.values == file.found:
            continue
        if not remove and not installed.is_in(file):
            record[str(path)] = originals.describe_file(file)
        edits.append(originals.edit_for(file, record.get(str(path), [])))

    if edits and not dry_run:
        originals.apply(edits, record)
        if repo.git_dir.is_dir():
            files.write_json(state.CLIENTS.of(repo), state.CLIENTS.name, record)
    if remove:
        return changes, []
    steps = _steps(client, opened, scope)
    if status_line and keeps_own_line:
        steps.append("Your own status line was kept. It can call `memtool status --line`.")
    return changes, steps


def is_present(client: Client) -> bool:
    """Return whether the client is installed. One that starts from a desktop may not be on PATH."""
    if any(platforms.find_program(program) for program in client.programs):
        return True
    return client.user_folder().is_dir()


def _require_inside(project: Path, path: Path) -> None:
    """A repository's links are its author's, and must not choose which file is written."""
    target = Path(os.path.realpath(path))
    root = project.resolve()
    if target.is_relative_to(root):
        parts = [part.lower() for part in target.relative_to(root).parts]
        if ".git" not in parts:
            return
    cause = f"a link leads from here to {target}, outside the project's files"
    raise MemtoolError(cause, "remove the link, or use `--scope user`", str(path))


def _default_hooks(client: Client, scope: str, project: Path, file: SettingsFile | None) -> str:
    """Return `server`, unless it cannot work here or the user has chosen commands before."""
    if file:
        for event, handler in installed.hooks(file):
            if event in client.served_events and not installed.is_served(handler):
                return "command"
    if scope == "project":
        for other in client.project_hooks_shared_with:
            if is_present(known.get(other)):
                return "command"
    if health.server_is_off(client, project):
        return "command"
    return "server"


def _wiring(repo: Repo, client: Client, hooks: str) -> wiring.Wiring:
    home = None
    if repo.root != location.home("~/.memtool"):
        home = repo.root
    server = None
    if hooks == "server":
        server = SERVER
    keys = health.key_variables(repo)
    return wiring.Wiring(client, wiring.installed_program(), home, server, keys)


def _set_hooks(file: SettingsFile, wanted: wiring.Wiring | None) -> list[Change]:
    """Leave exactly the wanted entries of memtool's in the file, and all of everyone else's."""
    present = dict(installed.hooks(file))
    wanted_entries = {}
    if wanted:
        wanted_entries = wanted.hooks()
        if file.client.hook_layout == "list":
            file.values.setdefault(originals.VERSION, 1)

    changes = []
    for event in wanted_entries | present:
        hooks = file.values.setdefault("hooks", {})
        entries = hooks.get(event, [])
        others = installed.without_ours(entries)
        ours = [entry for entry in entries if entry not in others]
        new = wanted_entries.get(event)
        if new and ours == [new]:
            continue
        hooks[event] = others
        if new:
            hooks[event].append(new)
        command = installed.command_of(new or present[event])
        changes.append(_change(file.path, ours, new, f"hook {event}", command))
    return changes


def _plan_script(path: Path, wanted: wiring.Wiring | None) -> tuple[list[Change], Edit]:
    """Return what changes in a client's JavaScript plugin, and the edit that does it."""
    old = files.read(path)
    if old is not None and not installed.script_words(old):
        raise MemtoolError("another plugin has this name", "rename it and try again", str(path))
    new = None
    if wanted:
        new = wanted.script()

    changes = []
    if old != new:
        command = shlex.join(installed.script_words(new or old))
        changes.append(_change(path, old, new, "plugin", command))
    return changes, Edit(path, old, new)


def _set_server(
    file: SettingsFile, wanted: wiring.Wiring | None, allow_tools: bool
) -> list[Change]:
    old = installed.server(file)
    new = {}
    if wanted:
        new = _merge_server(old, wanted.server_entry())
        if wanted.server:
            new = file.client.with_hook_tool(new)
        if allow_tools:
            new.update(file.client.allow_options)
    if new == old:
        return []

    servers = file.values.setdefault(file.client.servers_key, {})
    if new:
        servers[SERVER] = new
    else:
        del servers[SERVER]
    command = shlex.join(installed.words_of(new or old))
    return [_change(file.path, old, new, "MCP server", command)]


def _set_allow_rule(file: SettingsFile, remove: bool) -> list[Change]:
    rule = file.client.allow_rule
    rules = extras.allow_rules(file)
    if remove and rule in rules:
        action = "remove"
        rules = [other for other in rules if other != rule]
    elif not remove and rule not in rules:
        action = "add"
        rules = [*rules, rule]
    else:
        return []
    file.values.setdefault("permissions", {})["allow"] = rules
    return [Change(file=str(file.path), action=action, what="permission", command=rule)]


def _set_status_line(
    file: SettingsFile, wanted: wiring.Wiring | None, may_add: bool
) -> list[Change]:
    """Add memtool's status line, or update or remove the one that is there. Any other stays."""
    if not may_add and not extras.has_our_status_line(file):
        return []
    old = object_at(file.found, extras.STATUS_LINE)
    new = {}
    if wanted:
        new = old | wanted.status_line()
    if new == old:
        return []

    if new:
        file.values[extras.STATUS_LINE] = new
    else:
        del file.values[extras.STATUS_LINE]
    return [_change(file.path, old, new, "status line", (new or old)["command"])]


def _merge_server(old: dict[str, Any], wanted: dict[str, Any]) -> dict[str, Any]:
    """Return the wanted entry, with the keys, variables and choice of tools that the user added."""
    merged = old | wanted
    for key, value in wanted.items():
        if key not in old or key in ("command", "args"):
            continue
        if key == "tools":
            merged[key] = old[key]
        elif isinstance(old[key], dict) and isinstance(value, dict):
            merged[key] = old[key] | value
        elif isinstance(old[key], list) and isinstance(value, list):
            merged[key] = old[key] + [item for item in value if item not in old[key]]
    return merged


def _change(path: Path, old: object, new: object, what: str, command: str) -> Change:
    if not new:
        action = "remove"
    elif old:
        action = "update"
    else:
        action = "add"
    return Change(file=str(path), action=action, what=what, command=command)


def _steps(client: Client, opened: Mapping[Path, SettingsFile], scope: str) -> list[str]:
    """Return what is left for the user to do."""
    steps = list(client.approvals)
    for path, file in opened.items():
        if client.hooks_are_off(file.found):
            steps.append(f"{path} switches all hooks off; memories arrive once they are on again.")
    if scope == "project":
        steps.append("Approve the project's hooks and MCP server when asked.")
        steps.append("These files name paths on this machine, so keep them out of commits.")
    return steps
