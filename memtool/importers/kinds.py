"""Tell what a file holds from its name and its folder."""

import re
from enum import StrEnum
from pathlib import Path

from memtool.clients import rule_files
from memtool.errors import MemtoolError
from memtool.importers import replacements
from memtool.importers.location import above_tool_folder, path_text


class Kind(StrEnum):
    NOTES = "notes"
    RULES = "rules"
    DECISIONS = "decisions"
    NUMBERED = "numbered"  # a decision record or a note: only its text can tell
    INCLUDED = "included"  # rules that are read only while a rule file names them with `@path`
    EXPORT = "export"  # what `memtool export` wrote
    MEMORY = "memory"  # a file in another store's `memories/`


CHOICES = ("notes", "rules", "decisions")  # the kinds that the user can ask for
DOCUMENT_SUFFIXES = (".md", ".mdc", ".markdown", ".rst")

_RECORD_FOLDER = re.compile(
    r"""
      adrs? | rfcs? | peps?
    | (\w+[-_ ])? decisions? ([-_ ](records?|log))?   # architecture-decision-records
    | .* 决策 (记录)?
    """,
    re.VERBOSE | re.IGNORECASE,
)
_RECORD_NAME = re.compile(r"adr[-_ ]?\d", re.IGNORECASE)


def parse(name: str | None) -> Kind | None:
    """Return the kind that the user asked for, if any."""
    if name is None:
        return None
    if name not in CHOICES:
        raise MemtoolError(f"{name!r} is not a kind of file", f"use one of {', '.join(CHOICES)}")
    return Kind(name)


def is_document(file: Path) -> bool:
    return file.suffix.lower() in DOCUMENT_SUFFIXES


def from_paths(files: list[Path], root: Path) -> dict[Path, Kind | None]:
    """Return the kind that each file's path suggests, or None where it suggests none."""
    by_folder: dict[Path, Kind | None] = {}  # many files share a folder, which is looked at once
    suggested = {}
    for file in files:
        if file.parent not in by_folder:
            by_folder[file.parent] = _from_folder(file, root)
        suggested[file] = _from_name(file, by_folder[file.parent])
    return suggested


def governed_folder(rule_file: Path, root: Path) -> str:
    """Return the subfolder that a rule file applies to, or an empty string for the whole root."""
    folder = above_tool_folder(rule_file.parent)
    has_known_name = rule_files.is_rule_file(rule_file.name)
    if folder == rule_file.parent:
        # From an ordinary folder, clients load only files such as CLAUDE.md.
        is_loaded = has_known_name and not rule_file.name.endswith((".mdc", ".instructions.md"))
    else:
        is_loaded = has_known_name or rule_files.is_in_rule_folder(rule_file)
    if not is_loaded or root not in folder.parents:
        return ""
    return path_text(folder.relative_to(root))


def _from_folder(file: Path, root: Path) -> Kind | None:
    """Return the kind of all the documents in a file's folder, if they have one."""
    if rule_files.is_in_rule_folder(file):
        return Kind.RULES
    folders_from_root = file.parts[len(root.parts) - 1 : -1]  # with the root's own name
    if any(_RECORD_FOLDER.fullmatch(name) for name in folders_from_root):
        return Kind.DECISIONS
    return None


def _from_name(file: Path, folder_kind: Kind | None) -> Kind | None:
    if rule_files.is_rule_file(file.name) or file.name.lower() == "memory.md":
        return Kind.RULES
    if not is_document(file):
        return None
    if folder_kind:
        return folder_kind
    if _RECORD_NAME.match(file.name):
        return Kind.DECISIONS
    if replacements.record_number(file.stem):
        return Kind.NUMBERED
    return None
