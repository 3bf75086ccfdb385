"""What is remembered about a repository whose rule files are followed, for all its worktrees."""

from __future__ import annotations

import os
from dataclasses import asdict, dataclass, field
from pathlib import Path

from memtool import files, state
from memtool.context import Context
from memtool.git.repo import Repo
from memtool.importers.stored import ImportedMemory, StoreContents
from memtool.store import followed
from memtool.text import short_hash

_FORMAT = 1


@dataclass
class History:
    """Paths are relative to the repository's root."""

    # The folders that the user has imported, in which new files are imported too.
    folders: list[str] = field(default_factory=list)
    # The kind as which each file was read.
    kinds: dict[str, str] = field(default_factory=dict)
    # The ids of the memories that each branch's files held when they were last read.
    held_by_branch: dict[str, list[str]] = field(default_factory=dict)
    # For each memory that was changed unasked: its key before, which is empty for a new memory,
    # and its content hash after. A memory that has that key again had the change undone.
    changes: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def load(cls, ctx: Context, root: Path) -> History:
        return cls(**files.read_json(_file(ctx, root), _FORMAT) or {})

    def save(self, ctx: Context, root: Path) -> None:
        files.write_json(_file(ctx, root), _FORMAT, asdict(self))

    def held_elsewhere(self, ctx: Context, root: Path) -> set[str]:
        """Return the ids of the memories that the other branches and checkouts hold."""
        repo = Repo(root)
        ids = set()
        others = self.held_by_branch.keys() - {repo.branch()}
        if others:
            listing = repo.text("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads")
            for branch in others.intersection(listing.split("\n")):
                ids.update(self.held_by_branch[branch])
        for record in followed.load_all(ctx.repo, ctx.user):
            if record["root"] == str(root):
                continue
            changed = followed.changed_paths(record)
            for path, held in record["held"].items():
                if path not in changed:
                    ids.update(held)
        return ids

    def undone(self, existing: StoreContents) -> set[str]:
        """Return the ids and the content hashes of the changes that the user has taken back."""
        keys = {one.memory.id: str(one.key) for one in existing.imported}
        undone = set()
        for memory_id, (key_before, content_after) in self.changes.items():
            if not key_before:
                if memory_id not in existing.ids:
                    undone.add(content_after)
            elif keys.get(memory_id) == key_before:
                was_archived = content_after in key_before
                undone.add(memory_id if was_archived else content_after)
        return undone

    def record_changes(self, before: list[ImportedMemory], after: list[ImportedMemory]) -> None:
        """Remember what an import has changed, so that an `undo` of it can be recognised."""
        keys_before = {one.memory.id: str(one.key) for one in before}
        for imported in after:
            key_before = keys_before.get(imported.memory.id, "")
            if key_before != str(imported.key):
                self.changes[imported.memory.id] = [key_before, imported.key.content]


def _file(ctx: Context, root: Path) -> Path:
    name = short_hash(f"{os.path.realpath(Repo(root).common_dir())} {ctx.user}")
    return state.FOLLOWED.of(ctx.repo) / f"repository-{name}.json"
