"""List the files under a folder, without entering folders that hold nothing of the user's."""

import os
import re
from pathlib import Path

from memtool.clients import known, rule_files
from memtool.git.repo import Repo, nul_split
from memtool.importers.location import Location, above_tool_folder, user_folders
from memtool.importers.report import Report

_CLIENT_FOLDERS = [f".{name}" for name in known.CLIENTS]
_OTHER_TOOLS_FOLDERS = (".kiro", ".serena")
_DEPENDENCIES = ("node_modules", "vendor", "third_party", "site-packages", "venv", "__pycache__")
# `templates`, also with a number or a mark before it, as in `99 - Templates` or `_templates`.
_TEMPLATE_FOLDER = re.compile(r"[\W\d_]*(templates|模板)[\W_]*", re.IGNORECASE)


def all_files(location: Location, report: Report) -> list[Path]:
    """Return the files in order of name, each folder's own before those of its subfolders."""
    ignored = _ignored_by_git(location)
    client_homes = user_folders()

    def report_unreadable(error: OSError) -> None:
        report.skip(location.label(Path(error.filename)), f"it cannot be read: {error.strerror}")

    files = []
    for parent, subfolders, names in os.walk(location.path, onerror=report_unreadable):
        to_enter = []
        for name in sorted(subfolders):
            if name == ".git":
                continue
            folder = Path(parent, name)
            reason = _reason_to_skip(folder, ignored, client_homes)
            if reason:
                report.pass_over(f"{location.label(folder)}/", reason)
            else:
                to_enter.append(name)
        subfolders[:] = to_enter  # `os.walk` goes on with what is left in this list

        folder = Path(parent)
        for name in sorted(names):
            if name != ".git":  # in a worktree it is a file
                files.append(folder / name)
    return files


def _ignored_by_git(location: Location) -> set[Path]:
    """Return what git ignores, if the path is a repository's root."""
    if not location.in_repository or location.path != location.root:
        return set()
    args = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    listing = Repo(location.root).query(*args)
    return {location.root / path for path in nul_split(listing)}


def _reason_to_skip(folder: Path, ignored: set[Path], client_homes: list[Path]) -> str | None:
    if folder.is_symlink():
        return "a link to a folder"
    if folder.name in _DEPENDENCIES or os.path.exists(folder / ".git"):
        return "another project's files"
    if _TEMPLATE_FOLDER.fullmatch(folder.name):
        return "templates"
    belongs_to_client = folder.parent.name in _CLIENT_FOLDERS or folder.parent in client_homes
    in_tool_folder = folder.parent.name in _OTHER_TOOLS_FOLDERS
    if in_tool_folder and not rule_files.is_in_rule_folder(folder / "any.md"):
        return "a client's own files"
    if belongs_to_client and folder.name != "rules":
        return "a client's own files"
    if above_tool_folder(folder) != folder:
        return None  # a folder such as `.cursor` is hidden, and often ignored, but holds rules
    if folder.name.startswith("."):
        return "a hidden folder"
    if folder in ignored:
        return "ignored by git"
    return None
