"""Cut a long section of rules down to one passage, with the lines that may change its meaning.

Those are found by structure alone, so that it works in any language: the headings and labels above
the passage, the prose around it, the two ends of its list, and the two ends of the section.
"""

import re
from itertools import pairwise
from typing import NamedTuple

from memtool.text import split_sentences

_GAP = "…"
_LONGEST_UNIT = 1500  # characters; a longer paragraph, item or table is cut between its parts
_SHORT_LABEL = 24  # characters

_BULLET = r"[-*+•] "
_STEP = r"\d+[.)] "
_HEADING = r"#{1,6} "
_FENCE = r"\s*(```|~~~)"


class _Unit(NamedTuple):
    """Lines that stay together: a paragraph, a bullet with all under it, or numbered steps."""

    start: int  # an offset in the text
    end: int
    kind: str  # `heading`, `item`, `code` or `prose`


def framed(text: str, passage: str) -> str:
    """Return the passage of a text inside its frame. An ellipsis stands for what is left out."""
    # The first passage may begin with the title, which is not in the text.
    start = text.find(passage)
    if start < 0:
        passage = passage.partition("\n")[2]
        start = max(0, text.find(passage))
    end = start + max(1, len(passage))

    units = _units(text)
    matched = [n for n, unit in enumerate(units) if unit.start < end and start < unit.end]
    if not matched:
        return text
    kept = {*matched, *_frame(text, units, matched[0], matched[-1])}

    parts = []
    for number, unit in enumerate(units):
        if number in kept:
            parts.append(_shortened(text, unit, start, end))
        elif number - 1 in kept:
            parts.append(_GAP)
    return "\n".join(parts)


def _frame(text: str, units: list[_Unit], first: int, last: int) -> set[int]:
    """Return the positions of the units that frame those from `first` to `last`."""
    prose = [number for number, unit in enumerate(units) if unit.kind == "prose"]
    before = [number for number in prose if number < first]
    after = [number for number in prose if number > last]
    # The first prose may be only the headings, which an import writes as one line.
    frame = {0, len(units) - 1, *before[:2], *before[-1:], *after[:1], *after[-1:]}

    for number, unit in enumerate(units[:first]):
        if unit.kind == "heading" or _is_label(text[unit.start : unit.end].strip()):
            frame.add(number)
    while first > 0 and units[first].kind == units[first - 1].kind == "item":
        first -= 1
    while last + 1 < len(units) and units[last].kind == units[last + 1].kind == "item":
        last += 1
    return frame | {first, last}


def _is_label(text: str) -> bool:
    """Return whether a unit leads what follows: it ends in a colon, is bold, or is short."""
    if text.rstrip("*_ ").endswith((":", "：")) or text.endswith("**"):
        return True
    return len(text.encode()) <= _SHORT_LABEL and not re.match(_BULLET, text)


def _units(text: str) -> list[_Unit]:
    starts: list[tuple[int, str]] = []
    offset = 0
    in_code = False
    in_steps = False
    after_break = True
    for line in text.splitlines(keepends=True):
        is_fence = bool(re.match(_FENCE, line))
        is_indented = line.startswith((" ", "\t"))
        is_step = bool(re.match(_STEP, line))
        continues = in_code or is_indented or not line.strip() or (is_step and in_steps)
        if not continues or not starts:
            kind = _kind_of(line)
            if kind != "prose" or after_break:
                starts.append((offset, kind))
                in_steps = is_step
        if is_fence:
            in_code = not in_code
        after_break = is_fence or not line.strip() or bool(re.match(_HEADING, line))
        offset += len(line)

    starts.append((len(text), ""))
    return [_Unit(start, end, kind) for (start, kind), (end, _) in pairwise(starts)]


def _kind_of(line: str) -> str:
    if re.match(_HEADING, line):
        return "heading"
    if re.match(_BULLET, line) or re.match(_STEP, line):
        return "item"
    if re.match(_FENCE, line):
        return "code"
    return "prose"


def _shortened(text: str, unit: _Unit, start: int, end: int) -> str:
    """Return a unit. A very long one keeps its two ends, its labels and the passage's sentences."""
    whole = text[unit.start : unit.end].rstrip()
    if len(whole) <= _LONGEST_UNIT:
        return whole
    pieces = split_sentences(whole)
    if whole.count("\n") > len(whole) / _LONGEST_UNIT * 4:
        pieces = whole.splitlines(keepends=True)

    kept = []
    offset = unit.start
    for number, piece in enumerate(pieces):
        is_at_an_end = number < 2 or number == len(pieces) - 1
        is_in_passage = offset < end and start < offset + len(piece)
        leads_passage = offset < start and piece.rstrip("*_ \n").endswith((":", "："))
        if is_at_an_end or is_in_passage or leads_passage:
            kept.append(piece)
        elif kept[-1] != f"{_GAP}\n":
            kept.append(f"{_GAP}\n")
        offset += len(piece)
    return "".join(kept)
