"""Memories with all their versions, and the chains that they form, as one reader may see them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from memtool.errors import MemtoolError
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
    """One memory's life. `versions`, by path and blob, has those that are valid and visible."""

    number: int
    changes: Sequence[Revision]
    versions: Mapping[tuple[str | None, str | None], Version]

    @property
    def latest(self) -> Version:
        keys = ((change.path, change.blob) for change in reversed(self.changes))
        return next(self.versions[key] for key in keys if key in self.versions)

    @property
    def ids(self) -> set[str]:
        """There are several if its file was renamed in git before it had an `id` line."""
        return {change.id for change in self.changes}


class Lineage:
    """The threads of one store. One whose latest version is hidden is hidden altogether."""

    def __init__(
        self, log: Changelog, store: str, importance: str, visible: Callable[[Memory], bool]
    ) -> None:
        self.repo, self.store = log.repo, store
        self._log, self._importance, self._visible = log, importance, visible
        self._threads: dict[int, Thread | None] = {}

    def named(self, ref: refs.Ref) -> list[refs.Target]:
        """What this REF might ever have meant, as far as the reader may see it."""
        found = self._log.named(ref)
        return [target._replace(store=self.store) for target in found if self.of(target.id)]

    def of(self, memory_id: str) -> list[Thread]:
        """The thread that last had this id, if there is one."""
        return self._load(self._log.with_id(memory_id)[:1])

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
        return [
            *self.linked(thread.latest.memory.superseded_by, thread.latest.memory),
            *(
                other
                for other in self._mentioning(thread)
                if thread in self.linked(other.latest.memory.supersedes, other.latest.memory)
            ),
        ]

    def linked(self, links: Iterable[str | None], origin: Memory) -> list[Thread]:
        """The threads that these links in a memory's header mean."""
        found = []
        for link in filter(None, links):
            among = refs.Links(self._log.named(refs.Ref(link.strip("[] "))))
            found += self.of(among.resolve(link, origin) or "")
        return found

    def _mentioning(self, thread: Thread) -> list[Thread]:
        names = {(change.id, layout.name_of(change.path)) for change in thread.changes}
        return self._load([n for pair in sorted(names) for n in self._log.mentioning(*pair)])

    def _links(self, thread: Thread) -> list[Thread]:
        memories = [version.memory for version in thread.versions.values()]
        links = {x: m for m in memories for x in (*m.supersedes, *m.superseded_by, m.copy_of)}
        return [other for link, memory in links.items() for other in self.linked([link], memory)]

    def _load(self, numbers: Sequence[int]) -> list[Thread]:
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
            with suppress(MemtoolError):
                if content and (
                    memory := validation.check_stored(change.path, content, self._importance)
                ):
                    assert isinstance(content, bytes)
                    hidden = not self._visible(memory)
                    if not hidden:
                        version = Version(memory._replace(store=self.store), content)
                        versions[change.path, change.blob] = version
            if not hidden:
                shown.append(change)
        return None if hidden else Thread(number, shown, versions)
