"""Which memory replaced which, when, by whom and why, read from their events."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from memtool.format import refs
from memtool.format.memory import Memory
from memtool.history.timeline import Event

Pair = tuple[str, str]  # the ids of a memory and of its successor


class Replacement(NamedTuple):
    """One memory giving way to another. It no longer `stands` if the old one was restored.

    There is no `event` if it took place before the store had the old memory, as with an imported
    decision record. The date and the reason then come from the files.
    """

    old: str
    new: str
    date: str
    reason: str | None
    event: Event | None
    stands: bool


def replacements(
    memories: Sequence[Memory], events: Mapping[str, Sequence[Event]]
) -> list[Replacement]:
    """Every replacement among these memories at HEAD, given the events of each, oldest first."""
    links = refs.Links(memories)
    first = {m.id: next((event.memory for event in events[m.id]), m) for m in memories}
    standing = {pair for memory in memories for pair in _pairs(memory.id, memory, links)}
    # Either file may state the link. These are the events at which each began to.
    by_old, by_new = defaultdict[Pair, list[Event]](list), defaultdict[Pair, list[Event]](list)
    for memory_id, life in events.items():
        stated: set[Pair] = set()
        for event in life:
            before, stated = stated, set(_pairs(memory_id, event.memory, links))
            for pair in stated - before:
                (by_old if pair[0] == memory_id else by_new)[pair].append(event)
    pairs = sorted(p for p in {*standing, *by_old, *by_new} if len(first.keys() & p) == 2)
    predecessors, successors = defaultdict(list), Counter(old for old, _ in pairs)
    for old, new in pairs:
        predecessors[new].append(first[old])

    found = []
    for old, new in pairs:
        ours, theirs, life = by_old[old, new], by_new[old, new], events[old]
        marks: Sequence[Event | None] = ours or _retirements(life)[-1:] or theirs[-1:] or [None]
        for mark in marks:
            stands = mark is marks[-1] and (old, new) in standing
            if not stands and not _restored_after(mark, life):
                continue  # the link was a mistake, and has been corrected
            if mark and _is_on_record(mark, life):
                sides = [mark, *(e for e in theirs if e.commit == mark.commit or not ours)]
                found.append(Replacement(old, new, mark.date, _reason(sides), mark, stands))
            else:
                reason = _written_reason(first[old], first[new], predecessors[old], successors[old])
                date = max(first[old].created, first[new].created)
                found.append(Replacement(old, new, date, reason, None, stands))
    return found


def _pairs(memory_id: str, version: Memory, links: refs.Links) -> Iterator[Pair]:
    yield from ((old, memory_id) for old in links.all(version.supersedes, version))
    yield from ((memory_id, new) for new in links.all(version.superseded_by, version))


def _retirements(life: Sequence[Event]) -> list[Event]:
    """The times that a memory was marked as superseded with no successor named."""
    return [e for e in life if e.action == "supersede" and not e.memory.superseded_by]


def _restored_after(mark: Event | None, life: Sequence[Event]) -> bool:
    later = life[life.index(mark) :] if mark and mark in life else life
    return any(event.action == "restore" for event in later)


def _is_on_record(mark: Event, life: Sequence[Event]) -> bool:
    """Whether this event is the replacement itself, and not a note of one that came before."""
    if not life or mark.commit == life[0].commit:
        return False
    return life[0].memory.status != "superseded" or mark.action == "supersede"


def _reason(sides: Sequence[Event]) -> str | None:
    """A reason that someone wrote in either file says more than the commit's subject."""
    written = (event.reason for event in sides if event.reason == event.memory.reason)
    return next(filter(None, written), sides[0].reason)


def _written_reason(
    old: Memory, new: Memory, predecessors: Sequence[Memory], successors: int
) -> str | None:
    """A file holds only its last reason, which may be why it came or why it went."""
    why_it_came = old.reason != new.reason and any(old.reason == p.reason for p in predecessors)
    ours = None if why_it_came else old.reason
    theirs = None if new.status == "superseded" else new.reason
    return (theirs or ours) if successors > 1 else (ours or theirs)
