"""The cautions that a memory carries in a block."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from memtool.inject.block import WORDING, Item
from memtool.retrieval import disputes
from memtool.retrieval.library import Library
from memtool.store.checkouts import Checkout
from memtool.store.memory import Memory


def marked(library: Library, checkout: Checkout, items: Sequence[Item]) -> list[Item]:
    """The items with their marks. A disputed one is followed by its rivals in scope."""
    rivals = disputes.rivals(library, [item.memory for item in items])
    items = [whole for item in items for whole in [item, *_rivals_of(item, library, rivals)]]
    memories = [item.memory for item in items]
    holders = {
        "unreviewed": {memory.id for memory in memories if memory.status == "candidate"},
        "retired": {m.id for m in memories if m.status in ("superseded", "archived")},
        "disputed": {*rivals, *(rival.id for found in rivals.values() for rival in found)},
        "weak": {item.memory.id for item in items if item.hit and item.hit.dropped},
    }
    if tied := [memory for memory in memories if memory.paths]:
        from memtool.inject.drift import Drift

        holders["stale"] = Drift(library, checkout).stale_ids(tied)
    words = WORDING[library.settings["language"]]
    return [
        item._replace(marks=[words[mark] for mark, ids in holders.items() if item.memory.id in ids])
        for item in items
    ]


def _rivals_of(item: Item, library: Library, rivals: Mapping[str, list[Memory]]) -> list[Item]:
    ids = [rival.id for rival in rivals.get(item.memory.id, ())]
    return [Item(memory) for memory in library.with_ids(ids)] if ids else []
