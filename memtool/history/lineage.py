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
    memory: Memory
    data: bytes


@dataclass(eq=False)
class Thread:
    """All changes to one memory. `versions` has the valid and visible ones, by path and blob."""

    number: int
    changes: Sequence[Revision]
    versions: Mapping[tuple[str | None, str | None], Version]

    @property
    def latest(self) -> Version:
        keys = ((change.path, change.blob) for change in reversed(self.changes))
        return next(self.versions[key] for key in keys if key in self.versions)

    @property
    def ids(self) -> set[str]:
        """Its ids. It has several if its file was renamed before it had an `id` line."""
        return {change.id for change in self.changes}


class Lineage:
    """The threads of one store. If a thread's latest version is hidden, all of it is hidden."""

    def __init__(
        self, log: Changelog, store: str, importance: str, visible: Callable[[Memory], bool]
    ) -> None:
        self.repo, self.store = log.repo, store
        self._log, self._importance, self._visible = log, importance, visible
        self._threads: dict[int, Thread | None] = {}

    def named(self, ref: refs.Ref) -> list[refs.Target]:
        """The memories that this REF may ever have named, among those that the reader may see."""
        found = self._log.named(ref)
        return [target._replace(store=self.store) for target in found if self.of(target.id)]

    def of(self, memory_id: str) -> list[Thread]:
        """The thread that last had this id, if there is one."""
        return self.threads(self._log.with_id(memory_id)[:1])

    def chain(self, start: Thread) -> list[Thread]:
        """Every memory that was ever linked to this one by replacement, however indirectly."""

        def neighbours(thread: Thread) -> list[Thread]:
            backlinks = [t for t in self._mentioning(thread) if thread in self._links(t)]
            return [*self._links(thread), *backlinks]

        return refs.reach([start], neighbours)

    def descendants(self, thread: Thread) -> list[Thread]:
        """Its replacements, their replacements, and so on."""
        return refs.reach([thread], self._successors)[1:]

    def _successors(self, thread: Thread) -> list[Thread]:
        """The memories that stand as this one's direct replacements."""
        memory = thread.latest.memory
        others = ((other, other.latest.memory) for other in self._mentioning(thread))
        claiming = [other for other, new in others if thread in self.linked(new.supersedes, new)]
        return [*self.linked(memory.superseded_by, memory), *claiming]

    def linked(self, links: Iterable[str | None], origin: Memory) -> list[Thread]:
        """The threads that these links in a memory's header mean."""
        found = []
        for link in filter(None, links):
            among = refs.Links(self._log.named(refs.Ref(link.strip("[] "))))
            found += self.of(among.resolve(link, origin) or "")
        return found

    def _mentioning(self, thread: Thread) -> list[Thread]:
        names = {(change.id, layout.name_of(change.path)) for change in thread.changes}
        return self.threads([n for pair in sorted(names) for n in self._log.mentioning(*pair)])

    def _links(self, thread: Thread) -> list[Thread]:
        memories = [version.memory for version in thread.versions.values()]
        links = {x: m for m in memories for x in (*m.supersedes, *m.superseded_by, m.copy_of)}
        return [other for link, memory in links.items() for other in self.linked([link], memory)]

    def threads(self, numbers: Sequence[int]) -> list[Thread]:
        new = {n: self._log.changes(n) for n in numbers if n not in self._threads}
        if new:
            blobs = [Entry(c.path, c.blob) for changes in new.values() for c in changes if c.blob]
            data = validation.read_blobs(self.repo, blobs)
            self._threads |= {n: self._thread(n, changes, data) for n, changes in new.items()}
        return [thread for number in numbers if (thread := self._threads[number])]

    def _thread(
        self, number: int, changes: list[Revision], data: Mapping[str, validation.Content]
    ) -> Thread | None:
        versions: dict[tuple[str | None, str | None], Version] = {}
        shown, hidden = [], True
        for change in changes:
            content = data.get(change.blob or "")
            if content and isinstance(content, bytes):
                memory = validation.memory_in(change.path, content, self._importance, self.store)
                hidden = not self._visible(memory) if memory else hidden
                if memory and not hidden:
                    versions[change.path, change.blob] = Version(memory, content)
            if not hidden:
                shown.append(change)
        return None if hidden else Thread(number, shown, versions)
