"""Find disputes: live memories that each claim to be the current form of one memory."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from memtool import caches
from memtool.format import refs
from memtool.format.memory import Memory
from memtool.index.library import Library


class Dispute(NamedTuple):
    """A memory that was replaced or edited in two ways, contradicted, or replaced but left live."""

    replaced: str
    rivals: Sequence[Memory]

    def to_json(self) -> dict[str, Any]:
        return {"replaced": self.replaced, "rivals": [rival.to_json() for rival in self.rivals]}


_MOST_LOOKED_UP = 200  # memories in one query; SQLite limits the depth of a condition
_cache = caches.Cache[list[Dispute]](2)


def find(library: Library) -> list[Dispute]:
    """Return every dispute that awaits a decision, in any project."""
    library = library.within(all_projects=True)
    return list(_cache.get(library.version(), lambda: _find(library)))


def rivals(library: Library, memories: Iterable[Memory]) -> dict[str, list[Memory]]:
    """Return, for each of these memories that is disputed, the other memories in its dispute."""
    memories = list(memories)
    if not _may_be_disputed(library, memories):
        return {}
    wanted = {memory.id for memory in memories}
    found: dict[str, list[Memory]] = {}
    for dispute in find(library):
        for memory_id in wanted.intersection(rival.id for rival in dispute.rivals):
            others = found.setdefault(memory_id, [])
            for rival in dispute.rivals:
                if rival.id != memory_id and rival not in others:
                    others.append(rival)
    return found


def were_said_together(memories: Sequence[Memory]) -> bool:
    """Return whether the memories were all captured from one conversation.

    Several of those may replace one memory. They are then parts of one rule, and not rivals.
    """
    conversations = set()
    for memory in memories:
        transcript, _, line = (memory.source or "").rpartition(":")
        if not line.isdecimal():
            return False
        # Piped text has neither a session nor a name of its own, but all of it has one time.
        when = memory.created if transcript == "stdin" else None
        conversations.add(memory.session or (transcript, when))
    return len(conversations) == 1


def _may_be_disputed(library: Library, memories: list[Memory]) -> bool:
    """Return False where a quick look rules a dispute out, as it does for most prompts."""
    if not memories:
        return False
    if any(memory.supersedes or memory.copy_of or memory.conflicts_with for memory in memories):
        return True
    if len(memories) > _MOST_LOOKED_UP:
        return True
    return any(view.snapshot.may_have_rival(memories) for view in library.views)


def _find(library: Library) -> list[Dispute]:
    successors: dict[str, list[str]] = {}  # for each memory, those that replace it
    sides: dict[str, list[str]] = {}  # for each memory, itself and those that oppose it
    for _, snapshot, scope in library.within(live=False).views:
        links = refs.Links(snapshot.targets(scope))
        for memory, replaced, opposed in snapshot.links(scope):
            for old in links.all(replaced, memory):
                successors.setdefault(old, []).append(memory.id)
            for other in links.all(opposed, memory):
                sides.setdefault(other, [other]).append(memory.id)

    contested: list[tuple[str, list[str]]] = []
    for origin, branches in successors.items():
        if len(branches) > 1 and not were_said_together(library.by_id(branches)):
            contested.append((origin, branches))

    contested += sides.items()
    # A plain commit can name a memory in `supersedes` without archiving it.
    for left_live in library.within(live=True).with_ids(successors):
        contested.append((left_live.id, [left_live.id]))

    disputes: dict[frozenset[str], Dispute] = {}
    for origin, branches in contested:
        # A branch may have been replaced in turn. The rivals are what is live at the ends.
        descendants = refs.reach(branches, lambda memory_id: successors.get(memory_id, ()))
        live = library.within(live=True).with_ids(descendants)
        ids = frozenset(rival.id for rival in live)
        if len(ids) > 1 and ids not in disputes:
            oldest_first = sorted(live, key=lambda rival: (rival.created, rival.id))
            disputes[ids] = Dispute(origin, oldest_first)
    return list(disputes.values())
