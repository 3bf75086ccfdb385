"""Merge two commits of a store, memory by memory.

Git pairs files by path and likeness, so it takes similar notes for renames of each other, and
archives new ones when a folder empties. Here a memory is followed by its id.
"""

import posixpath
import uuid
from collections.abc import Iterable

from memtool import files
from memtool.errors import MemtoolError
from memtool.format import document, layout, unchecked
from memtool.format.unchecked import RawFile
from memtool.git import objects, revisions
from memtool.git.log import Message
from memtool.git.repo import Change, Entry, Repo
from memtool.sync import merge_file, project_clashes


def merge(repo: Repo, ours: str, theirs: str, reader: str | None) -> tuple[str, list[str]]:
    """A commit that has both sides, and what the user should know about their conflicts."""
    base = revisions.merge_base(repo, ours, theirs)
    if base == ours:
        return theirs, []
    if base == theirs:
        return ours, []
    base = base or repo.empty_tree()
    ours, moved = project_clashes.separate(repo, base, ours, theirs)
    changes, conflicts = changes_for(repo, base, ours, theirs, reader)
    tree = objects.tree(repo, theirs, changes)
    message = Message("sync", "merge changes from another clone")
    return objects.commit(repo, tree, [ours, theirs], message), [*moved, *conflicts]


def changes_for(
    repo: Repo, base: str, ours: str, theirs: str, reader: str | None
) -> tuple[objects.Changes, list[str]]:
    """What `ours` changed since `base`, as changes to `theirs`, and their conflicts."""
    merger = _Merger(repo, base, ours, theirs, reader)
    return merger.run(), merger.conflicts


class _Merger:
    """Applies our changes to their tree."""

    def __init__(self, repo: Repo, base: str, ours: str, theirs: str, reader: str | None) -> None:
        self.repo = repo
        self.reader = reader
        self.content: dict[Entry, bytes] = {}
        self.conflicts: list[str] = []
        self.taken_paths = {entry.path.casefold() for entry in repo.tree(theirs)}
        self.ours = self._changes(base, ours)
        self.theirs = self._changes(base, theirs)

    def run(self) -> objects.Changes:
        """The changes that turn their tree into the merged one."""
        result: dict[str, Entry | None] = {}
        merged: list[Entry] = []
        for key, (before, ours) in self.ours.items():
            theirs = self.theirs[key].after if key in self.theirs else before
            if theirs:
                result[theirs.path] = None
                self.taken_paths.discard(theirs.path.casefold())
            merged += self._combine(before, ours, theirs)

        # What they have at a path stays there; a newcomer is the one that gets another name.
        staying = [entry for entry in merged if entry.path in result]
        newcomers = [entry for entry in merged if entry.path not in result]
        for entry in staying + newcomers:
            if entry.path.casefold() in self.taken_paths:
                entry = self._renamed(entry)
            result[entry.path] = entry
            self.taken_paths.add(entry.path.casefold())
        return result

    def _changes(self, base: str, side: str) -> dict[str, Change]:
        """One side's changes, keyed by the path in `base`. A new memory is keyed by its id."""
        before = _present(self.repo.changes(side, base))
        after = _present(self.repo.changes(base, side))
        old_memories = self._memories(before.values())
        new_memories = self._memories(after.values())
        old_paths = unchecked.pair(old_memories.values(), new_memories.values())
        found = {path: Change(entry) for path, entry in before.items()}
        for path, entry in after.items():
            key = path
            if path in new_memories:
                key = old_paths.get(path, new_memories[path].id)
            if key in found and found[key].after:  # a file copied by hand, id and all
                key = f"copy {path}"
            found[key] = Change(before.get(key), entry)
        return found

    def _memories(self, entries: Iterable[Entry]) -> dict[str, RawFile]:
        """The memories among these files, by path, read in one call of git."""
        wanted = [entry for entry in entries if layout.is_memory(entry.path)]
        self.content |= self.repo.read(wanted)
        return {entry.path: self._parsed(entry) for entry in wanted}

    def _combine(self, base: Entry | None, ours: Entry | None, theirs: Entry | None) -> list[Entry]:
        """The files that one file becomes: none, itself, or two if the sides clash."""
        if ours in (base, theirs):
            return [theirs] if theirs else []
        if theirs == base:
            return [ours] if ours else []
        if not (ours and theirs):
            kept = ours or theirs
            assert kept
            self._report(kept, "deleted on one side and changed on the other; it is kept")
            return [kept]
        if layout.is_memory(theirs.path):
            return self._combine_memory(base, ours, theirs)
        return self._combine_other(base, ours, theirs)

    def _combine_memory(self, base: Entry | None, ours: Entry, theirs: Entry) -> list[Entry]:
        if base:
            base_path, base_data = base.path, self._read(base)
        elif self._parsed(ours).body == self._parsed(theirs).body:
            # With no base, as when both sides imported it, it is taken to have been active.
            base_path = theirs.path.replace("/archived/", "/active/")
            base_data = b"---\nstatus: active\n---\n"
        else:
            return [theirs, self._copy(ours, theirs)]

        path = _merged_path(base_path, ours.path, theirs.path)
        our_data, their_data = self._read(ours), self._read(theirs)
        our_version = None
        try:
            data, clashed = merge_file.memory(self.repo, path, base_data, our_data, their_data)
            merged = document.parse(path, data, stored=data)
            if clashed:  # their side has won, so merge again with the sides swapped
                our_version, _ = merge_file.memory(self.repo, path, base_data, their_data, our_data)
        except MemtoolError:
            return [theirs, self._copy(ours, theirs)]

        entry = objects.blob(self.repo, path, data)
        if base and not merged.active and self._was_edited_while_active(base, [ours, theirs]):
            self._report(entry, "retired on one side; the other's edit is kept in it")
        if our_version:
            return [entry, self._copy(objects.blob(self.repo, path, our_version), entry)]
        return [entry]

    def _was_edited_while_active(self, base: Entry, sides: Iterable[Entry]) -> bool:
        text = self._parsed(base).body
        return any("/active/" in side.path and self._parsed(side).body != text for side in sides)

    def _copy(self, ours: Entry, kept: Entry) -> Entry:
        """Our version as a memory of its own, in dispute with theirs."""
        original = self._parsed(kept).id
        copy_id = str(uuid.uuid5(uuid.UUID(original), ours.blob))
        path = f"{ours.path[: -len('.md')]}-{copy_id[:4]}.md"
        self._report(ours, f"changed on both sides; this side's is now {path}")
        return self._amended(ours, path, {"id": copy_id, "copy_of": original})

    def _report(self, entry: Entry, outcome: str) -> None:
        if layout.is_memory(entry.path) and not self._parsed(entry).visible_to(self.reader):
            self.conflicts.append("another user's memory")
        else:
            self.conflicts.append(f"{entry.path}: {outcome}")

    def _combine_other(self, base: Entry | None, ours: Entry, theirs: Entry) -> list[Entry]:
        path = theirs.path
        if base:
            base_data = self._read(base)
        else:  # two stores that were made apart both began with the template
            base_data = files.read(files.packaged("template-repo") / path) or b""
        sides = (base_data, self._read(ours), self._read(theirs))
        try:
            if path == layout.CONFIG or layout.is_project_file(path):
                data, clashes = merge_file.settings(path, *sides)
                for key in clashes:
                    self._report(ours, f"`{key}` was set on both sides; the remote's value is kept")
            else:
                data = merge_file.lines(self.repo, *sides)
        except MemtoolError:
            beside = f"{path}.conflict-{ours.blob[:8]}"
            self._report(ours, f"changed on both sides; this side's is now {beside}")
            return [theirs, ours._replace(path=beside)]
        return [objects.blob(self.repo, path, data)._replace(mode=theirs.mode)]

    def _renamed(self, entry: Entry) -> Entry:
        """Give our file a free name, because the other side has a different file at its path."""
        stem, suffix = posixpath.splitext(entry.path)
        if not layout.is_memory(entry.path):
            return entry._replace(path=f"{stem}-{entry.blob[:8]}{suffix}")
        memory = self._parsed(entry)
        for ending in (memory.id[:4], memory.id[:8], entry.blob):
            path = f"{stem}-{ending}{suffix}"
            if path.casefold() not in self.taken_paths:
                break
        if memory.stated:
            return self._amended(entry, path, {})
        return self._amended(entry, path, {"id": memory.id})  # it was derived from the old name

    def _amended(self, entry: Entry, path: str, fields: dict[str, str]) -> Entry:
        try:
            return objects.blob(self.repo, path, document.amend(path, self._read(entry), fields))
        except MemtoolError:  # a broken header is carried over as it is
            return entry._replace(path=path)

    def _parsed(self, entry: Entry) -> RawFile:
        return RawFile(entry.path, self._read(entry))

    def _read(self, entry: Entry) -> bytes:
        if entry not in self.content:
            self.content |= self.repo.read([entry])
        return self.content[entry]


def _merged_path(base: str, ours: str, theirs: str) -> str:
    """Merge each part of a path separately, as one side may archive what the other renames."""
    sides = [path.rsplit("/", 2) for path in (base, ours, theirs)]
    parts = []
    for base_part, our_part, their_part in zip(*sides, strict=False):
        parts.append(our_part if their_part == base_part else their_part)
    return "/".join(parts)


def _present(changes: objects.Changes) -> dict[str, Entry]:
    return {path: entry for path, entry in changes.items() if entry}
