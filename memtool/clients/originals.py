"""Writing a client's settings files so that removing memtool leaves them as they were.

Removal deletes the sections, files and folders that it empties, except those that were there
before. So installing records, for each file's path, a list of what was there already:

    a name    a section that was empty, or the `version` of a file of hooks
    "."       the file itself
    ".."      its folder. If that was missing, the list has the paths of the missing ones above it
"""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from memtool import files
from memtool.clients.client_file import SettingsFile
from memtool.clients.records import object_at
from memtool.errors import MemtoolError

VERSION = "version"
_NESTED_SECTIONS = ("hooks", "permissions")
_FILE = "."
_FOLDER = ".."


class Edit(NamedTuple):
    """A file's content before and after. None means that there is no such file."""

    path: Path
    old: bytes | None
    new: bytes | None


def describe_file(file: SettingsFile) -> list[str]:
    """Return the record for a settings file that memtool is not in yet."""
    found = []
    entries = list(file.found.items())
    for section in _NESTED_SECTIONS:
        entries += object_at(file.found, section).items()
    for name, value in entries:
        if value in ({}, []) or name == VERSION:
            found.append(name)
    if file.data is not None:
        found.append(_FILE)
    return found + describe_folders(file.path)


def describe_folders(path: Path) -> list[str]:
    """Return the part of a file's record that is about its folders."""
    if path.parent.is_dir():
        return [_FOLDER]
    return [str(folder) for folder in path.parent.parents if not folder.exists()]


def edit_for(file: SettingsFile, original: list[str]) -> Edit:
    """Return the edit that stores the file's changed values, without what is now left over."""
    _drop_emptied(file.values, file.found, original)
    only_version = file.client.hook_layout == "list" and list(file.values) == [VERSION]
    if only_version and VERSION not in original:
        file.values.clear()

    content = file.content()
    is_empty = content.strip() in (b"", b"{}")
    if is_empty and _FILE not in original and not file.path.is_symlink():
        return Edit(file.path, file.data, None)
    return Edit(file.path, file.data, content)


def apply(edits: list[Edit], originals: Mapping[str, list[str]]) -> None:
    """Make all the edits. If one fails, the others are undone."""
    done = []
    try:
        for edit in edits:
            if files.read(edit.path) != edit.old:
                raise MemtoolError("this file was changed just now", "try again", str(edit.path))
            _put(edit.path, edit.new, originals)
            done.append(edit)
            if edit.old is None:
                edit.path.chmod(0o600)  # clients later keep credentials in some of these
    except (OSError, MemtoolError):
        for edit in done:
            _put(edit.path, edit.old, originals)
        raise


def _drop_emptied(values: dict[str, Any], before: Mapping[str, Any], original: list[str]) -> None:
    """Drop the sections that this change emptied, unless they were empty to begin with."""
    for section in _NESTED_SECTIONS:
        if isinstance(values.get(section), dict) and section in before:
            _drop_emptied(values[section], before[section], original)
    for name, value in list(values.items()):
        if value in ({}, []) and before.get(name) and name not in original:
            del values[name]


def _put(path: Path, data: bytes | None, originals: Mapping[str, list[str]]) -> None:
    """Write a file, or delete it together with the empty folders that were made for it."""
    if data is not None:
        files.write(path.resolve(), data, durable=True)  # a link to a dotfile stays a link
        return

    path.unlink()
    original = originals.get(str(path))
    if original is None or _FOLDER in original:
        return
    with suppress(OSError):  # something else has been put there since
        path.parent.rmdir()
        for folder in path.parent.parents:
            if str(folder) in original:
                folder.rmdir()
