"""Which memory replaced which, when, by whom and why, read from their events."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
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
    """Return every replacement among these memories, given the events of each, oldest first."""
    succession = _Succession(memories, events)
    found = []
    for pair in succession.pairs:
        found += succession.replacements_of(pair)
    return found


class _Succession:
    """The links of replacement that some memories have or had. Either file may state a link."""

    def __init__(self, memories: Sequence[Memory], events: Mapping[str, Sequence[Event]]) -> None:
        self._events = events
        links = refs.Links(memories)
        self._first_versions: dict[str, Memory] = {}
        self._stated_now: set[Pair] = set()
        for memory in memories:
            its_events = events[memory.id]
            self._first_versions[memory.id] = its_events[0].memory if its_events else memory
            self._stated_now |= _stated_pairs(memory.id, memory, links)

        # The events at which the old memory's file, and the new one's, began to state each link.
        self._stated_by_old: dict[Pair, list[Event]] = defaultdict(list)
        self._stated_by_new: dict[Pair, list[Event]] = defaultdict(list)
        for memory_id, its_events in events.items():
            for event in its_events:
                before: set[Pair] = set()
                if event.earlier:
                    before = _stated_pairs(memory_id, event.earlier, links)
                stated = _stated_pairs(memory_id, event.memory, links)
                for old, new in stated - before:
                    if old == memory_id:
                        self._stated_by_old[old, new].append(event)
                    else:
                        self._stated_by_new[old, new].append(event)

        self.pairs: list[Pair] = []
        self._predecessors: dict[str, list[Memory]] = defaultdict(list)
        self._successor_counts: Counter[str] = Counter()
        for old, new in sorted({*self._stated_now, *self._stated_by_old, *self._stated_by_new}):
            if old != new and old in self._first_versions and new in self._first_versions:
                self.pairs.append((old, new))
                self._predecessors[new].append(self._first_versions[old])
                self._successor_counts[old] += 1

    def replacements_of(self, pair: Pair) -> list[Replacement]:
        """Return each time that one memory replaced another. After a restore it can recur."""
        old, new = pair
        old_events = self._events[old]
        occasions = self._occasions(pair)
        found = []
        for event in occasions:
            stands = event is occasions[-1] and pair in self._stated_now
            if not stands and not _is_restored_after(event, old_events):
                continue  # the link was a mistake, and has been corrected
            if event and _is_replacement_itself(event, old_events):
                reason = self._reason_of_event(pair, event)
                found.append(Replacement(old, new, event.date, reason, event, stands))
            else:
                date = max(self._first_versions[old].created, self._first_versions[new].created)
                found.append(Replacement(old, new, date, self._reason_in_files(pair), None, stands))
        return found

    def _occasions(self, pair: Pair) -> Sequence[Event | None]:
        """Return the events that best date a replacement, or [None] if there is no such event."""
        if self._stated_by_old[pair]:
            return self._stated_by_old[pair]
        old, _ = pair
        for event in reversed(self._events[old]):
            if event.action == "supersede" and not event.memory.superseded_by:
                return [event]  # it was marked as superseded, with no successor named
        if self._stated_by_new[pair]:
            return [self._stated_by_new[pair][-1]]
        return [None]

    def _reason_of_event(self, pair: Pair, event: Event) -> str | None:
        """Return a reason that someone wrote in either file, or else that of the commit."""
        sides = [event]
        for other in self._stated_by_new[pair]:
            if other.commit == event.commit or not self._stated_by_old[pair]:
                sides.append(other)
        for side in sides:
            if side.reason and side.reason == side.memory.reason:
                return side.reason
        return event.reason

    def _reason_in_files(self, pair: Pair) -> str | None:
        """Return the reason for a replacement that is older than the store's history.

        A file holds only its last reason, which may be why the memory came or why it went.
        """
        old_id, new_id = pair
        old = self._first_versions[old_id]
        new = self._first_versions[new_id]

        old_reason = old.reason
        earlier_reasons = [memory.reason for memory in self._predecessors[old_id]]
        if old.reason != new.reason and old.reason in earlier_reasons:
            old_reason = None  # it tells why the old one came
        new_reason = new.reason
        if new.status == "superseded":
            new_reason = None  # it tells why the new one went
        if self._successor_counts[old_id] > 1:  # the old one's reason may be about another
            return new_reason or old_reason
        return old_reason or new_reason


def _stated_pairs(memory_id: str, version: Memory, links: refs.Links) -> set[Pair]:
    """Return the links of replacement that one version of a memory states."""
    pairs = set()
    for old in links.all(version.supersedes, version):
        pairs.add((old, memory_id))
    for new in links.all(version.superseded_by, version):
        pairs.add((memory_id, new))
    return pairs


def _is_restored_after(event: Event | None, events: Sequence[Event]) -> bool:
    """Return whether a memory was restored after an event of its own, or otherwise at any time."""
    if event and event in events:
        events = events[events.index(event) :]
    return any(later.action == "restore" for later in events)


def _is_replacement_itself(event: Event, old_events: Sequence[Event]) -> bool:
    """Return whether this event is the replacement, and not the record of an earlier one."""
    if not old_events or event.commit == old_events[0].commit:
        return False
    arrived_superseded = old_events[0].memory.status == "superseded"
    return event.action == "supersede" or not arrived_superseded
