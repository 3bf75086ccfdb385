"""Which memories go into a block."""

from collections.abc import Iterable, Mapping, Sequence

from memtool import smalltalk
from memtool.context import Context
from memtool.format import refs
from memtool.format.memory import IMPORTANCES, PERSONAL, RETIRED, Memory
from memtool.inbox import handoff
from memtool.index import disputes
from memtool.index.library import Library
from memtool.inject import block, budget
from memtool.inject.block import WORDING, Injection, Item
from memtool.inject.ledger import Ledger
from memtool.inject.stale import Staleness
from memtool.search import lookup
from memtool.search.hit import Hit
from memtool.store import location
from memtool.store.checkouts import Checkout

BRIEF_SHARE = 1 / 3
_MAX_CORRECTIONS = 10


class Selection:
    """One block for one conversation. `corrected` is what it says has been replaced."""

    def __init__(self, ctx: Context, library: Library, room: budget.Room, ledger: Ledger) -> None:
        self._ctx, self._library, self._room, self._ledger = ctx, library, room, ledger
        here, *others = ctx.checkouts()
        self._checkout = others[0] if others and not here.is_repository else here
        self.corrected: list[str] = []

    def for_prompt(self, prompt: str, *, start: bool) -> Injection:
        """Pinned memories and those relevant to the prompt; at the `start`, the hand-off too."""
        successors = self._new(self._correct())
        pinned = self._library.within(pinned=True).select()
        standing = self._new(_by_importance(pinned))
        summary = self._new(self._handoff() if start else [])
        room, brief = self._room, self._room.share(BRIEF_SHARE)
        if start and not prompt:  # the client's cap is on each answer, and this is all of one
            room = brief = brief._replace(max_bytes=room.max_bytes, notes=room.notes)
        items = budget.fill(brief.share(1 / 2), [], summary)
        items = budget.fill(brief, items, [*standing, *summary])
        items.sort(key=lambda item: item.memory.type == "summary")

        hits, beyond = self._judged(prompt, items)
        relevant = self._marked([Item(hit.memory, hit=hit) for hit in hits if not hit.dropped])
        items = budget.fill(room, items, [*successors, *relevant, *standing])
        wanted = [item.memory for item in [*standing, *summary, *successors, *relevant]]
        injection = room.finish(items, [*wanted, *beyond])
        given = {memory.id for memory in injection.memories}
        considered = [
            h._replace(dropped="" if h.memory.id in given else h.dropped or "over the budget")
            for h in hits
        ]
        return injection._replace(considered=considered)

    def for_files(self, memories: Iterable[Memory]) -> Injection:
        """The most important of the memories about some files. The rest come next time."""
        wanted = [memory for memory in _by_importance(memories) if not self._ledger.has(memory)]
        first = self._new(wanted[: self._library.settings["retrieval.top_k"]])
        return self._room.finish(budget.fill(self._room, [], first), wanted)

    def _new(self, memories: Iterable[Memory]) -> list[Item]:
        return self._marked([Item(memory) for memory in memories if not self._ledger.has(memory)])

    def _marked(self, items: list[Item]) -> list[Item]:
        found = items and with_cautions(self._library, self._checkout, items)
        return [item for item in found if not self._ledger.has(item.memory)]

    def _correct(self) -> list[Memory]:
        """Note which memories given earlier no longer hold, and give what replaced them."""
        given, words = self._ledger.given, block.WORDING[self._room.language]
        earlier = self._library.everything().with_ids(given) if given else []
        successors: list[Memory] = []
        for old in [memory for memory in earlier if not memory.active][:_MAX_CORRECTIONS]:
            current = self._current(old)
            names = ", ".join(memory.short_id for memory in current)
            note = words["replaced" if current else "withdrawn"].format(old.short_id, names)
            room = self._room._replace(notes=[*self._room.notes, note])
            if room.holds([]):
                self._room = room
                self.corrected.append(old.id)
                successors += current
        return successors

    def _current(self, old: Memory) -> list[Memory]:
        """The live memories at the end of its chain of replacements."""
        everything = self._library.everything()

        def successors(memory_id: str) -> list[str]:
            return [later for m in everything.with_ids([memory_id]) for later in m.superseded_by]

        return self._library.with_ids(refs.reach([old.id], successors))

    def _handoff(self) -> list[Memory]:
        """The project's latest summary: a stored one, or one that still waits in the inbox."""
        from memtool import dates

        ctx, scope = self._ctx, self._library.view(PERSONAL).scope
        found = self._library.within(types=["summary"], own_project=True).select("newest", 1)
        if self._library.settings["capture.handoff"] and location.inbox_paths(ctx.repo):
            named = (scope.project or "global") if ctx.named_project else None
            found += filter(None, [handoff.latest(ctx.repo, ctx.checkout(), named, ctx.reader)])
        return sorted(found, key=lambda memory: dates.timestamp(memory.updated))[-1:]

    def _judged(self, prompt: str, present: Sequence[Item]) -> tuple[list[Hit], list[Memory]]:
        """The prompt's hits, and the relevant memories for which there is no slot."""
        if smalltalk.is_smalltalk(prompt):
            return [], []
        slots = top_k = self._library.settings["retrieval.top_k"]
        pinned = {item.memory.id for item in present}
        hits, beyond = [], []
        for hit in lookup.rank(self._library, prompt, 2 * top_k + 5):
            if hit.memory.id in pinned:
                hit = hit._replace(dropped="pinned")
            elif not hit.dropped:
                slots -= 1  # one given earlier keeps its slot, so that repeats do not dig deeper
                if self._ledger.has(hit.memory):
                    hit = hit._replace(dropped="already given in this conversation")
                elif slots < 0:
                    hit = hit._replace(dropped=f"beyond top_k ({top_k})")
                    beyond.append(hit.memory)
            hits.append(hit)
        return hits, beyond


def _by_importance(memories: Iterable[Memory]) -> list[Memory]:
    newest = sorted(memories, key=lambda memory: memory.updated, reverse=True)
    return sorted(newest, key=lambda memory: IMPORTANCES.index(memory.importance))


def with_cautions(library: Library, checkout: Checkout, items: Sequence[Item]) -> list[Item]:
    """The items with their marks. A disputed one is followed by its rivals in scope."""
    rivals = disputes.rivals(library, [item.memory for item in items])
    items = [whole for item in items for whole in [item, *_rivals_of(item, library, rivals)]]
    memories = [item.memory for item in items]
    holders = {
        "unreviewed": {memory.id for memory in memories if memory.status == "candidate"},
        "retired": {m.id for m in memories if m.status in RETIRED},
        "disputed": {*rivals, *(rival.id for found in rivals.values() for rival in found)},
        "weak": {item.memory.id for item in items if item.hit and item.hit.dropped},
    }
    if tied := [memory for memory in memories if memory.paths]:
        holders["stale"] = Staleness(library, checkout).stale_ids(tied)
    words = WORDING[library.settings["language"]]
    return [
        item._replace(marks=[words[mark] for mark, ids in holders.items() if item.memory.id in ids])
        for item in items
    ]


def _rivals_of(item: Item, library: Library, rivals: Mapping[str, list[Memory]]) -> list[Item]:
    ids = [rival.id for rival in rivals.get(item.memory.id, ())]
    return [Item(memory) for memory in library.with_ids(ids)] if ids else []
