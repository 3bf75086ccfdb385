"""The index: one line for each memory, so that the assistant knows what there is to know."""

from collections.abc import Callable, Iterable, Sequence

from memtool.format.memory import IMPORTANCES, PERSONAL, Memory
from memtool.index import disputes
from memtool.index.library import Library
from memtool.inject import block, budget
from memtool.inject.block import IndexLine, Item
from memtool.inject.ledger import IN_CONTEXT, Ledger
from memtool.store import usage
from memtool.text import is_chinese, sentences, shorten

OPENING_SHARE = 0.35  # of the budget, if the store outgrows it; the rest follows the work
_FILE = f"{IN_CONTEXT}index"
_SHORTEST_LINE = 8  # tokens
_LISTED = ("decision", "fact", "preference")


class Titles:
    """One conversation's index, and what is left of its budget."""

    def __init__(self, library: Library, ledger: Ledger, *, start: bool) -> None:
        self._library, self._ledger = library.within(types=_LISTED), ledger
        saved = ledger.load(_FILE)
        wanted = start or saved or ledger.was_briefed()  # the opening hook may have run out of time
        self._whole: int = library.settings["index_tokens"] if wanted else 0
        self._spent: int = saved.get("spent", 0)
        self.named: list[str] = saved.get("named", [])
        self.has_begun = bool(self.named)
        self.was_opening = self._is_opening = bool(self._whole) and not saved.get("opened")

    def names(self, memory_id: str) -> bool:
        return memory_id in self.named

    def lacks(self, memory_id: str) -> bool:
        return self._spent + _SHORTEST_LINE <= self._whole and not self.names(memory_id)

    def lines(
        self,
        room: budget.Room,
        items: Sequence[Item],
        near: Sequence[Memory],
        needs_line: Callable[[Memory], bool],
    ) -> list[IndexLine]:
        """The lines that fit beside the items. `near` is what bears on the work, nearest first."""
        limit, wanted = self._whole, [memory for memory in near if memory.type in _LISTED]
        if self._is_opening:
            wanted, all_fit = self._in_order(wanted)
            limit = limit if all_fit else int(limit * OPENING_SHARE)
        known = {*self.named, *(item.memory.id for item in items)}
        wanted = [*{m.id: m for m in wanted if m.id not in known and needs_line(m)}.values()]
        disputed = disputes.rivals(self._library, wanted)
        mark = block.WORDING[room.language]["disputed"]
        within, spent = [], self._spent
        for memory in wanted:
            line = IndexLine(memory, _statement(memory) + f" ({mark})" * (memory.id in disputed))
            if (spent := spent + block.count_tokens(str(line))) > limit:
                break
            within.append(line)
        lines = room.lines_beside(items, within)
        self._is_opening = self._is_opening and len(lines) < len(within)  # the next block has more
        return lines

    def save(self, lines: Sequence[IndexLine]) -> None:
        if self._whole and (lines or self.was_opening):
            for line in lines:
                self._spent += block.count_tokens(str(line))
                self.named.append(line.memory.id)
            facts = {"spent": self._spent, "named": self.named, "opened": not self._is_opening}
            self._ledger.save(_FILE, facts)

    def _in_order(self, near: Sequence[Memory]) -> tuple[list[Memory], bool]:
        """Rules, then what is near the task, then what proved useful; and whether all would fit."""
        library, most = self._library, self._whole // _SHORTEST_LINE
        useful = usage.most_useful(library.view(PERSONAL).snapshot.repo, most)
        if library.count() < most:
            found = library.select("newest")
            lines = (str(IndexLine(m, _statement(m))) for m in found if not m.pinned)
            all_fit = sum(map(block.count_tokens, lines)) <= self._whole
        else:  # read only as many of each kind as could get a line
            kinds = [
                library.within(pinned=True),
                library.within(types=["preference"]),
                library.within(importances=["high"]),
                library,
            ]
            found = [m for kind in kinds for m in kind.select("newest", int(most * OPENING_SHARE))]
            found, all_fit = found + library.with_ids(useful), False
        nearness = {memory.id: place for place, memory in enumerate(near)}

        def order(memory: Memory) -> tuple[object, ...]:
            return (
                not (memory.pinned or memory.guard),
                memory.type != "preference",
                nearness.get(memory.id, len(near)),
                -useful.get(memory.id, 0),
                IMPORTANCES.index(memory.importance),
            )

        return sorted([*near, *found], key=order), all_fit


def named(ledger: Ledger) -> list[str]:
    """The ids of the memories that the conversation has a line for."""
    return list(ledger.load(_FILE).get("named", []))


def unname(ledger: Ledger, ids: Iterable[str]) -> None:
    """These memories may get a line again."""
    if gone := set(ids).intersection(named(ledger)):
        saved = ledger.load(_FILE)
        ledger.save(_FILE, saved | {"named": [i for i in saved["named"] if i not in gone]})


def _statement(memory: Memory) -> str:
    """The title, with the first sentence if the title is only a label or was cut short."""
    title = memory.title
    is_label = len(title) <= 8 if is_chinese(title) else len(title.split()) <= 3
    if not (is_label or title.endswith("…")):
        return title
    said = (s for s in sentences(memory.text[:2000]) if s.strip(".。:：") != title)
    first = shorten(next(said, ""), 160)
    return first if first.startswith(title.rstrip("…")) else f"{title}: {first}" if first else title
