"""The events of every memory in a store at once, as `history` tells them for one chain."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

from memtool.format.memory import Memory
from memtool.history import timeline
from memtool.history.lineage import Lineage, Thread, Version
from memtool.history.timeline import Event
from memtool.index.changelog import Changelog


class StoreEvents(NamedTuple):
    """What has happened in a store, as far as one reader may see it."""

    events: dict[str, list[Event]]  # by the id that each memory has now, oldest first
    order: dict[str, int]  # each commit's position, oldest first
    unseen: set[str]  # the commits that also changed something that the reader may not see


def read(
    log: Changelog, memories: Iterable[Memory], importance: str, visible: Callable[[Memory], bool]
) -> StoreEvents:
    """The past of a store. `memories` are those at HEAD, which need not be parsed again."""
    at_head = {(memory.id, memory.path): memory for memory in memories}
    numbers = log.all_threads()
    changes = {number: log.changes(number) for number in reversed(numbers)}
    threads, changed = [], []
    for number, (first, *later) in changes.items():
        if later or not (memory := at_head.get((first.id, first.path))):
            changed.append(number)
        elif visible(memory):
            version = Version(memory, b"")  # the bytes serve only for a diff
            threads.append(Thread(number, [first], {(first.path, first.blob): version}))
    threads += Lineage(log, "", importance, visible).threads(changed)
    owners = {
        (change.hash, memory_id): thread.changes[-1].id
        for thread in threads
        for memory_id in thread.ids
        for change in thread.changes
    }
    events, order = defaultdict(list), dict[str, int]()
    for event in timeline.of_chain(log.repo, threads, diff=False):
        events[owners.get((event.commit, event.memory.id), event.memory.id)].append(event)
        order.setdefault(event.commit, len(order))
    seen = {change.number for thread in threads for change in thread.changes}
    unseen = {c.hash for listed in changes.values() for c in listed if c.number not in seen}
    return StoreEvents(dict(events), order, unseen)


def who(event: Event) -> str:
    """The commit's author, led by the actor if that is someone else, such as an assistant."""
    if event.actor in (None, "user") or f"<{event.actor}>" in event.author:
        return event.author
    return f"{event.actor} · {event.author}"
