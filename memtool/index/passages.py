"""The pieces in which a memory is indexed and matched."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memtool.format.memory import Memory

PASSAGE_BYTES = 600  # of UTF-8, which weighs English and Chinese about as the model does


class Passage(NamedTuple):
    """A memory's first passage is matched together with its cues."""

    text: str
    cues: Sequence[str] = ()


def split(text: str, size: int = PASSAGE_BYTES) -> list[str]:
    """Consecutive pieces of at most `size` bytes, cut between lines or else sentences."""
    pieces, used = [""], 0
    for unit in _units(text, size):
        weight = len(unit.encode(errors="replace"))
        if used + weight > size or (unit.startswith("#") and used > size / 2):
            pieces.append("")
            used = 0
        pieces[-1] += unit
        used += weight
    return [piece.strip() for piece in pieces if piece.strip()] or [""]


def _units(text: str, size: int) -> Iterator[str]:
    for line in text.splitlines(keepends=True):
        fits = len(line.encode(errors="replace")) <= size
        for sentence in [line] if fits else re.split(r"(?<=[。！？；])|(?<=[.!?;] )", line):
            if len(sentence.encode(errors="replace")) <= size:
                yield sentence
            else:
                yield from re.findall(rf"(?s)\S{{1,{size // 12}}}\s?|\s", sentence)


def shown(memory: Memory) -> list[str]:
    return split(memory.full_text)


def indexed(memory: Memory) -> list[Passage]:
    """The shown passages, in the same order, each with the tags, paths and commands."""
    labels = ", ".join([*memory.tags, *memory.paths, *memory.commands])[:200]
    first, *others = (f"{piece}\n{labels}".strip() for piece in shown(memory))
    return [Passage(first, [cue[:PASSAGE_BYTES] for cue in memory.cues]), *map(Passage, others)]
