"""Find disputes: live memories that each claim to be the current form of one memory."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from memtool import caches
from memtool.format import refs
from memtool.format.memory import Memory
from memtool.index.library import Library


class Dispute(NamedTuple):
    """A memory that was replaced or edited in two ways, or that another contradicts."""

    replaced: str
    rivals: Sequence[Memory]

    def to_json(self) -> dict[str, Any]:
        return {"replaced": self.replaced, "rivals": [rival.to_json() for rival in self.rivals]}


_recent = caches.Cache[list[Dispute]](2)


def find(library: Library) -> list[Dispute]:
    """Every dispute that awaits a decision, in any project."""
    library = library.within(all_projects=True)
    return [*_recent.get(library.version(), lambda: _find(library))]


def _find(library: Library) -> list[Dispute]:
    successors: dict[str, list[str]] = {}
    opposed: dict[str, list[str]] = {}
    for _, snapshot, scope in library.within(live=False).views:
        links = refs.Links(snapshot.targets(scope))
        for memory, replaced, contradicted in snapshot.links(scope):
            for old in links.all(replaced, memory):
                successors.setdefault(old, []).append(memory.id)
            for other in links.all(contradicted, memory):
                opposed.setdefault(other, [other]).append(memory.id)
    found: dict[frozenset[str], Dispute] = {}
    for old, branches in [*successors.items(), *opposed.items()]:
        if len(branches) > 1:
            later = refs.reach(branches, lambda memory_id: successors.get(memory_id, ()))
            live = library.within(live=True).with_ids(later)
            if len(ids := frozenset(rival.id for rival in live)) > 1:
                ordered = sorted(live, key=lambda rival: (rival.created, rival.id))
                found.setdefault(ids, Dispute(old, ordered))
    return list(found.values())


def rivals(library: Library, memories: Iterable[Memory]) -> dict[str, list[Memory]]:
    """For each of these memories that is disputed, the other memories in its dispute."""
    linked = {m.id: m.supersedes or m.copy_of or m.conflicts_with for m in memories}
    # Every prompt asks this. A memory without links is disputed only if another opposes it.
    opposing = library.everything().within(linked=True, opposed=True)
    found: dict[str, list[Memory]] = {}
    for dispute in find(library) if linked and (any(linked.values()) or opposing.count()) else ():
        for memory_id in linked.keys() & {rival.id for rival in dispute.rivals}:
            known = found.setdefault(memory_id, [])
            known += [m for m in dispute.rivals if m.id != memory_id and m not in known]
    return found
