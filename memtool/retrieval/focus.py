"""The parts of a prompt worth matching: all of a short one, the most telling of a long one."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from memtool.retrieval import passages, terms

WHOLE_BYTES = 320
PART_BYTES = 240
BUDGET_BYTES = 860  # about 250 tokens of English, Chinese or log
_READ_HEAD, _READ_TAIL = 24_000, 8_000
_MOST_TERMS = 400


def parts(prompt: str, rarity: Callable[[Sequence[str]], Mapping[str, float]]) -> list[str]:
    """Pieces to match one by one. `rarity` weighs terms, giving 0 to those that no memory has."""
    prompt = prompt.strip()
    if len(prompt.encode(errors="replace")) <= WHOLE_BYTES:
        return [prompt]
    if len(prompt) > _READ_HEAD + _READ_TAIL:
        prompt = f"{prompt[:_READ_HEAD]}\n{prompt[-_READ_TAIL:]}"
    pieces = [piece for block in _blocks(prompt) for piece in passages.split(block, PART_BYTES)]
    pieces = list(filter(None, pieces)) or [prompt[:PART_BYTES]]
    sizes = [len(piece.encode(errors="replace")) for piece in pieces]
    if sum(sizes) <= BUDGET_BYTES:
        return pieces

    found = [[t for t in terms.of_prompt(piece) if not t.isdigit()] for piece in pieces]
    repeats = Counter(term for piece in found for term in piece)
    weights = rarity(sorted(repeats, key=lambda t: (repeats[t], -len(t)))[:_MOST_TERMS])

    def telling(n: int) -> float:
        return sum(sorted(weights.get(term, 0) / repeats[term] for term in found[n])[-4:])

    # People put the request first or last. Between them, what is rare and not repeated tells most.
    chosen, room = [], BUDGET_BYTES
    middle = sorted(range(1, len(pieces) - 1), key=telling, reverse=True)
    for n in [0, len(pieces) - 1, *middle]:
        if sizes[n] <= room:
            chosen.append(n)
            room -= sizes[n]
    return [pieces[n] for n in sorted(chosen)]


def _blocks(prompt: str) -> list[str]:
    """Runs of prose and of pasted output, without the lines that differ only in their numbers."""
    blocks: list[list[str]] = [[]]
    seen, fenced, was_pasted = set(), False, False
    for line in prompt.splitlines():
        line = " ".join(line.split())
        if line.startswith("```"):
            fenced = not fenced
            continue
        shape = re.sub(r"[0-9a-fA-F-]*\d[0-9a-fA-F-]*", "0", line[:PART_BYTES])
        if not line or shape in seen:
            continue
        seen.add(shape)
        pasted = fenced or len(re.findall(r"[\d\[\]{}()=:/_<>|]", line)) > len(line) / 8
        if pasted != was_pasted:
            blocks.append([])
        blocks[-1].append(line)
        was_pasted = pasted
    return ["\n".join(block) for block in blocks]
