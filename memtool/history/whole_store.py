"""The events of every memory in a store at once, as `history` tells them for one chain."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

from memtool.format.memory import Memory
from memtool.history import timeline
from memtool.history.lineage import Lineage, Thread, Version
from memtool.history.timeline import Event
from memtool.index.changelog import Changelog, Revision


class StoreEvents(NamedTuple):
    """What has happened in a store, as far as one reader may see it."""

    events: dict[str, list[Event]]  # by the id that each memory has now, oldest first
    order: dict[str, int]  # each commit's position, oldest first
    unseen: set[str]  # the commits that also changed something that the reader may not see


def read(
    log: Changelog,
    memories: Iterable[Memory],
    default_importance: str,
    is_visible: Callable[[Memory], bool],
) -> StoreEvents:
    """Return the past of a store. `memories` are those at HEAD, which need not be parsed again."""
    at_head = {(memory.id, memory.path): memory for memory in memories}
    changes_by_number = {number: log.changes(number) for number in reversed(log.all_threads())}
    threads = []
    to_parse = []
    for number, changes in changes_by_number.items():
        first = changes[0]
        memory = at_head.get((first.id, first.path))
        if len(changes) > 1 or not memory:
            to_parse.append(number)
        elif is_visible(memory):  # most memories were never changed, so HEAD has their one version
            version = Version(memory, b"")  # the bytes serve only for a diff
            threads.append(Thread(number, [first], {(first.path, first.blob): version}))
    threads += Lineage(log, "", default_importance, is_visible).threads(to_parse)

    present_ids = _present_ids(threads)
    events = defaultdict(list)
    order: dict[str, int] = {}
    for event in timeline.of_chain(log.repo, threads, diff=False):
        present_id = present_ids.get((event.commit, event.memory.id), event.memory.id)
        events[present_id].append(event)
        order.setdefault(event.commit, len(order))
    return StoreEvents(dict(events), order, _unseen_commits(changes_by_number.values(), threads))


def _present_ids(threads: Iterable[Thread]) -> dict[tuple[str, str], str]:
    """Return the id that each memory has now, by a commit that changed it and any id it had."""
    present_ids = {}
    for thread in threads:
        for memory_id in thread.ids:
            for change in thread.changes:
                present_ids[change.hash, memory_id] = thread.last_id
    return present_ids


def _unseen_commits(all_changes: Iterable[list[Revision]], visible: Iterable[Thread]) -> set[str]:
    """Return the commits that made a change which is in none of the visible threads."""
    seen: set[int] = set()
    for thread in visible:
        seen.update(change.number for change in thread.changes)
    commits = set()
    for changes in all_changes:
        for change in changes:
            if change.number not in seen:
                commits.add(change.hash)
    return commits


def who(event: Event) -> str:
    """Return the commit's author, after the actor if that is another, such as an assistant."""
    if event.actor in (None, "user") or f"<{event.actor}>" in event.author:
        return event.author
    return f"{event.actor} · {event.author}"
