"""The parts of a prompt worth matching: all of a short one, the most telling of a long one."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from memtool.index import passages, terms
from memtool.index.passages import byte_length

WHOLE_BYTES = 320  # a prompt up to this size is matched in one piece
PART_BYTES = 240
BUDGET_BYTES = 860  # for all the parts: about 250 tokens of English, Chinese or log
# Of a huge prompt, only so many characters are read at each end.
_HEAD_CHARACTERS = 24_000
_TAIL_CHARACTERS = 8_000
_MAX_TERMS_WEIGHED = 400
_TERMS_PER_PART = 4  # a part is as telling as its best few terms
_NUMBER_OR_HASH = r"\b[a-f-]*\d[\da-f-]*|\d+"
_SYMBOL = r"[\d\[\]{}()=:/_<>|]"


class Part(NamedTuple):
    """A piece of a prompt that is matched on its own."""

    text: str
    request: bool  # prose at the start or the end, where people say what they want


def parts(prompt: str, rarity: Callable[[str], float]) -> list[Part]:
    """Return the pieces to match. `rarity` weighs a term, and is 0 if no memory has it."""
    prompt = prompt.strip()
    if byte_length(prompt) <= WHOLE_BYTES:
        return [Part(prompt, request=True)]
    if len(prompt) > _HEAD_CHARACTERS + _TAIL_CHARACTERS:
        prompt = f"{prompt[:_HEAD_CHARACTERS]}\n{prompt[-_TAIL_CHARACTERS:]}"
    pieces = _split(prompt)
    if sum(byte_length(piece.text) for piece in pieces) <= BUDGET_BYTES:
        return pieces
    return _most_telling(pieces, rarity)


def terms_of(chosen: Sequence[Part]) -> list[str]:
    """Return the distinct terms to look for in these parts."""
    return terms.of_prompt("\n".join(part.text for part in chosen))


def _split(prompt: str) -> list[Part]:
    """Cut the prompt into parts, none of which mixes prose with pasted lines."""
    pieces = []
    for is_pasted, lines in groupby(_lines(prompt), key=lambda line: line[1]):
        text = "\n".join(line for line, _ in lines)
        for piece in passages.split(text, PART_BYTES):
            pieces.append(Part(piece, request=not is_pasted))
    if not pieces:
        return [Part(prompt[:PART_BYTES], request=True)]
    for middle in range(1, len(pieces) - 1):
        pieces[middle] = pieces[middle]._replace(request=False)
    return pieces


def _lines(prompt: str) -> Iterator[tuple[str, bool]]:
    """Yield each line and whether it looks pasted. Lines that differ only in numbers count once."""
    seen = set()
    is_fenced = False
    for number, raw in enumerate(prompt.splitlines()):
        line = " ".join(raw.split())
        # Only backticks count, as tracebacks and compilers underline code with tildes.
        if line.startswith("```"):
            is_fenced = not is_fenced
            continue
        shape = re.sub(_NUMBER_OR_HASH, "0", line[:PART_BYTES])
        if not line or shape in seen:
            continue
        seen.add(shape)
        # The first line is usually the request, so it may hold twice as many symbols.
        max_symbols = len(line) / 4 if number == 0 else len(line) / 8
        yield line, is_fenced or len(re.findall(_SYMBOL, line)) > max_symbols


def _most_telling(pieces: list[Part], rarity: Callable[[str], float]) -> list[Part]:
    """Fill the budget with the first piece, the last, and then the best of those between."""
    worth = _worth(pieces, rarity)
    last = len(pieces) - 1
    middle = sorted(range(1, last), key=lambda number: worth[number], reverse=True)
    chosen = []
    room = BUDGET_BYTES
    for number in [0, last, *middle]:
        size = byte_length(pieces[number].text)
        if size <= room:
            chosen.append(number)
            room -= size
    return [pieces[number] for number in sorted(chosen)]


def _worth(pieces: list[Part], rarity: Callable[[str], float]) -> list[float]:
    """Return how telling each piece is: its terms are rare, and not repeated in other pieces."""
    terms_by_piece = []
    repeats: Counter[str] = Counter()
    for piece in pieces:
        found = [term for term in terms.of_prompt(piece.text) if not term.isdigit()]
        terms_by_piece.append(found)
        repeats.update(found)

    # Each weight costs a look-up, so only the least repeated and longest terms get one.
    promising = sorted(repeats, key=lambda term: (repeats[term], -len(term)))
    weights = {term: rarity(term) / repeats[term] for term in promising[:_MAX_TERMS_WEIGHED]}

    worth = []
    for found in terms_by_piece:
        ascending = sorted(weights.get(term, 0) for term in found)
        worth.append(sum(ascending[-_TERMS_PER_PART:]))
    return worth
