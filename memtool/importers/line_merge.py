"""Apply a source file's changes to a memory whose text the user has edited too, line by line.

Git's own merge gives up on changes to neighbouring lines, and in a list each line is a rule. The
text that both sides started from is needed only as hashes, so a memory can carry it in its key.
"""

from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from memtool.text import short_hash

_HASH_DIGITS = 5


class Merged(NamedTuple):
    text: str
    has_conflict: bool  # both changed one line, for which the user's wording was kept


class _Changes(NamedTuple):
    """What one side made of the original's lines, by their positions."""

    replaced: dict[int, list[str]]  # an empty list for a line that was deleted
    inserted_before: dict[int, list[str]]


def line_hashes(text: str) -> tuple[str, ...]:
    """Return a short hash of each line. These are stored, so they must never change."""
    return tuple(short_hash(" ".join(line.split()), _HASH_DIGITS) for line in text.split("\n"))


def merge(original: Sequence[str], users_text: str, source_text: str) -> Merged:
    """Return a text with both sides' changes to the one whose `line_hashes` are `original`."""
    user = _changes(original, users_text)
    source = _changes(original, source_text)
    unchanged = dict(zip(line_hashes(source_text), source_text.split("\n"), strict=True))

    lines = []
    has_conflict = False
    for position in range(len(original) + 1):
        from_source = source.inserted_before.get(position, [])
        lines += from_source
        lines += [
            line for line in user.inserted_before.get(position, []) if line not in from_source
        ]
        if position in user.replaced:
            users_lines = user.replaced[position]
            lines += users_lines
            if source.replaced.get(position, users_lines) != users_lines:
                has_conflict = True
        elif position in source.replaced:
            lines += source.replaced[position]
        elif position < len(original):
            lines.append(unchanged[original[position]])
    return Merged("\n".join(lines).strip(), has_conflict)


def _changes(original: Sequence[str], text: str) -> _Changes:
    lines = text.split("\n")
    changes = _Changes({}, {})
    matcher = SequenceMatcher(None, original, line_hashes(text), autojunk=False)
    for kind, start, end, new_start, new_end in matcher.get_opcodes():
        if kind == "equal":
            continue
        # Within a changed run, the lines are paired in order. Any further ones are new.
        new_lines = lines[new_start:new_end]
        for offset in range(end - start):
            changes.replaced[start + offset] = new_lines[offset : offset + 1]
        changes.inserted_before[end] = new_lines[end - start :]
    return changes
