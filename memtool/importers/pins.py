"""Which of the rules that their files mark as always applying are pinned."""

from collections import defaultdict
from collections.abc import Iterable

from memtool.format.memory import Memory
from memtool.importers.source import Note, SourceFile
from memtool.text import count

PINNED_BYTES = 2600  # what fits beside a hand-off in the brief that opens a conversation
_FRAME_BYTES = 60  # the id, type and date that are given with each memory


def limit(notes: Iterable[Note], others: Iterable[Memory]) -> None:
    """Unpin the rules of each file that does not fit beside the other memories, and say so.

    A file is pinned whole or not at all, as nothing tells which of its rules matter most.
    """
    by_source: dict[SourceFile, list[Note]] = defaultdict(list)
    for note in notes:
        if note.source.is_rules and note.fields.get("pinned"):
            by_source[note.source].append(note)
    room = PINNED_BYTES - _size(memory for memory in others if memory.pinned and memory.active)
    for source, rules in sorted(by_source.items(), key=lambda entry: _size(entry[1])):
        if _size(rules) <= room:
            room -= _size(rules)
            continue
        for note in rules:
            note.fields["pinned"] = False
        source.report.warn(
            source.label,
            f"{count(len(rules), 'rule')} not pinned, for lack of room at the start of a "
            "conversation; each is given when it is relevant, "
            "and `memtool update REF --pinned` pins one",
        )


def _size(memories: Iterable[Note | Memory]) -> int:
    return sum(len(memory.text.encode()) + _FRAME_BYTES for memory in memories)
