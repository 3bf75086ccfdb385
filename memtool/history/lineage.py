"""Memories with all their versions, and the chains that they form, as one reader may see them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from memtool.errors import MemtoolError
from memtool.history import changelog
from memtool.history.changelog import Change, Changelog
from memtool.store import validation
from memtool.store.git import Entry
from memtool.store.memory import Memory


class Version(NamedTuple):
    memory: Memory
    data: bytes


class Thread(NamedTuple):
    """One memory's life. `versions`, by path and blob, has those that are valid and visible."""

    number: int
    changes: Sequence[Change]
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

    def named(self, ref: str) -> list[Thread]:
        return self._load(self._log.named(ref))

    def of(self, memory_id: str) -> list[Thread]:
        """The thread that last had this id, if there is one."""
        return self._load(self._log.with_id(memory_id)[:1])

    def chain(self, start: Thread) -> list[Thread]:
        """Every memory that was ever linked to this one by replacement, however indirectly."""
        found, seen = [start], {start.number}
        for thread in found:
            mentions = self._mentioning(thread)
            backlinks = [t for t in mentions if thread.number in (o.number for o in self._links(t))]
            for other in (*self._links(thread), *backlinks):
                if other.number not in seen:
                    seen.add(other.number)
                    found.append(other)
        return found

    def successors(self, thread: Thread) -> list[Thread]:
        """The memories that stand as this one's direct replacements."""
        found = [
            *(t for link in thread.latest.memory.superseded_by for t in self._linked(link)),
            *(t for t in self._mentioning(thread) if thread.ids & set(t.latest.memory.supersedes)),
        ]
        return list({other.number: other for other in found}.values())

    def _mentioning(self, thread: Thread) -> list[Thread]:
        return self._load([n for memory_id in thread.ids for n in self._log.mentioning(memory_id)])

    def _links(self, thread: Thread) -> list[Thread]:
        memories = [version.memory for version in thread.versions.values()]
        links = {link for m in memories for link in (*m.supersedes, *m.superseded_by, m.copy_of)}
        return [other for link in sorted(filter(None, links)) for other in self._linked(link)]

    def _linked(self, link: str) -> list[Thread]:
        """Someone who writes a link by hand may give a name, or the start of an id."""
        numbers = self._log.with_id(link)[:1] or self._log.named(link)
        return self._load(numbers) if len(numbers) == 1 else []

    def _load(self, numbers: Sequence[int]) -> list[Thread]:
        new = {n: self._log.changes(n) for n in numbers if n not in self._threads}
        if new:
            blobs = [Entry(c.path, c.blob) for changes in new.values() for c in changes if c.blob]
            data = changelog.read_blobs(self.repo, blobs)
            self._threads |= {n: self._thread(n, changes, data) for n, changes in new.items()}
        return [thread for number in numbers if (thread := self._threads[number])]

    def _thread(
        self, number: int, changes: list[Change], data: Mapping[str, validation.Content]
    ) -> Thread | None:
        versions: dict[tuple[str | None, str | None], Version] = {}
        shown, hidden = [], True
        for change in changes:
            content = data.get(change.blob or "")
            with suppress(MemtoolError):
                if content and (memory := validation.check(change.path, content, self._importance)):
                    assert isinstance(content, bytes)
                    hidden = not self._visible(memory)
                    if not hidden:
                        version = Version(memory._replace(store=self.store), content)
                        versions[change.path, change.blob] = version
            if not hidden:
                shown.append(change)
        return None if hidden else Thread(number, shown, versions)
