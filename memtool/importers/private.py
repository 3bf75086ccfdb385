"""Keep what is the user's own out of an import into a team's store."""

import re
from pathlib import Path

from memtool.errors import MemtoolError
from memtool.format import document
from memtool.git.repo import Repo
from memtool.importers.exports import ExportedMemory
from memtool.importers.location import Location
from memtool.importers.reader import Contents
from memtool.importers.report import Report
from memtool.importers.source import SourceFile

# `CLAUDE.local.md` and `AGENTS.override.md` are for one person, even if git does not ignore them.
_PERSONAL_NAME = re.compile(r"\.(local|override)\.", re.IGNORECASE)


def without_private(contents: Contents, location: Location, report: Report) -> Contents:
    """Return the contents without private files and memories, and report each of those."""
    private = _private_sources(contents, location)
    for source in sorted(private, key=lambda source: source.label):
        report.skip(source.label, "it is kept out of git; import it by name to share it")

    shared = Contents()
    shared.entries = [entry for entry in contents.entries if entry.source not in private]
    shared.sources = [source for source in contents.sources if source not in private]
    for exported in contents.exported:
        if _is_private_memory(exported):
            reason = "it is personal; `memtool add --store NAME TEXT` shares it"
            report.skip(exported.label, reason, exported.line)
        else:
            shared.exported.append(exported)
    return shared


def _private_sources(contents: Contents, location: Location) -> set[SourceFile]:
    # A user who names one file means to share it.
    sources = {entry.source for entry in contents.entries if entry.source.file != location.path}
    ignored = _ignored_by_git([source.file for source in sources], location)
    private = set()
    for source in sources:
        if source.file in ignored or _PERSONAL_NAME.search(source.file.name):
            private.add(source)
    return private


def _ignored_by_git(files: list[Path], location: Location) -> set[Path]:
    """Return those of the files that git ignores, or that link to one that it ignores."""
    paths_by_file = {}
    asked = [location.path]
    for file in files:
        # Git refuses the whole question if one path is outside the repository.
        paths = {path for path in (file, file.resolve()) if path.is_relative_to(location.root)}
        paths_by_file[file] = paths
        asked += paths
    answer = Repo(location.root).ignored(str(path) for path in asked)
    ignored = {Path(path) for path in answer}
    if location.path in ignored:
        return set()  # a user who names an ignored folder means the files in it
    return {file for file, paths in paths_by_file.items() if paths & ignored}


def _is_private_memory(exported: ExportedMemory) -> bool:
    try:
        return document.parse(exported.path, exported.data).is_private
    except MemtoolError:
        return False  # it is refused, with the reason, when it is restored
