"""Limit how many of the rules that their files mark as always applying are pinned."""

from collections import defaultdict
from collections.abc import Iterable

from memtool.format.memory import Memory
from memtool.importers.entry import Entry
from memtool.importers.source import SourceFile
from memtool.text import count

PINNED_BYTES = 2600  # what fits beside a hand-off in the brief that opens a conversation
_OVERHEAD_BYTES = 60  # the id, type and date that are given with each memory


def unpin_excess(entries: Iterable[Entry], other_memories: Iterable[Memory]) -> None:
    """Unpin the rules of each file that does not fit beside the other pinned memories, and warn.

    A file is pinned whole or not at all, as nothing tells which of its rules matter most.
    """
    rules_by_source: dict[SourceFile, list[Entry]] = defaultdict(list)
    for entry in entries:
        if entry.source.is_rules and entry.pinned:
            rules_by_source[entry.source].append(entry)

    already_pinned = [memory for memory in other_memories if memory.pinned and memory.active]
    room = PINNED_BYTES - _size(already_pinned)
    # The smallest files go first, so that as many as possible fit.
    for rules in sorted(rules_by_source.values(), key=_size):
        if _size(rules) <= room:
            room -= _size(rules)
            continue
        for rule in rules:
            rule.has_room_for_pin = False
        rules[0].source.warn(
            f"{count(len(rules), 'rule')} not pinned, for lack of room at the start of a "
            "conversation; each is given when it is relevant, "
            "and `memtool update REF --pinned` pins one"
        )


def _size(memories: Iterable[Entry | Memory]) -> int:
    return sum(len(memory.text.encode()) + _OVERHEAD_BYTES for memory in memories)
