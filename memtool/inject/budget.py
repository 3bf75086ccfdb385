"""How much a block may hold, and filling it best first."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from memtool.format.memory import Memory
from memtool.inject import block
from memtool.inject.block import Injection, Item
from memtool.store.settings import Settings

_SHORTEST_EXCERPT = 60


class Room(NamedTuple):
    """The limits and the form of one block. The wrapper counts towards both limits."""

    tokens: int
    max_bytes: int | None
    language: str
    style: str
    notes: Sequence[str] = ()

    def render(self, items: Sequence[Item], left_out: int = 0) -> str:
        return block.render(items, self.language, self.style, left_out, self.notes)

    def holds(self, items: Sequence[Item], left_out: int = 0) -> bool:
        text = self.render(items, left_out)
        size = len(json.dumps(text, ensure_ascii=False).encode())  # as a hook sends it
        within_bytes = self.max_bytes is None or size <= self.max_bytes
        return within_bytes and block.count_tokens(text) <= self.tokens

    def share(self, fraction: float) -> Room:
        max_bytes = self.max_bytes and int(self.max_bytes * fraction)
        return self._replace(tokens=int(self.tokens * fraction), max_bytes=max_bytes, notes=())

    def finish(self, items: Sequence[Item], wanted: Iterable[Memory]) -> Injection:
        """The block, which says how many of the wanted memories it leaves out."""
        left_out = len({memory.id for memory in wanted} - {item.memory.id for item in items})
        while len(items) > 1 and not self.holds(items, left_out):
            items, left_out = items[:-1], left_out + 1
        if not self.holds(items):
            items = []
        text = self.render(items, left_out if self.holds(items, left_out) else 0)
        return Injection(text, block.count_tokens(text), [item.memory for item in items])


def room_for(
    settings: Settings,
    budget: int | None = None,
    context_used: int = 0,
    format: str | None = None,
    max_bytes: int | None = None,
) -> Room:
    window = settings["context_window"]
    whole = window * settings["inject_budget_ratio"] if budget is None else budget
    tokens = int(whole * max(0, window - context_used) / window)
    return Room(tokens, max_bytes, settings["language"], format or settings["inject_format"])


def fill(room: Room, chosen: Sequence[Item], wanted: Sequence[Item]) -> list[Item]:
    """`chosen`, and then each wanted item that fits and is not there yet."""
    items = list(chosen)
    for item in wanted:
        if any(item.memory.id == other.memory.id for other in items):
            continue
        if not room.holds([item]):
            item = _excerpt(room, items, item)
        if room.holds([*items, item]):
            items.append(item)
    return items


def _excerpt(room: Room, items: list[Item], item: Item) -> Item:
    """For a memory that could never fit whole: its best passage, cut further if need be."""
    from memtool.index import passages

    hit = item.hit
    text = hit.passage if hit else passages.shown(item.memory)[0]
    focus = hit.highlights if hit else ()
    start, end = 0, len(text)
    while not room.holds([*items, item._replace(excerpt=text[start:end])]):
        if end - start <= _SHORTEST_EXCERPT:
            break
        size = (end - start) * 3 // 4
        start = max(
            (start, end - size), key=lambda at: sum(at <= a and b <= at + size for a, b in focus)
        )
        end = start + size
    return item._replace(excerpt=text[start:end].strip())
