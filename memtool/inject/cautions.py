"""The cautions that go with a memory in a block, such as "stale" and "disputed"."""

from collections.abc import Sequence

from memtool.format.memory import RETIRED
from memtool.index import disputes
from memtool.index.library import Library
from memtool.inject.block import WORDING, Item
from memtool.inject.stale import Staleness
from memtool.store.triggers import Trigger


def with_cautions(library: Library, staleness: Staleness, items: Sequence[Item]) -> list[Item]:
    """Return the items with their cautions and authors, each followed by any rivals."""
    if not items:
        return []
    rivals = disputes.rivals(library, [item.memory for item in items])
    disputed_ids = set(rivals)
    with_rivals = []
    for item in items:
        with_rivals.append(item)
        rival_ids = [rival.id for rival in rivals.get(item.memory.id, ())]
        if rival_ids:
            disputed_ids.update(rival_ids)
            for rival in library.with_ids(rival_ids):  # only those in scope
                with_rivals.append(Item(rival, Trigger.DISPUTE))

    memories = library.with_authors([item.memory for item in with_rivals])
    stale = staleness.cautions(memories)
    words = WORDING[library.settings["language"]]
    result = []
    for item, memory in zip(with_rivals, memories, strict=True):
        cautions = []
        if memory.status == "candidate":
            cautions.append(words["unreviewed"])
        if memory.status in RETIRED:
            cautions.append(words["retired"])
        if memory.id in disputed_ids:
            cautions.append(words["disputed"])
        if item.trigger == Trigger.WEAK_MATCH:
            cautions.append(words["weak"])
        if memory.id in stale:
            cautions.append(stale[memory.id])
        result.append(item._replace(memory=memory, cautions=cautions))
    return result
