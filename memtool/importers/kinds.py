"""Tell what a file holds from its name and its folder."""

import re
from enum import StrEnum
from pathlib import Path

from memtool.errors import MemtoolError
from memtool.importers import replacements
from memtool.importers.location import Location, above_tool_folder, path_text


class Kind(StrEnum):
    NOTES = "notes"
    RULES = "rules"
    DECISIONS = "decisions"
    NUMBERED = "numbered"  # a decision record or a note: only its text can tell
    EXPORT = "export"  # what `memtool export` wrote
    MEMORY = "memory"  # a file in another store's `memories/`


CHOICES = ("notes", "rules", "decisions")  # the kinds that the user can ask for
DOCUMENT_SUFFIXES = (".md", ".mdc", ".markdown", ".rst")

RULE_FILE = re.compile(
    r"(?i)(claude(\.local)?|agents?(\.override)?|gemini|qwen|copilot-instructions)\.md"
    r"|.*\.instructions\.md|\.(cursor|windsurf|cline)rules|.*\.mdc"
)
_RULE_FOLDER = re.compile(r"/\.((claude|cursor|windsurf)/rules|clinerules)/")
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


def from_path(file: Path, location: Location) -> Kind | None:
    """Return the kind that a file's path suggests, or None if it suggests none."""
    if RULE_FILE.fullmatch(file.name):
        return Kind.RULES
    if not is_document(file):
        return None
    path = file.as_posix()
    in_rules = _RULE_FOLDER.search(path) or path.startswith(f"{location._claude}/rules/")
    if file.name.lower() == "memory.md" or in_rules:
        return Kind.RULES
    folders_from_root = file.parts[len(location.root.parts) - 1 : -1]  # with the root's own name
    if any(_RECORD_FOLDER.fullmatch(name) for name in folders_from_root):
        return Kind.DECISIONS
    if _RECORD_NAME.match(file.name):
        return Kind.DECISIONS
    if replacements.record_number(file.stem):
        return Kind.NUMBERED
    return None


def governed_folder(rule_file: Path, root: Path) -> str:
    """Return the subfolder that a rule file applies to, or an empty string for the whole root."""
    if not (RULE_FILE.fullmatch(rule_file.name) or _RULE_FOLDER.search(rule_file.as_posix())):
        return ""
    folder = above_tool_folder(rule_file.parent)
    # No client loads these from an ordinary folder, so that folder says nothing about them.
    if folder == rule_file.parent and rule_file.name.endswith((".mdc", ".instructions.md")):
        return ""
    if root not in folder.parents:
        return ""
    return path_text(folder.relative_to(root))
