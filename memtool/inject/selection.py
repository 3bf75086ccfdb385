"""Which memories go into a block."""

from __future__ import annotations

from memtool.inject import block, budget, smalltalk
from memtool.inject.block import Injection, Item
from memtool.inject.ledger import Ledger
from memtool.retrieval.library import Library
from memtool.retrieval.results import Hit

PINNED_SHARE = 1 / 3
_IMPORTANCE = {"high": 0, "normal": 1, "low": 2}


def select(library: Library, prompt: str | None, room: budget.Room, ledger: Ledger) -> Injection:
    """Pinned memories, then those relevant to the prompt. With no prompt, the opening brief."""
    pinned = library.within(pinned=True).select("ORDER BY updated DESC")
    pinned.sort(key=lambda memory: _IMPORTANCE[memory.importance])
    standing = [Item(memory) for memory in pinned if not ledger.has(memory)]
    items = budget.fill(room.share(PINNED_SHARE), [], standing)

    hits = _judged(library, prompt, items, ledger) if prompt else []
    relevant = [Item(hit.memory, hit=hit) for hit in hits if not hit.dropped]
    items = budget.fill(room, items, relevant)
    if prompt is not None:
        wanted = {item.memory.id for item in [*items, *relevant]}
        items = budget.fill(room, items, [i for i in standing if i.memory.id not in wanted])

    given = {item.memory.id for item in items}
    left_out = len({item.memory.id for item in [*standing, *relevant]} - given)
    while len(items) > 1 and not room.holds(items, left_out):
        given.remove(items.pop().memory.id)
        left_out += 1
    text = room.render(items, left_out if room.holds(items, left_out) else 0)
    considered = [
        hit._replace(dropped="" if hit.memory.id in given else hit.dropped or "over the budget")
        for hit in hits
    ]
    return Injection(text, block.count_tokens(text), [item.memory for item in items], considered)


def _judged(library: Library, prompt: str, present: list[Item], ledger: Ledger) -> list[Hit]:
    if smalltalk.is_smalltalk(prompt):
        return []
    slots = top_k = library.settings["retrieval.top_k"]
    pinned = {item.memory.id for item in present}
    hits = []
    for hit in library.rank(prompt, 2 * top_k + 5):
        if hit.memory.id in pinned:
            hit = hit._replace(dropped="pinned")
        elif not hit.dropped:
            slots -= 1  # one given earlier keeps its slot, so that repeats do not dig deeper
            if slots < 0:
                hit = hit._replace(dropped=f"beyond top_k ({top_k})")
            elif ledger.has(hit.memory):
                hit = hit._replace(dropped="already given in this conversation")
        hits.append(hit)
    return hits
