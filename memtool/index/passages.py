"""The pieces in which a memory is indexed and matched."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memtool.format.memory import Memory

PASSAGE_BYTES = 600  # of UTF-8, which weighs English and Chinese about as the model does
_MAX_LABELS = 200  # characters
# Where a long line may be cut. It need not be a sentence's end: any pause will do.
_PAUSE = r"(?<=[。！？；])|(?<=[.!?;] )"


class Passage(NamedTuple):
    """A memory's first passage is matched together with its cues."""

    text: str
    cues: Sequence[str] = ()


def shown(memory: Memory) -> list[str]:
    """Return the passages as a reader sees them."""
    return split(memory.full_text)


def indexed(memory: Memory) -> list[Passage]:
    """Return the shown passages, in the same order, each with the tags, paths and commands."""
    labels = ", ".join([*memory.tags, *memory.paths, *memory.commands])[:_MAX_LABELS]
    passages = [Passage(f"{piece}\n{labels}".strip()) for piece in shown(memory)]
    cues = [cue[:PASSAGE_BYTES] for cue in memory.cues]
    passages[0] = Passage(passages[0].text, cues)
    return passages


def split(text: str, size: int = PASSAGE_BYTES) -> list[str]:
    """Cut a text into one or more pieces of at most `size` bytes, between lines if possible."""
    pieces = [""]
    used = 0
    for unit in _units(text, size):
        length = byte_length(unit)
        is_late_heading = unit.startswith("#") and used > size / 2
        if used + length > size or is_late_heading:
            pieces.append("")
            used = 0
        pieces[-1] += unit
        used += length
    stripped = [piece.strip() for piece in pieces]
    return [piece for piece in stripped if piece] or [""]


def byte_length(text: str) -> int:
    return len(text.encode(errors="replace"))


def _units(text: str, size: int) -> Iterator[str]:
    """Yield the largest runs that fit in `size` bytes: lines, else clauses, else words."""
    for line in text.splitlines(keepends=True):
        if byte_length(line) <= size:
            yield line
            continue
        for clause in re.split(_PAUSE, line):
            if byte_length(clause) <= size:
                yield clause
            else:
                longest_word = size // 12  # characters; unspaced text is cut at this length
                yield from re.findall(rf"\S{{1,{longest_word}}}\s?|\s", clause)
