"""Which memories go into a block."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from memtool.inject import block, budget, marks, smalltalk
from memtool.inject.block import Injection, Item
from memtool.inject.ledger import Ledger
from memtool.retrieval.library import Library
from memtool.retrieval.results import Hit
from memtool.store.checkouts import Checkout
from memtool.store.memory import IMPORTANCE_ORDER, PERSONAL, Memory

Reader = Callable[[], str | None]  # who is asking, which it can take a call of git to learn

BRIEF_SHARE = 1 / 3
_MAX_CORRECTIONS = 10
_BEYOND = "beyond top_k"
_LATEST = "AND project = ? ORDER BY updated DESC LIMIT 1"


class Selection:
    """One block for one conversation. `corrected` is what it says has been replaced."""

    def __init__(
        self,
        library: Library,
        checkout: Checkout,
        room: budget.Room,
        ledger: Ledger,
        reader: Reader,
        named_project: bool = False,
    ) -> None:
        self._library, self._checkout, self._room, self._ledger = library, checkout, room, ledger
        self._reader, self._named_project = reader, named_project
        self.corrected: list[str] = []

    def for_prompt(self, prompt: str, *, start: bool) -> Injection:
        """Pinned memories and those relevant to the prompt; at the `start`, the hand-off too."""
        successors = self._new(self._correct())
        pinned = self._library.within(pinned=True).select()
        standing = self._new(_by_importance(pinned))
        handoff = self._new(self._handoff() if start else [])
        room, brief = self._room, self._room.share(BRIEF_SHARE)
        if start and not prompt:  # the client's cap is on each answer, and this is all of one
            room = brief = brief._replace(max_bytes=room.max_bytes, notes=room.notes)
        items = budget.fill(brief.share(1 / 2), [], handoff)
        items = budget.fill(brief, items, [*standing, *handoff])
        items.sort(key=lambda item: item.memory.type == "summary")

        hits = self._judged(prompt, items)
        relevant = self._marked([Item(hit.memory, hit=hit) for hit in hits if not hit.dropped])
        items = budget.fill(room, items, [*successors, *relevant, *standing])
        beyond = [hit.memory for hit in hits if hit.dropped.startswith(_BEYOND)]
        wanted = [item.memory for item in [*standing, *handoff, *successors, *relevant]]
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
        found = items and marks.marked(self._library, self._checkout, items)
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
        seen, ids = {old.id}, set(old.superseded_by)
        while ids:
            seen |= ids
            found = self._library.everything().with_ids(ids)
            ids = {successor for memory in found for successor in memory.superseded_by} - seen
        return self._library.with_ids(seen)

    def _handoff(self) -> list[Memory]:
        """The project's latest summary: a stored one, or one that still waits in the inbox."""
        from memtool.store import dates, handoff, inbox

        _, snapshot, scope = self._library.view(PERSONAL)
        stored = self._library.within(types=["summary"])
        found = [
            memory
            for _, each, own in stored.views
            for memory in each.select(own, _LATEST, own.project or "")
        ]
        if self._library.settings["capture.handoff"] and inbox.paths(snapshot.repo):
            named = (scope.project or "global") if self._named_project else None
            waiting = handoff.latest(snapshot.repo, self._checkout, named, self._reader())
            found += filter(None, [waiting])
        return sorted(found, key=lambda memory: dates.timestamp(memory.updated))[-1:]

    def _judged(self, prompt: str, present: Sequence[Item]) -> list[Hit]:
        if smalltalk.is_smalltalk(prompt):
            return []
        slots = top_k = self._library.settings["retrieval.top_k"]
        pinned = {item.memory.id for item in present}
        hits = []
        for hit in self._library.rank(prompt, 2 * top_k + 5):
            if hit.memory.id in pinned:
                hit = hit._replace(dropped="pinned")
            elif not hit.dropped:
                slots -= 1  # one given earlier keeps its slot, so that repeats do not dig deeper
                if self._ledger.has(hit.memory):
                    hit = hit._replace(dropped="already given in this conversation")
                elif slots < 0:
                    hit = hit._replace(dropped=f"{_BEYOND} ({top_k})")
            hits.append(hit)
        return hits


def _by_importance(memories: Iterable[Memory]) -> list[Memory]:
    newest = sorted(memories, key=lambda memory: memory.updated, reverse=True)
    return sorted(newest, key=lambda memory: IMPORTANCE_ORDER[memory.importance])
