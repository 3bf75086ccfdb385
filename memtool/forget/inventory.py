"""Everything in one store that could be forgotten, and which of it is one memory."""

from collections.abc import Iterable
from typing import NamedTuple

from memtool.forget import tombstones, worktree
from memtool.forget.traces import Traces
from memtool.forget.versions import Past, Versions
from memtool.format.refs import Named, Target
from memtool.format.unchecked import RawFile, is_derived
from memtool.git import references, remote
from memtool.git.repo import Entry, Repo


class _Choice(NamedTuple):
    """The versions in one store that are to be forgotten."""

    committed: set[Entry]
    uncommitted: list[RawFile]


class Inventory:
    """The memories in every commit of a store, and in its uncommitted files."""

    def __init__(self, repo: Repo) -> None:
        remote.deepen(repo)
        self.repo = repo
        self._head = repo.tree("HEAD")
        self._past = Past(repo, references.Refs(repo).tips)
        self._versions = Versions(self._past)
        self._at_head = self._past.memories_among(self._head)
        self._uncommitted = []
        for file in worktree.uncommitted_markdown(repo):
            if file.is_memory or worktree.is_in_inbox(file):
                self._uncommitted.append(file)

    def targets(self, store: str, reader: str | None) -> list[Target]:
        """Return every path that the reader's memories ever had, the present ones last."""
        versions = [*self._past.memories.values(), *self._uncommitted, *self._at_head.values()]
        projects = {}
        hidden = set()
        for version in versions:
            projects[_identity(version)] = version.project
            if not version.visible_to(reader):
                hidden.add(_identity(version))

        targets = []
        for version in versions:
            if _identity(version) not in hidden:
                project = projects[_identity(version)]
                targets.append(Target(version.id, version.path, project, store))
        return targets

    def traces_of_memory(self, memory: Named) -> Traces:
        """Find all versions of the memory that has, or last had, this id and path."""
        with_id = self._versions.with_id(memory.id)
        uncommitted = [file for file in self._uncommitted if file.id == memory.id]
        if not is_derived(memory.id):
            return self._traces(_Choice(self._versions.related(with_id), uncommitted))

        # Other memories may have this id too, so start from the one file that was named.
        committed_there = [entry for entry in with_id if entry.path == memory.path]
        at_head = [entry for entry in committed_there if entry in self._at_head]
        uncommitted_there = [file for file in uncommitted if file.path == memory.path]
        if at_head:
            committed = self._versions.related(at_head)
        elif uncommitted_there:
            committed = set()
        else:
            committed = self._versions.related(committed_there[-1:])

        # A file that was moved by hand, as into archived/, is at a new path and not at its old one.
        was_moved_away = bool(at_head) and worktree.read(self.repo, memory.path) is None
        if was_moved_away:
            return self._traces(_Choice(committed, uncommitted))
        return self._traces(_Choice(committed, uncommitted_there))

    def version_with_mark(self, short_id: str, mark: str) -> RawFile | None:
        """Return the committed version that has this `RawFile.mark`, if there is one."""
        for version in self._past.memories.values():
            if version.id.startswith(short_id) and version.mark == mark:
                return version
        return None

    def copies_of(self, originals: Iterable[RawFile]) -> dict[Entry, RawFile]:
        """Return the committed versions of those memories that another store has too."""
        return self._past.memories_among(self._copies(originals).committed)

    def traces_of_copies(self, originals: Iterable[RawFile]) -> Traces:
        """Find the memories that were moved here from another store, or to it from here."""
        return self._traces(self._copies(originals))

    def tombstones_for(self, versions: Iterable[RawFile]) -> Traces:
        """Return traces that only add tombstones, for memories that this store has never had."""
        return Traces(self._past, tombstones.extended(self._tombstones(), versions), self._head)

    def _copies(self, originals: Iterable[RawFile]) -> _Choice:
        committed = []
        uncommitted = []
        for original in originals:
            for entry in self._versions.with_id(original.id):
                if _is_same_memory(original, self._past.memories[entry]):
                    committed.append(entry)
            for file in self._uncommitted:
                if _is_same_memory(original, file) and file not in uncommitted:
                    uncommitted.append(file)
        return _Choice(self._versions.related(committed), uncommitted)

    def traces_of_user(self, user: str) -> Traces:
        """Find the memories that were ever this user's, except those that HEAD gives to others."""
        own = [entry for entry, file in self._past.memories.items() if file.belongs_to(user)]
        committed = self._same_memories(own)
        given_away = []
        for entry, version in self._at_head.items():
            if entry in committed and not version.belongs_to(user):
                given_away.append(entry)
        committed -= self._same_memories(given_away)

        kept = set()
        for entry, version in self._at_head.items():
            if entry not in committed:
                kept.add(_identity(version))
        uncommitted = []
        for file in self._uncommitted:
            if file.belongs_to(user) and _identity(file) not in kept:
                uncommitted.append(file)
        return self._traces(_Choice(committed, uncommitted))

    def _same_memories(self, entries: Iterable[Entry]) -> set[Entry]:
        """Return all versions of these memories, also any that only a random id ties to them."""
        same = set()
        for entry in entries:
            same.add(entry)
            memory_id = self._past.memories[entry].id
            if not is_derived(memory_id):
                same.update(self._versions.with_id(memory_id))
        return self._versions.related(same)

    def _traces(self, choice: _Choice) -> Traces:
        """Return the traces of a choice. Only a memory that was committed gets a tombstone."""
        committed = self._past.memories_among(choice.committed).values()
        wanted = tombstones.extended(self._tombstones(), committed)
        return Traces(self._past, wanted, self._head, choice.uncommitted)

    def has_new(self, traces: Traces) -> bool:
        """Return whether these traces have a memory that was not forgotten before."""
        return bool(traces.uncommitted) or traces.wanted != self._tombstones()

    def _tombstones(self) -> tombstones.Tombstones:
        return tombstones.read(self.repo, *references.branches(self.repo))


def _identity(version: RawFile) -> tuple[str, str]:
    """Return what identifies a memory: its id, with its path too if the id is derived."""
    if is_derived(version.id):
        return version.id, version.path
    return version.id, ""


def _is_same_memory(one: RawFile, other: RawFile) -> bool:
    """Return whether files in two stores are one memory. A derived id needs the same text too."""
    if one.id != other.id:
        return False
    return not is_derived(one.id) or one.body.split() == other.body.split()
