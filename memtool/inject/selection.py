"""Which memories go into a block."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache

from memtool import dates
from memtool.clients import folders
from memtool.context import Context
from memtool.format import refs
from memtool.format.memory import IMPORTANCES, PERSONAL, RETIRED, Memory
from memtool.inbox import handoff
from memtool.index import disputes
from memtool.index.library import Library
from memtool.inject import budget, titles
from memtool.inject.block import WORDING, Injection, Item
from memtool.inject.ledger import Ledger
from memtool.inject.stale import Staleness
from memtool.inject.titles import Titles
from memtool.search import lookup
from memtool.search.hit import Hit
from memtool.smalltalk import is_smalltalk
from memtool.store import given, location
from memtool.store.checkouts import Checkout

BRIEF_SHARE = 1 / 3
_MAX_CORRECTIONS = 10
_MOST_PINNED = 200
_FURTHER_HITS = 5


class Selection:
    """One block for one conversation. `corrected` is what it says has been replaced."""

    def __init__(
        self,
        ctx: Context,
        library: Library,
        room: budget.Room,
        ledger: Ledger,
        client: str | None = None,
    ) -> None:
        self._ctx, self.library, self._room, self.ledger = ctx, library, room, ledger
        here, *others = ctx.checkouts()
        self._checkout = others[0] if others and not here.is_repository else here
        self._client = client
        self._loads_itself = cache(folders.loads_itself)  # it reads files, and sources repeat
        self.titles: Titles | None = None
        self.heeds_noise = True
        self._noise: set[str] = set()
        self.corrected: list[str] = []

    def for_prompt(self, prompt: str, *, start: bool, explain: bool = False) -> Injection:
        """The brief, and the memories that are relevant to this prompt by itself."""
        hits = [] if is_smalltalk(prompt) else self.hits(prompt, explain=explain)
        found = [Item.of(hit, "prompt") for hit in hits if not hit.dropped]
        injection = self.block(found, brief=True, start=start)
        chosen = {memory.id for memory in injection.memories}

        def verdict(hit: Hit) -> str:
            if hit.memory.id in chosen:
                return ""
            if hit.dropped:
                return hit.dropped
            if hit.memory.id in self._noise:
                return "marked as noise for such a prompt"
            if self.ledger.has_any_of(hit.memory):
                return "already given in this conversation"
            top_k = self.library.settings["retrieval.top_k"]
            beyond = any(item.hit is hit for item in found[top_k:])
            return f"beyond top_k ({top_k})" if beyond else "over the budget"

        return injection._replace(considered=[h._replace(dropped=verdict(h)) for h in hits])

    def hits(self, text: str, *, explain: bool = False, by_meaning: bool = True) -> list[Hit]:
        limit = 2 * self.library.settings["retrieval.top_k"] + _FURTHER_HITS
        library = self.library if by_meaning else self.library.without_model()
        return lookup.rank(library, text, limit, explain=explain)

    def block(
        self,
        called_for: Sequence[Item],
        *,
        brief: bool = False,
        start: bool = False,
        most: int | None = None,
        near: Sequence[Memory] = (),
    ) -> Injection:
        """The first `most` of what is called for, and index lines if `titles` has been set.

        The `brief` adds corrections and pinned memories, and the `start` adds the hand-off.
        """
        successors = [Item(memory, "replacement") for memory in self._correct()] if brief else []
        items, unpinned = self._brief(start=start) if brief else ([], [])
        briefed = {item.memory.id for item in items}
        self._noise = self._marked_as_noise(called_for)
        unwanted = briefed | self._noise
        wanted = [i for i in called_for if i.memory.id not in unwanted and self.is_wanted(i.memory)]
        # One that was given earlier keeps its slot, so that a repeated prompt digs no deeper.
        first = wanted[: most or self.library.settings["retrieval.top_k"]]
        items = budget.fill(self._room, self._new(items), self._new([*successors, *first]))
        rest = [item.memory for item in wanted if not self.ledger.has_any_of(item.memory)]
        room, lines = self._room, []
        if self.titles:
            if self.titles.has_begun:  # so the first block has explained itself
                room = room._replace(heading="more_lines", explained=False)
            lines = self.titles.lines(room, items, [*rest, *near], self.needs_line)
            rest = [memory for memory in rest if not self.titles.names(memory.id)]
        return room.finish(items, [*rest, *unpinned * start], lines)

    def is_wanted(self, memory: Memory) -> bool:
        """False for what the client loads by itself."""
        source, root = memory.source, self._checkout.root
        return not (self._client and source and self._loads_itself(self._client, source, root))

    def needs_line(self, memory: Memory) -> bool:
        return not self.ledger.has_any_of(memory) and self.is_wanted(memory)

    def _marked_as_noise(self, items: Sequence[Item]) -> set[str]:
        """Those that the user found useless at a moment like this one."""
        called = {item.memory.id: item for item in items if self.heeds_noise}
        verdicts = given.verdicts(self._ctx.repo, [*called]) if called else []
        alike = {v.id: v.how for v in verdicts if _is_like(v, called[v.id])}  # the latest counts
        return {memory_id for memory_id, how in alike.items() if how == given.NOISE}

    def _brief(self, *, start: bool) -> tuple[list[Item], list[Memory]]:
        """What fits the brief's share, given before or not, and the pinned memories that do not."""
        pinned = self.library.within(pinned=True).select("newest", _MOST_PINNED)
        pinned = by_importance(filter(self.is_wanted, pinned))
        share = self._room.share(BRIEF_SHARE)
        latest = [Item(memory, "start") for memory in self._handoff()] if start else []
        summary = budget.fill(share.share(1 / 2), [], latest)
        items = budget.fill(share, summary, [Item(memory, "pinned") for memory in pinned])
        inside = {item.memory.id for item in items}
        items = items[len(summary) :] + summary
        return items, [memory for memory in pinned if memory.id not in inside]

    def _new(self, items: Iterable[Item]) -> list[Item]:
        """Those that the conversation lacks, with their marks and the other side of any dispute."""

        def is_new(item: Item) -> bool:
            if not self.ledger.has_any_of(item.memory):
                return True
            asked = bool(item.hit and not item.hit.dropped)  # perhaps for another passage of it
            return asked and not self.ledger.has(item.memory, self._room.fitted(item).part)

        new = [item for item in items if is_new(item)]
        return list(filter(is_new, new and with_cautions(self.library, self._checkout, new)))

    def _correct(self) -> list[Memory]:
        """Note which memories given earlier no longer hold, and give what replaced them."""
        known = self.ledger.given.union(
            self.titles.named if self.titles else titles.named(self.ledger)
        )
        words = WORDING[self._room.language]
        retired = self.library.everything().within(statuses=RETIRED)
        earlier = retired.with_ids(known) if known else []
        successors: list[Memory] = []
        for old in earlier[:_MAX_CORRECTIONS]:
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
        everything = self.library.everything()

        def successors(memory_id: str) -> list[str]:
            return [later for m in everything.with_ids([memory_id]) for later in m.superseded_by]

        return self.library.with_ids(refs.reach([old.id], successors))

    def _handoff(self) -> list[Memory]:
        """The project's latest summary: a stored one, or one that still waits in the inbox."""
        ctx, scope = self._ctx, self.library.view(PERSONAL).scope
        found = self.library.within(types=["summary"], own_project=True).select("newest", 1)
        if self.library.settings["capture.handoff"] and location.inbox_paths(ctx.repo):
            named = (scope.project or "global") if ctx.named_project else None
            found += filter(None, [handoff.latest(ctx.repo, ctx.checkout(), named, ctx.reader)])
        return sorted(found, key=lambda memory: dates.timestamp(memory.updated))[-1:]


def _is_like(verdict: given.LogEntry, item: Item) -> bool:
    """Whether the same file pattern or command calls for it, or a text with the same words."""
    if {verdict.trigger, item.trigger} <= given.TEXTS.keys():
        return 2 * len(set(verdict.matched).intersection(item.matched)) >= len(item.matched)
    return verdict.trigger == item.trigger and [*verdict.matched] == [*item.matched]


def by_importance(memories: Iterable[Memory]) -> list[Memory]:
    newest = sorted(memories, key=lambda memory: memory.updated, reverse=True)
    return sorted(newest, key=lambda memory: IMPORTANCES.index(memory.importance))


def with_cautions(library: Library, checkout: Checkout, items: Sequence[Item]) -> list[Item]:
    """The items with their marks. A disputed one is followed by its rivals in scope."""
    rivals = disputes.rivals(library, [item.memory for item in items])
    items = [whole for item in items for whole in [item, *_rivals_of(item, library, rivals)]]
    memories = library.with_authors([item.memory for item in items])
    items = [item._replace(memory=memory) for item, memory in zip(items, memories, strict=True)]
    holders = {
        "unreviewed": {memory.id for memory in memories if memory.status == "candidate"},
        "retired": {m.id for m in memories if m.status in RETIRED},
        "disputed": {*rivals, *(rival.id for found in rivals.values() for rival in found)},
        "weak": {item.memory.id for item in items if item.trigger == "weak"},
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
    return [Item(memory, "dispute") for memory in library.with_ids(ids)] if ids else []
