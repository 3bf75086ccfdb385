"""How much a block may hold, and filling it best first."""

from __future__ import annotations

import json
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypedDict

from memtool.format.memory import Memory
from memtool.index import terms
from memtool.inject import block, excerpts
from memtool.inject.block import IndexLine, Injection, Item
from memtool.store.settings import Settings
from memtool.text import shorten

_SHORTEST_EXCERPT = 60


class Limits(TypedDict, total=False):
    """`budget` and `context_used` are tokens. `format` is `xml` or `list`."""

    budget: int | None
    context_used: int
    format: str | None
    max_bytes: int | None


class Room(NamedTuple):
    """The limits and the form of one block. The wrapper counts towards both limits."""

    tokens: int
    max_bytes: int | None
    language: str
    style: str
    notes: Sequence[str] = ()
    heading: str = "index"  # which of the wordings leads the lines
    explained: bool = True  # ends with the sentence that says what memories are

    def render(
        self, items: Sequence[Item], left_out: int = 0, lines: Sequence[IndexLine] = ()
    ) -> str:
        index = [block.WORDING[self.language][self.heading], *map(str, lines)] if lines else []
        form = self.language, self.style, left_out, self.notes, index
        return block.render(items, *form, explained=self.explained)

    def holds(
        self, items: Sequence[Item], left_out: int = 0, lines: Sequence[IndexLine] = ()
    ) -> bool:
        text = self.render(items, left_out, lines)
        size = len(json.dumps(text, ensure_ascii=False).encode())  # as a hook sends it
        within_bytes = self.max_bytes is None or size <= self.max_bytes
        return within_bytes and block.count_tokens(text) <= self.tokens

    def fitted(self, item: Item, beside: Sequence[Item] = ()) -> Item:
        """The memory whole, unless it is long or could never fit."""
        if item.lead is None:
            item = excerpts.shortened(item)
        return item if self.holds([item]) else _excerpt(self, beside, item)

    def lines_beside(self, items: Sequence[Item], lines: Sequence[IndexLine]) -> list[IndexLine]:
        """As many of the first lines as fit, with room to say that memories were left out."""

        def overflows(count: int) -> bool:
            return not self.holds(items, 999, lines[: count + 1])

        if not lines or not overflows(len(lines)):
            return list(lines)
        return list(lines[: bisect_left(range(len(lines)), True, key=overflows)])

    def share(self, fraction: float) -> Room:
        max_bytes = self.max_bytes and int(self.max_bytes * fraction)
        return self._replace(tokens=int(self.tokens * fraction), max_bytes=max_bytes, notes=())

    def finish(
        self, items: Sequence[Item], wanted: Iterable[Memory], lines: Sequence[IndexLine] = ()
    ) -> Injection:
        """The block, which says how many of the wanted memories it leaves out."""
        present = {item.memory.id for item in items} | {line.memory.id for line in lines}
        left_out = len({memory.id for memory in wanted} - present)
        while not (fits := self.holds(items, left_out)) and len(items) > 1:
            items, left_out = items[:-1], left_out + 1
        if not fits:
            items = items if self.holds(items) else []
            left_out = left_out if self.holds(items, left_out) else 0
        text = self.render(items, left_out, lines)
        return Injection(
            text, block.count_tokens(text), [item.memory for item in items], (), items, lines
        )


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
        item = room.fitted(item, items)
        if room.holds([*items, item]):
            items.append(item)
    return items


def _excerpt(room: Room, items: Sequence[Item], item: Item) -> Item:
    """For a memory that could never fit whole: an excerpt, cut further if need be."""
    item = excerpts.excerpt(item)
    wanted = set(item.hit.signals.get("terms", ())) if item.hit else set()
    while not room.holds([*items, item]):
        lead, passage = item.lead or "", item.passage
        if max(len(lead), len(passage)) <= _SHORTEST_EXCERPT:
            break
        if len(lead) > len(passage):
            item = item._replace(lead=shorten(lead, len(lead) * 3 // 4))
        else:
            size = len(passage) * 3 // 4
            ends = passage[:size], passage[-size:]
            best = max(ends, key=lambda end: len(wanted.intersection(terms.of_text(end))))
            item = item._replace(passage=best.strip())
    return item
