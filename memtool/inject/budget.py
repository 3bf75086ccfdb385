"""How much a block may hold, and filling it with the best first."""

from __future__ import annotations

import json
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypedDict

from memtool.format.memory import Memory
from memtool.inject import excerpts
from memtool.inject.block import WORDING, IndexLine, Injection, Item, count_tokens, render_item
from memtool.store.settings import Settings

_LARGE_COUNT = 999  # reserves room for the note on how many memories were left out


class Limits(TypedDict, total=False):
    """`budget` and `context_used` are tokens. `format` is `xml` or `list`."""

    budget: int | None
    context_used: int
    format: str | None
    max_bytes: int | None


class Room(NamedTuple):
    """The limits and the form of one block. Its tags and notes count towards both limits."""

    tokens: int
    max_bytes: int | None
    language: str
    style: str
    notes: Sequence[str] = ()  # corrections, which come before the memories
    introduces_lines: bool = True  # a sentence before the index lines says what they are
    explained: bool = True  # the block ends with the sentence that says what memories are
    short_in: str | None = None  # the conversation's project, if the block has the short form

    def render(
        self, items: Sequence[Item], left_out: int = 0, lines: Sequence[IndexLine] = ()
    ) -> str:
        if not (items or lines or self.notes):
            return ""
        words = WORDING[self.language]
        parts = [words["open"], *self.notes]
        for number, item in enumerate(items, 1):
            parts.append(render_item(number, item, self.language, self.style, self.short_in))
        if left_out:
            parts.append(words["left_out"].format(left_out))
        if lines and self.introduces_lines:
            parts.append(words["index"])
        parts.extend(str(line) for line in lines)
        parts.append(words["close"])
        if self.explained:
            parts.append(words["note"])
        return "\n".join(parts)

    def fits(
        self, items: Sequence[Item], left_out: int = 0, lines: Sequence[IndexLine] = ()
    ) -> bool:
        text = self.render(items, left_out, lines)
        if self.max_bytes is not None:
            as_sent = json.dumps(text, ensure_ascii=False).encode()
            if len(as_sent) > self.max_bytes:
                return False
        return count_tokens(text) <= self.tokens

    def shortened(self, item: Item, beside: Sequence[Item] = ()) -> Item:
        """Return the item whole, or as an excerpt if it is long or could never fit."""
        if item.lead is None and excerpts.is_too_long(item.memory):
            item = excerpts.excerpt(item)
        if self.fits([item]):
            return item
        item = excerpts.excerpt(item)
        while not self.fits([*beside, item]):
            shorter = excerpts.cut_further(item)
            if shorter is None:
                break
            item = shorter
        return item

    def lines_beside(self, items: Sequence[Item], lines: Sequence[IndexLine]) -> list[IndexLine]:
        """Return as many of the first lines as fit in a block with these items."""
        if not lines or self.fits(items, _LARGE_COUNT, lines):
            return list(lines)

        def overflows(position: int) -> bool:
            return not self.fits(items, _LARGE_COUNT, lines[: position + 1])

        first_to_overflow = bisect_left(range(len(lines)), True, key=overflows)
        return list(lines[:first_to_overflow])

    def share(self, fraction: float) -> Room:
        """Return a room for one part of the block."""
        max_bytes = self.max_bytes
        if max_bytes is not None:
            max_bytes = int(max_bytes * fraction)
        return self._replace(tokens=int(self.tokens * fraction), max_bytes=max_bytes, notes=())

    def finish(
        self, items: Sequence[Item], wanted: Iterable[Memory], lines: Sequence[IndexLine] = ()
    ) -> Injection:
        """Write the block, which says how many of the `wanted` memories it leaves out."""
        present_ids = {item.memory.id for item in items} | {line.memory.id for line in lines}
        left_out = len({memory.id for memory in wanted} - present_ids)

        # That note needs room too, so the last items may have to give way to it.
        fits = self.fits(items, left_out)
        while not fits and len(items) > 1:
            items = items[:-1]
            left_out += 1
            fits = self.fits(items, left_out)
        if not fits:  # one memory is worth more than the note
            if not self.fits(items):
                items = []
            if not self.fits(items, left_out):
                left_out = 0

        text = self.render(items, left_out, lines)
        memories = [item.memory for item in items]
        return Injection(text, count_tokens(text), memories, items=items, lines=lines)


def room_for(
    settings: Settings,
    budget: int | None = None,
    context_used: int = 0,
    format: str | None = None,
    max_bytes: int | None = None,
) -> Room:
    """Return the room for a block. It shrinks in step with what is left of the context window."""
    window = settings["context_window"]
    whole = window * settings["inject_budget_ratio"] if budget is None else budget
    tokens = int(whole * max(0, window - context_used) / window)
    return Room(tokens, max_bytes, settings["language"], format or settings["inject_format"])


def fill(room: Room, chosen: Sequence[Item], wanted: Sequence[Item]) -> list[Item]:
    """Return the `chosen` items, and then each wanted item that fits and is not there yet."""
    items = list(chosen)
    for item in wanted:
        if any(item.memory.id == other.memory.id for other in items):
            continue
        item = room.shortened(item, items)
        if room.fits([*items, item]):
            items.append(item)
    return items
