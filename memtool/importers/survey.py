"""Choose the files to read under the imported path, and the kind to read each one as."""

import os
from pathlib import Path
from typing import NamedTuple

from memtool.clients import rule_files
from memtool.format import layout
from memtool.importers import kinds, walk
from memtool.importers.kinds import Kind
from memtool.importers.location import Location, path_text, user_folders
from memtool.importers.report import Report
from memtool.text import count

_NOT_A_DOCUMENT = "not Markdown or reStructuredText"
_EXPORT_SUFFIXES = (".jsonl", ".ndjson", ".json")
_SIGNS_OF_CODE = {
    "package.json",
    "pyproject.toml",
    "go.mod",
    "Cargo.toml",
    "pom.xml",
    "node_modules",
    "src",
}
_SIGNS_OF_NOTES = {".obsidian", ".basic-memory"}


class Survey(NamedTuple):
    """The files to read, each with its kind.

    `is_project_root` says that the path is the root of a code project. Only rule files and
    decision records are read there, as its other documents are not notes.
    """

    location: Location
    files: dict[Path, Kind]
    is_project_root: bool = False


def find_files(location: Location, chosen_kind: Kind | None, report: Report) -> Survey:
    """Choose the files to read, and report the others. `chosen_kind` is the one from `--as`."""
    if not location.path.is_dir():
        return Survey(location, {location.path: _kind_of_single_file(location, chosen_kind)})

    files = walk.all_files(location, report)
    if _is_store(location.path):
        return Survey(location, _files_of_store(location, files, report))
    suggested = kinds.from_paths(files, location.root)
    if not chosen_kind and _is_project_root(location.path, suggested):
        return Survey(location, _files_of_project(location, suggested, report), True)
    return Survey(location, _files_of_folder(location, suggested, chosen_kind, report))


def _kind_of_single_file(location: Location, chosen_kind: Kind | None) -> Kind:
    file = location.path
    suffix = file.suffix.lower()
    is_pipe = not file.is_file()
    if is_pipe or suffix in _EXPORT_SUFFIXES:
        return Kind.EXPORT
    kind = chosen_kind or kinds.from_paths([file], location.root)[file]
    if kind:
        return kind
    if kinds.is_document(file) or suffix == ".txt":
        return Kind.NOTES
    return Kind.EXPORT


def _files_of_store(location: Location, files: list[Path], report: Report) -> dict[Path, Kind]:
    chosen = {}
    for file in files:
        if layout.is_memory(path_text(file.relative_to(location.path))):
            chosen[file] = Kind.MEMORY
        else:
            report.pass_over(location.label(file), "not one of that store's memories")
    return chosen


def _files_of_project(
    location: Location, suggested: dict[Path, Kind | None], report: Report
) -> dict[Path, Kind]:
    chosen = {}
    other_files = 0  # the code itself, which is too much to list
    for file, kind in suggested.items():
        if kind:
            chosen[file] = kind
        elif kinds.is_document(file):
            reason = "not an instruction, rule or decision file (`--as notes` takes it)"
            report.pass_over(location.label(file), reason)
        else:
            other_files += 1
    if other_files:
        report.pass_over(count(other_files, "other file"), _NOT_A_DOCUMENT)
    return chosen


def _files_of_folder(
    location: Location, suggested: dict[Path, Kind | None], chosen_kind: Kind | None, report: Report
) -> dict[Path, Kind]:
    chosen: dict[Path, Kind] = {}
    for file, kind in suggested.items():
        if kind is Kind.RULES:  # a rule file stays one, whatever `--as` says
            chosen[file] = kind
        elif kinds.is_document(file):
            chosen[file] = chosen_kind or kind or Kind.NOTES
        else:
            report.pass_over(location.label(file), _NOT_A_DOCUMENT)
    return chosen


def _is_store(folder: Path) -> bool:
    return (folder / layout.CONFIG).is_file() and (folder / "memories/global").is_dir()


def _is_project_root(folder: Path, suggested: dict[Path, Kind | None]) -> bool:
    """Tell a project's root from a folder of notes, which may be kept in git too."""
    names = set(os.listdir(folder))
    if names & _SIGNS_OF_CODE:
        return True
    # A client's folder is read in the same way: for its rules, and not for its other documents.
    if folder.name in rule_files.tool_folders() or folder in user_folders():
        return True

    has_git = ".git" in names
    if names & _SIGNS_OF_NOTES or ("MEMORY.md" in names and not has_git):
        return False
    has_rule_file = any(rule_files.is_rule_file(name) for name in names)
    has_rules = has_rule_file or bool(names & rule_files.folders_with_rules())
    if has_git and has_rules:
        return True
    if has_git or has_rules:
        return not _is_mostly_notes(suggested)
    return False


def _is_mostly_notes(suggested: dict[Path, Kind | None]) -> bool:
    notes = 0
    for file, kind in suggested.items():
        if file.suffix == ".md" and file.stem.lower() != "readme" and kind in (None, Kind.NUMBERED):
            notes += 1
    return notes > len(suggested) / 2
