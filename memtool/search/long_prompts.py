"""The parts of a prompt worth matching: all of a short one, the most telling of a long one."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from memtool.index import passages, terms

WHOLE_BYTES = 320
PART_BYTES = 240
BUDGET_BYTES = 860  # about 250 tokens of English, Chinese or log
_READ_HEAD, _READ_TAIL = 24_000, 8_000
_MOST_TERMS = 400


class Part(NamedTuple):
    text: str
    request: bool  # prose at the start or the end, where people say what they want


def parts(prompt: str, rarity: Callable[[str], float]) -> list[Part]:
    """Pieces to match one by one. `rarity` weighs a term, and is 0 if no memory has it."""
    prompt = prompt.strip()
    if len(prompt.encode(errors="replace")) <= WHOLE_BYTES:
        return [Part(prompt, True)]
    if len(prompt) > _READ_HEAD + _READ_TAIL:
        prompt = f"{prompt[:_READ_HEAD]}\n{prompt[-_READ_TAIL:]}"
    pieces = [
        Part(text, not pasted)
        for pasted, lines in groupby(_lines(prompt), key=lambda line: line[1])
        for text in passages.split("\n".join(line for line, _ in lines), PART_BYTES)
    ] or [Part(prompt[:PART_BYTES], True)]
    pieces[1:-1] = [piece._replace(request=False) for piece in pieces[1:-1]]
    sizes = [len(piece.text.encode(errors="replace")) for piece in pieces]
    if sum(sizes) <= BUDGET_BYTES:
        return pieces

    found = [[t for t in terms.of_prompt(piece.text) if not t.isdigit()] for piece in pieces]
    repeats = Counter(term for piece in found for term in piece)
    weights = {
        t: rarity(t) for t in sorted(repeats, key=lambda t: (repeats[t], -len(t)))[:_MOST_TERMS]
    }

    def telling(n: int) -> float:
        return sum(sorted(weights.get(term, 0) / repeats[term] for term in found[n])[-4:])

    # Between the first piece and the last, what is rare and not repeated tells most.
    chosen, room = [], BUDGET_BYTES
    middle = sorted(range(1, len(pieces) - 1), key=telling, reverse=True)
    for n in [0, len(pieces) - 1, *middle]:
        if sizes[n] <= room:
            chosen.append(n)
            room -= sizes[n]
    return [pieces[n] for n in sorted(chosen)]


def terms_of(chosen: Sequence[Part]) -> list[str]:
    return terms.of_prompt("\n".join(part.text for part in chosen))


def _lines(prompt: str) -> Iterator[tuple[str, bool]]:
    """Each line and whether it looks pasted, without those that differ only in their numbers."""
    seen, fenced = set(), False
    for number, raw in enumerate(prompt.splitlines()):
        line = " ".join(raw.split())
        shape = re.sub(r"\b[a-f-]*\d[\da-f-]*|\d+", "0", line[:PART_BYTES])
        if line.startswith("```"):
            fenced = not fenced
        elif line and shape not in seen:
            seen.add(shape)
            symbols = len(re.findall(r"[\d\[\]{}()=:/_<>|]", line))
            yield line, fenced or symbols > len(line) / (8 if number else 4)
