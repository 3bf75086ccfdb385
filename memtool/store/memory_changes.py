"""What happened to each memory between two commits, whatever its file was called."""

from collections.abc import Iterable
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
    def paths(self) -> set[str]:
        return {file.path for file in self if file}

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
    return paired(repo, raw_diff(output)[""])


def paired(repo: Repo, changes: list[Change]) -> list[Changed]:
    """Return these changes to files as changes to memories."""
    before = {file.path: file for file in read(repo, [change.before for change in changes])}
    after = read(repo, [change.after for change in changes])
    old_paths = unchecked.pair(before.values(), after)
    found = []
    for file in after:
        earlier = before.pop(old_paths[file.path]) if file.path in old_paths else None
        found.append(Changed(earlier, file))
    return found + [Changed(file, None) for file in before.values()]


def read(repo: Repo, entries: Iterable[Entry | None]) -> list[RawFile]:
    """Return the memories among these files."""
    wanted = [entry for entry in entries if entry and layout.is_memory(entry.path)]
    return [RawFile(entry.path, data) for entry, data in repo.read(wanted).items()]


def excerpt(text: str, limit: int) -> str:
    """Return the start of someone's text for a message: one printable line, without secrets."""
    one_line = shorten(secrets.mask(text), limit)
    return "".join(character for character in one_line if character.isprintable())
