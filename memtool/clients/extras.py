"""What `setup` adds only if the user agrees: permission for the tools, and a status line."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from memtool.clients import installed
from memtool.clients.client import Client
from memtool.clients.client_file import SettingsFile
from memtool.clients.records import object_at, string_at
from memtool.errors import MemtoolError

STATUS_LINE = "statusLine"
# The whole command as `setup` writes it. A line of the user's that also calls memtool is theirs.
_WORD = r"""(?:[^\s'";&|]|'[^']*'|"'")+"""
_OUR_STATUS_LINE = re.compile(
    rf"(?:MEMTOOL_HOME={_WORD} )?(?:{_WORD} -P -m memtool|{_WORD}(?:memtool|memtool\.exe|'))"
    r" status --line 2>/dev/null",
    re.IGNORECASE,
)


def can_allow_tools(client: Client, scope: str, project: Path) -> bool:
    """Return whether the client asks before memtool's tools run, and `setup` can change that."""
    hooks_path, server_path = client.settings_files(scope, project)
    if client.allow_rule:
        return client.allow_rule not in allow_rules(SettingsFile(hooks_path, client))
    entry = installed.server(SettingsFile(server_path, client))
    return any(name not in entry for name in client.allow_options)


def allow_rules(file: SettingsFile) -> list[Any]:
    rules = file.section("permissions").get("allow", [])
    if not isinstance(rules, list):
        raise file.refusal("`permissions.allow` must be a list")
    return rules


def can_add_status_line(client: Client, scope: str, project: Path) -> bool:
    """Return whether the client has room for a status line, and shows none yet."""
    return client.has_status_line and not _files_with_status_line(client, scope, project)


def has_own_status_line(client: Client, scope: str, project: Path) -> bool:
    """Return whether the user has a status line that memtool's would replace or hide."""
    found = _files_with_status_line(client, scope, project)
    return any(not has_our_status_line(file) for file in found)


def has_our_status_line(file: SettingsFile) -> bool:
    command = string_at(object_at(file.found, STATUS_LINE), "command")
    return "memtool" in command and bool(_OUR_STATUS_LINE.fullmatch(command))


def _files_with_status_line(client: Client, scope: str, project: Path) -> list[SettingsFile]:
    if not client.has_status_line:
        return []
    paths = [client.settings_files("user", project)[0]]
    if scope == "project":
        paths.append(client.settings_files(scope, project)[0])
        paths += [project / name for name in client.shared_project_files]

    found = []
    for path in paths:
        with suppress(MemtoolError, OSError):  # the client cannot read such a file either
            file = SettingsFile(path, client)
            if STATUS_LINE in file.found:
                found.append(file)
    return found
