"""The files that hold rules for assistants, and which of them a client loads by itself.

Each client's module lists its own. Everything here is worked out from those lists.
"""

import os
import re
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from memtool import fences
from memtool.clients import known
from memtool.clients.client import Client

MAX_INCLUDE_DEPTH = 4
_MAX_CHARACTERS = 100_000  # of a rule file that are searched for includes
_INCLUDE = r"(?<![^\s(:：])@([^\s`@\0]+\.mdc?)\b"
_ANY_DEPTH = "**/"
_ANY_DOCUMENT = ("*.md", "*.mdc")

# The rules of tools that memtool cannot be set up in. They can still be imported.
_OTHER_TOOLS_RULES = (
    "AGENT.md",
    ".windsurfrules",
    ".windsurf/rules/**/*.md",
    ".clinerules",
    ".clinerules/**/*.md",
    ".kiro/steering/**/*.md",
    ".serena/memories/**/*.md",
)


def is_rule_file(name: str) -> bool:
    """Return whether a file of this name holds rules for some tool, wherever it is."""
    return any(fnmatchcase(name.lower(), pattern) for pattern in _name_patterns())


def is_in_rule_folder(file: Path) -> bool:
    """Return whether a file is in a folder whose documents are all rules, such as .claude/rules."""
    path = file.as_posix()
    if any(f"/{folder}/" in path for folder in _project_rule_folders()):
        return True
    for client in known.each():
        for folder in _rule_folders(client.user_rules):
            if file.is_relative_to(client.user_folder().resolve() / folder):
                return True
    return False


@cache
def tool_folders() -> frozenset[str]:
    """Return the names of the hidden folders that assistants keep in a project or a home."""
    names = {f".{name}" for name in known.CLIENTS}
    for glob in _project_globs():
        first, slash, _ = glob.partition("/")
        if slash:
            names.add(first)
    return frozenset(names)


def folders_with_rules() -> frozenset[str]:
    """Return those of `tool_folders` that have a folder of rules, or are one."""
    return frozenset(folder.split("/")[0] for folder in _project_rule_folders())


def loads_itself(client_name: str, source: str, root: Path) -> bool:
    """Return whether a memory's `source` is a file that this client reads by itself at `root`.

    The source is a path from `root`, a full path that may start with `~`, or a note's name after
    the client's `notes_source`.
    """
    client = known.get(client_name)
    if client.notes_source and source.startswith(client.notes_source):
        return client.loads_note(source.removeprefix(client.notes_source), root)

    file = root / os.path.expanduser(source)
    if not os.path.isfile(file):
        return False
    if _looks_for(client, file, root):
        return True
    if file.parent == client.notes_folder(root):
        return client.loads_note(file.name, root)

    # A file that it does look for may be a link to this one, or include it with `@path`.
    loaded = _rule_files_near(client, file, root)
    if client.follows_includes:
        for _ in range(MAX_INCLUDE_DEPTH):
            for path in list(loaded):
                loaded.update(included_by(path, _start_of(path)))
    return os.path.realpath(file) in map(os.path.realpath, loaded)


def included_by(file: Path, text: str) -> list[Path]:
    """Return the Markdown files that this text of a rule file names with `@path`, outside code."""
    names = re.findall(_INCLUDE, fences.strip_code(text))
    return [Path(os.path.normpath(file.parent / os.path.expanduser(name))) for name in names]


def _project_globs() -> list[str]:
    """Return every tool's globs, without regard to how deep in a project they may start."""
    globs = list(_OTHER_TOOLS_RULES)
    for client in known.each():
        globs += client.project_rules
    return [glob.removeprefix(_ANY_DEPTH) for glob in globs]


@cache
def _name_patterns() -> set[str]:
    patterns = {glob.split("/")[-1].lower() for glob in _project_globs()}
    return patterns - {"*.md"}  # such a file holds rules only because of its folder


@cache
def _project_rule_folders() -> list[str]:
    return _rule_folders(tuple(_project_globs()))


def _rule_folders(globs: tuple[str, ...]) -> list[str]:
    folders = []
    for glob in globs:
        folder, _, name = glob.rpartition(f"/{_ANY_DEPTH}")
        if name in _ANY_DOCUMENT:
            folders.append(folder)
    return folders


def _looks_for(client: Client, file: Path, root: Path) -> bool:
    """Return whether the client looks for this very file, and prefers no other one beside it."""
    for name in client.preferred_rules.get(file.name, ()):
        if os.path.isfile(file.parent / name):
            return False
    if _matches(file, root, client.project_rules):
        return True
    return _matches(file, client.user_folder(), client.user_rules)


def _matches(file: Path, folder: Path, globs: tuple[str, ...]) -> bool:
    if not globs or not file.is_relative_to(folder):
        return False
    patterns = []
    for glob in globs:
        patterns.append(re.escape(glob).replace(r"\*\*/", "(.+/)?").replace(r"\*", "[^/]+"))
    return bool(re.fullmatch("|".join(patterns), file.relative_to(folder).as_posix()))


def _rule_files_near(client: Client, file: Path, root: Path) -> set[Path]:
    """Return the client's rule files with fixed names: in the usual places, and beside `file`."""
    names = {glob.split("/")[-1] for glob in (*client.project_rules, *client.user_rules)}
    found = set()
    for folder in {root, root / f".{client.name}", file.parent, client.user_folder()}:
        for name in names:
            path = folder / name
            if "*" not in name and os.path.isfile(path) and _looks_for(client, path, root):
                found.add(path)
    return found


def _start_of(file: Path) -> str:
    """Return the start of a regular file, or nothing if it cannot be read."""
    with suppress(OSError):
        if file.is_file():
            with file.open(encoding="utf-8-sig", errors="replace") as stream:
                return stream.read(_MAX_CHARACTERS)
    return ""
