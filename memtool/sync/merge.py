"""Merge two commits of a store, memory by memory.

Git pairs files by path and likeness, so it takes similar notes for renames of each other, and
archives new ones when a folder empties. Here a memory is followed by its id.
"""

import posixpath
import uuid
from functools import partial

from memtool import files
from memtool.errors import MemtoolError
from memtool.format import document, layout, unchecked
from memtool.format.unchecked import RawFile
from memtool.git import objects
from memtool.git.log import Message
from memtool.git.repo import Change, Entry, Repo
from memtool.sync import merge_file, namesakes


def merge(repo: Repo, ours: str, theirs: str, reader: str | None) -> tuple[str, list[str]]:
    """A commit that has both sides, and what the user should know about their conflicts."""
    base = repo.text("merge-base", ours, theirs, check=False)
    if base in (ours, theirs):
        return theirs if base == ours else ours, []
    base = base or repo.empty_tree()
    ours, moved = namesakes.separate(repo, base, ours, theirs)
    merger = _Merger(repo, base, ours, theirs, reader)
    tree = objects.tree(repo, theirs, merger.run())
    message = Message("sync", "merge changes from another clone")
    return objects.commit(repo, tree, [ours, theirs], message), [*moved, *merger.conflicts]


class _Merger:
    """Applies our changes to their tree."""

    def __init__(self, repo: Repo, base: str, ours: str, theirs: str, reader: str | None) -> None:
        self.repo, self.reader = repo, reader
        self.content: dict[Entry, bytes] = {}
        self.conflicts: list[str] = []
        self.result: dict[str, Entry | None] = {}
        self.taken = {entry.path.casefold() for entry in repo.tree(theirs)}
        self.ours, self.theirs = self._changes(base, ours), self._changes(base, theirs)

    def run(self) -> objects.Changes:
        placed: list[Entry] = []
        for key, (before, ours) in self.ours.items():
            theirs = self.theirs[key].after if key in self.theirs else before
            if theirs:
                self.result[theirs.path] = None
                self.taken.discard(theirs.path.casefold())
            placed += self._combine(before, ours, theirs)
        # What they have at a path stays there; a newcomer is the one that gets another name.
        for entry in sorted(placed, key=lambda entry: entry.path not in self.result):
            if entry.path.casefold() in self.taken:
                entry = self._renamed(entry)
            self.result[entry.path] = entry
            self.taken.add(entry.path.casefold())
        return self.result

    def _changes(self, base: str, side: str) -> dict[str, Change]:
        """One side's changes, keyed by the path in `base`. A new memory is keyed by its id."""
        ends = (self.repo.changes(side, base), self.repo.changes(base, side))
        before, after = ({path: entry for path, entry in end.items() if entry} for end in ends)
        memories = [
            [e for e in end.values() if layout.is_memory(e.path)] for end in (before, after)
        ]
        self.content |= self.repo.read([*memories[0], *memories[1]])
        old, new = ({entry.path: self._note(entry) for entry in end} for end in memories)
        sources = unchecked.pair(old.values(), new.values())
        found = {path: Change(entry) for path, entry in before.items()}
        for path, entry in after.items():
            key = sources.get(path, new[path].id) if path in new else path
            if found.get(key, Change()).after:  # a file copied by hand, id and all
                key = f"copy {path}"
            found[key] = Change(before.get(key), entry)
        return found

    def _combine(self, base: Entry | None, ours: Entry | None, theirs: Entry | None) -> list[Entry]:
        if ours in (base, theirs) or theirs == base:
            return list(filter(None, [merge_file.pick(base, ours, theirs)]))
        if not (ours and theirs):
            kept = ours or theirs
            assert kept
            self._report(kept, "deleted on one side and changed on the other; it is kept")
            return [kept]
        if layout.is_memory(theirs.path):
            return self._memory(base, ours, theirs)
        return self._other(base, ours, theirs)

    def _memory(self, base: Entry | None, ours: Entry, theirs: Entry) -> list[Entry]:
        bodies = {entry: self._note(entry).body for entry in (base, ours, theirs) if entry}
        if base is None and bodies[ours] != bodies[theirs]:
            return [theirs, self._copy(ours, theirs)]
        # With no base, as when both sides imported it, it is taken to have been active.
        start = base.path if base else theirs.path.replace("/archived/", "/active/")
        was = self._read(base) if base else b"---\nstatus: active\n---\n"
        path = _merged_path(start, ours.path, theirs.path)
        combine = partial(merge_file.memory, self.repo, path, was)
        try:
            data, clashed = combine(self._read(ours), self._read(theirs))
            merged = document.parse(path, data, stored=data)
            ours_first = combine(self._read(theirs), self._read(ours))[0] if clashed else None
        except MemtoolError:
            return [theirs, self._copy(ours, theirs)]
        entry = objects.blob(self.repo, path, data)
        edited = [side for side in (ours, theirs) if base and bodies[side] != bodies[base]]
        if not merged.active and any("/active/" in side.path for side in edited):
            self._report(entry, "retired on one side; the other's edit is kept in it")
        if ours_first:
            return [entry, self._copy(objects.blob(self.repo, path, ours_first), entry)]
        return [entry]

    def _copy(self, ours: Entry, kept: Entry) -> Entry:
        """Our version as a memory of its own, in dispute with theirs."""
        original = self._note(kept).id
        copy_id = str(uuid.uuid5(uuid.UUID(original), ours.blob))
        path = f"{ours.path[: -len('.md')]}-{copy_id[:4]}.md"
        self._report(ours, f"changed on both sides; this side's is now {path}")
        return self._amended(ours, path, {"id": copy_id, "copy_of": original})

    def _report(self, entry: Entry, outcome: str) -> None:
        shown = not layout.is_memory(entry.path) or self._note(entry).visible_to(self.reader)
        self.conflicts.append(f"{entry.path}: {outcome}" if shown else "another user's memory")

    def _other(self, base: Entry | None, ours: Entry, theirs: Entry) -> list[Entry]:
        path = theirs.path
        template = files.read(files.packaged("template-repo") / path) or b""
        sides = (self._read(base) if base else template, self._read(ours), self._read(theirs))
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
        note = self._note(entry)
        paths = (f"{stem}-{end}{suffix}" for end in (note.id[:4], note.id[:8], entry.blob))
        path = next(path for path in paths if path.casefold() not in self.taken)
        return self._amended(entry, path, {} if note.stated else {"id": note.id})

    def _amended(self, entry: Entry, path: str, fields: dict[str, str]) -> Entry:
        try:
            return objects.blob(self.repo, path, document.amend(path, self._read(entry), fields))
        except MemtoolError:  # a broken header is carried over as it is
            return entry._replace(path=path)

    def _note(self, entry: Entry) -> RawFile:
        return RawFile(entry.path, self._read(entry))

    def _read(self, entry: Entry) -> bytes:
        if entry not in self.content:
            self.content |= self.repo.read([entry])
        return self.content[entry]


def _merged_path(base: str, ours: str, theirs: str) -> str:
    """Merge each part of a path separately, as one side may archive what the other renames."""
    sides = (path.rsplit("/", 2) for path in (base, ours, theirs))
    return "/".join(o if t == b else t for b, o, t in zip(*sides, strict=False))
