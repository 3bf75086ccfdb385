"""Memories with all their versions, and the chains that they form, as one reader may see them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from memtool.format import layout, refs
from memtool.format.memory import Memory
from memtool.git.repo import Entry
from memtool.index.changelog import Changelog, Revision
from memtool.store import validation


class Version(NamedTuple):
    """A memory as one commit had it, with its file's content."""

    memory: Memory
    data: bytes


@dataclass(eq=False)
class Thread:
    """All changes to one memory. `versions` has the valid and visible ones, by path and blob."""

    number: int
    changes: Sequence[Revision]
    versions: Mapping[tuple[str | None, str | None], Version]

    def version_after(self, change: Revision) -> Version | None:
        """Return the version that a change made, unless it deleted or broke the file."""
        return self.versions.get((change.path, change.blob))

    @property
    def latest(self) -> Version:
        """The last valid version. A thread always has one."""
        versions = map(self.version_after, reversed(self.changes))
        return next(version for version in versions if version)

    @property
    def last_id(self) -> str:
        """The id that the memory has now, or had when it was deleted."""
        return self.changes[-1].id

    @property
    def ids(self) -> set[str]:
        """All its ids. It has several if its file was renamed before it had an `id` line."""
        return {change.id for change in self.changes}


class Lineage:
    """The threads of one store. If a thread's latest version is hidden, all of it is hidden."""

    def __init__(
        self,
        log: Changelog,
        store: str,
        default_importance: str,
        is_visible: Callable[[Memory], bool],
    ) -> None:
        self.repo = log.repo
        self.store = store
        self._log = log
        self._default_importance = default_importance
        self._is_visible = is_visible
        self._cache: dict[int, Thread | None] = {}  # by number; None for a hidden thread

    def named(self, ref: refs.Ref) -> list[refs.Target]:
        """Return the visible memories that this REF may ever have named."""
        targets = []
        for target in self._log.named(ref):
            if self.thread_of(target.id):
                targets.append(target._replace(store=self.store))
        return targets

    def thread_of(self, memory_id: str) -> Thread | None:
        """Return the thread that last had this id, if there is one and it is visible."""
        threads = self.threads(self._log.with_id(memory_id)[:1])
        return threads[0] if threads else None

    def linked_thread(self, link: str, origin: Memory) -> Thread | None:
        """Return the thread that a link in the header of `origin` means."""
        candidates = self._log.named(refs.Ref(link.strip("[] ")))
        memory_id = refs.Links(candidates).resolve(link, origin)
        if not memory_id:
            return None
        return self.thread_of(memory_id)

    def chain(self, start: Thread) -> list[Thread]:
        """Return every memory that replacement ever linked to this one, however indirectly."""
        return refs.reach([start], self._neighbours)

    def descendants(self, thread: Thread) -> list[Thread]:
        """Return a memory's replacements, their replacements, and so on."""
        return refs.reach([thread], self._successors)[1:]

    def _neighbours(self, thread: Thread) -> list[Thread]:
        """Return the threads that ever linked to this one, or that it ever linked to."""
        found = self._ever_linked_from(thread)
        for other in self._mentioning(thread):
            if thread in self._ever_linked_from(other):
                found.append(other)
        return found

    def _successors(self, thread: Thread) -> list[Thread]:
        """Return a memory's direct replacements now. Either file may state the link."""
        memory = thread.latest.memory
        found = self._linked_threads(memory.superseded_by, memory)
        for other in self._mentioning(thread):
            successor = other.latest.memory
            if thread in self._linked_threads(successor.supersedes, successor):
                found.append(other)
        return found

    def _ever_linked_from(self, thread: Thread) -> list[Thread]:
        """Return the threads that any version of this one names in its header."""
        origins = {}  # each link, with the last version that has it
        for memory, _ in thread.versions.values():
            for link in (*memory.supersedes, *memory.superseded_by, memory.copy_of):
                if link:
                    origins[link] = memory
        found = []
        for link, origin in origins.items():
            found += self._linked_threads([link], origin)
        return found

    def _linked_threads(self, links: Iterable[str], origin: Memory) -> list[Thread]:
        found = []
        for link in links:
            thread = self.linked_thread(link, origin)
            if thread:
                found.append(thread)
        return found

    def _mentioning(self, thread: Thread) -> list[Thread]:
        """Return the threads that mention an id or a name of this one, and so may link to it."""
        names = {(change.id, layout.name_of(change.path)) for change in thread.changes}
        numbers: list[int] = []
        for memory_id, name in sorted(names):
            numbers += self._log.mentioning(memory_id, name)
        return self.threads(numbers)

    def threads(self, numbers: Sequence[int]) -> list[Thread]:
        """Return the visible threads among those with these numbers."""
        uncached = [number for number in numbers if number not in self._cache]
        if uncached:
            self._load(uncached)
        threads = [self._cache[number] for number in numbers]
        return [thread for thread in threads if thread]

    def _load(self, numbers: Sequence[int]) -> None:
        """Put these threads into the cache, reading all their files with one git command."""
        changes_by_number = {number: self._log.changes(number) for number in numbers}
        entries = []
        for changes in changes_by_number.values():
            for change in changes:
                if change.blob:
                    entries.append(Entry(change.path, change.blob))
        contents = validation.read_blobs(self.repo, entries)
        for number, changes in changes_by_number.items():
            self._cache[number] = self._make_thread(number, changes, contents)

    def _make_thread(
        self, number: int, changes: Sequence[Revision], contents: Mapping[str, validation.Content]
    ) -> Thread | None:
        """Return a thread of the changes that the reader may see, or None if it ends hidden."""
        versions: dict[tuple[str | None, str | None], Version] = {}
        shown = []
        visible = False  # a deletion or an invalid file is as visible as the version before it
        for change in changes:
            version = self._parse(change, contents)
            if version:
                visible = self._is_visible(version.memory)
            if not visible:
                continue
            shown.append(change)
            if version:
                versions[change.path, change.blob] = version
        if not visible:
            return None
        return Thread(number, shown, versions)

    def _parse(
        self, change: Revision, contents: Mapping[str, validation.Content]
    ) -> Version | None:
        """Return the version that a change made, or None if the file is gone or invalid."""
        data = contents.get(change.blob or "")
        if not data or not isinstance(data, bytes):
            return None
        memory = validation.memory_in(change.path, data, self._default_importance, self.store)
        if not memory:
            return None
        return Version(memory, data)
