"""What happened to each memory between two commits, whatever its file was called."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from memtool import secrets
from memtool.format import layout, unchecked
from memtool.format.unchecked import RawFile
from memtool.git.repo import Change, Entry, Repo, raw_diff
from memtool.text import shorten


class Changed(NamedTuple):
    """One memory before and after. A new one has no `before`, and a deleted one no `after`."""

    before: RawFile | None
    after: RawFile | None

    @property
    def latest(self) -> RawFile:
        file = self.after or self.before
        assert file, "a change has at least one side"
        return file

    @property
    def action(self) -> str:
        """One of add, delete, supersede, archive, restore and edit."""
        if self.before is None:
            return "add"
        if self.after is None:
            return "delete"
        if is_active(self.before) == is_active(self.after):
            return "edit"
        if is_active(self.after):
            return "restore"
        return "supersede" if self.after.field("superseded_by") else "archive"

    @property
    def reason(self) -> str:
        """The reason that this change wrote into the file, if any."""
        reason = self.after.field("reason") if self.after else ""
        if self.before and self.before.field("reason") == reason:
            return ""
        return reason


def is_active(file: RawFile) -> bool:
    folder = file.path.split("/")[-2]
    return folder == "active" and file.field("status").lower() in ("", "active")


def between(repo: Repo, old: str, new: str) -> list[Changed]:
    """Return the memories that differ between two commits."""
    output = repo.query("diff-tree", "-r", "-z", "--no-renames", old, new, "--", "memories")
    (found,) = paired(repo, [raw_diff(output)[""]])
    return found


def paired(repo: Repo, commits: Sequence[Sequence[Change]]) -> list[list[Changed]]:
    """Return each commit's changes to files as changes to memories, with one call of git."""
    entries: list[Entry | None] = []
    for changes in commits:
        for change in changes:
            entries.extend(change)
    files = _files(repo, entries)
    return [_pairs(changes, files) for changes in commits]


def _pairs(changes: Sequence[Change], files: Mapping[Entry, RawFile]) -> list[Changed]:
    before = {}
    after = []
    for old, new in changes:
        if old and old in files:
            before[old.path] = files[old]
        if new and new in files:
            after.append(files[new])
    old_paths = unchecked.pair(before.values(), after) if before else {}
    found = []
    for file in after:
        earlier = before.pop(old_paths[file.path]) if file.path in old_paths else None
        found.append(Changed(earlier, file))
    return found + [Changed(file, None) for file in before.values()]


def read(repo: Repo, entries: Iterable[Entry | None]) -> list[RawFile]:
    """Return the memories among these files."""
    return list(_files(repo, entries).values())


def _files(repo: Repo, entries: Iterable[Entry | None]) -> dict[Entry, RawFile]:
    wanted = [entry for entry in entries if entry and layout.is_memory(entry.path)]
    return {entry: RawFile(entry.path, data) for entry, data in repo.read(wanted).items()}


def excerpt(text: str, limit: int) -> str:
    """Return the start of someone's text for a message: one printable line, without secrets."""
    one_line = shorten(secrets.mask(text), limit)
    return "".join(character for character in one_line if character.isprintable())
