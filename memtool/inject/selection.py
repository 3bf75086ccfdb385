"""Fill one block: corrections, the brief, the memories that are called for, and index lines."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from memtool import dates
from memtool.context import Context
from memtool.format.memory import IMPORTANCES, PERSONAL, Memory
from memtool.index.library import Library
from memtool.inject import breach_notes, budget, corrections
from memtool.inject.block import WORDING, IndexLine, Injection, Item, count_tokens
from memtool.inject.cautions import with_cautions
from memtool.inject.conversation import Conversation
from memtool.inject.decision import Decision
from memtool.inject.index_lines import IndexPlanner, repeats_title, tokens_of_rules
from memtool.inject.stale import Staleness
from memtool.inject.twins import Twins
from memtool.search import lookup
from memtool.search.hit import Hit
from memtool.smalltalk import is_smalltalk
from memtool.store import injection_log, location, restated, triggers
from memtool.store.triggers import Trigger

if TYPE_CHECKING:
    from memtool.inject.breaches import Breach
    from memtool.inject.watchlist import Hold, Match

_BRIEF_SHARE = 1 / 3  # of the budget
_HANDOFF_SHARE = 1 / 2  # of the brief
_RULES_SHARE = 1 / 3  # of the budget, besides the brief
_MOST_PINNED = 200
_FURTHER_HITS = 5


class Selection:
    """Makes one `Decision` for a conversation. It writes nothing and notifies nobody."""

    def __init__(
        self,
        ctx: Context,
        library: Library,
        conversation: Conversation,
        limits: budget.Limits,
        client: str | None = None,
        *,
        heed_noise: bool = True,
    ) -> None:
        self._ctx = ctx
        self.conversation = conversation
        self._client = client
        self._heed_noise = heed_noise
        self._noise_ids: set[str] = set()
        self._room = budget.room_for(library.settings, **limits)
        # What the library has to say goes into the decision, to be told if that is committed.
        self._remarks: list[str] = []
        self.library = Library(library.views, library.settings, self._remarks.append)

        # From a plain folder, the work is in the first repository below it that was touched.
        here, *others = ctx.checkouts()
        self._checkout = others[0] if others and not here.is_repository else here
        self._staleness = Staleness(library, self._checkout)
        self._exported_blocks: str | None = None
        self._twins = Twins(self.library, conversation)

    def use_short_form(self) -> None:
        """Leave out usual attributes and repeated titles, as a conversation gets many blocks."""
        project = self.library.view(PERSONAL).scope.project or "global"
        self._room = self._room._replace(short_in=project)

    def search(self, text: str, *, explain: bool = False, by_meaning: bool = True) -> list[Hit]:
        limit = 2 * self.library.settings["retrieval.top_k"] + _FURTHER_HITS
        library = self.library if by_meaning else self.library.without_model()
        return lookup.rank(library, text, limit, explain=explain)

    def items_for(self, matches: Sequence[Match]) -> list[Item]:
        """Return an item for each match whose memory is live and in scope."""
        if not matches:
            return []
        by_id = {match.id: match for match in matches}
        items = []
        for memory in self.library.with_ids(by_id):
            match = by_id[memory.id]
            items.append(Item(memory, match.trigger, [match.pattern]))
        return items

    def hold(self, holds: Sequence[Hold], breaches: Sequence[Breach]) -> Decision:
        """Decide to hold a call, if any of its guards has not held this one before."""
        unused = []
        if self.conversation.is_stored:  # or else the call would be held every time
            unused = [hold for hold in holds if not self.conversation.was_held(hold)]
        items = self.items_for([hold.match for hold in unused])
        if not items:
            return self._decision(Injection())

        memories = [item.memory for item in items]
        self._add_breach_notes(memories, breaches)
        items = with_cautions(self.library, self._staleness, items)
        fitting = budget.fill(self._room, [], items)
        injection = self._room.finish(fitting, [item.memory for item in items])
        # Clients show the user only the first line of the reason.
        first_line = WORDING[self._room.language]["held"]
        if any(breach.path for breach in breaches):
            first_line = breach_notes.held_edit(self._room.language)
        reason = f"{first_line}\n{injection.block}"
        injection = injection._replace(block=reason, tokens=count_tokens(reason))
        return self._decision(injection)._replace(holds=unused)

    def _add_breach_notes(self, memories: Sequence[Memory], breaches: Sequence[Breach]) -> None:
        notes = breach_notes.notes(memories, breaches, self._room.language)
        self._room = self._room._replace(notes=[*self._room.notes, *notes])

    def _broken(self, breaches: Sequence[Breach]) -> list[Item]:
        """Put the notes on these breaches into the room, and return an item for each memory."""
        if not breaches:
            return []
        pattern_by_id = {breach.id: breach.pattern for breach in breaches}
        memories = self.library.with_ids(pattern_by_id)
        self._add_breach_notes(memories, breaches)
        items = [Item(memory, Trigger.FORBID, [pattern_by_id[memory.id]]) for memory in memories]
        return with_cautions(self.library, self._staleness, items)

    def for_prompt(
        self,
        prompt: str,
        *,
        start: bool = False,
        index: IndexPlanner | None = None,
        explain: bool = False,
    ) -> Decision:
        """Decide on the brief and the memories that are relevant to this prompt by itself."""
        hits = [] if is_smalltalk(prompt) else self.search(prompt, explain=explain)
        relevant = [Item.of(hit, Trigger.PROMPT) for hit in hits if not hit.dropped]
        decision = self.block(relevant, brief=True, start=start, index=index)

        chosen_ids = {memory.id for memory in decision.injection.memories}
        considered = []
        for hit in hits:
            reason = "" if hit.memory.id in chosen_ids else self._why_left_out(hit, relevant)
            considered.append(hit._replace(dropped=reason))
        return decision._replace(injection=decision.injection._replace(considered=considered))

    def block(
        self,
        called_for: Sequence[Item],
        *,
        brief: bool = False,
        start: bool = False,
        most: int | None = None,
        index: IndexPlanner | None = None,
        near: Sequence[Memory] = (),
        breaches: Sequence[Breach] = (),
    ) -> Decision:
        """Decide on a block with the first `most` of the items that are called for.

        `brief` adds corrections and pinned memories, and `start` adds the hand-off. With an
        `index`, a start adds the standing rules, and the other items and the `near` memories get a
        line each. The memories that `breaches` break come first, even if they were given before.
        """
        broken = self._broken(breaches)
        broken = budget.fill(self._room, [], broken)
        corrected: list[corrections.Correction] = []
        all_corrected = False
        brief_items: list[Item] = []
        pinned_left_out: list[Memory] = []
        if brief:
            corrected, all_corrected = self._add_corrections()
            brief_items, pinned_left_out = self._brief(start=start)
        # No other rule may come in full while one that the user pinned has only a line.
        if start and index and index.is_opening and not pinned_left_out:
            brief_items = self._with_standing_rules(brief_items)

        wanted = self._wanted(called_for, brief_items)
        # One that was given earlier keeps its slot, so that a repeated prompt digs no deeper.
        first = wanted[: most or self.library.settings["retrieval.top_k"]]
        in_full = _replacement_items(corrected, first) + first
        items = budget.fill(self._room, broken + self._new(brief_items), self._new(in_full))

        missing = [item.memory for item in wanted if not self.conversation.has(item.memory)]
        lines: list[IndexLine] = []
        opening_continues = False
        if index:
            if index.has_begun:  # an earlier block has explained what memories and lines are
                self._room = self._room._replace(introduces_lines=False, explained=False)
            elif self.conversation.given_ids:
                self._room = self._room._replace(explained=False)
            candidates = [*missing, *near]
            lines, opening_continues = index.plan(
                self._room, items, candidates, self._needs_line, self._staleness.cautions
            )
            missing = [memory for memory in missing if not index.has_line(memory.id)]
        if start:
            missing += pinned_left_out

        injection = self._room.finish(items, missing, lines)
        self._warn_about(injection.memories)
        return self._decision(injection)._replace(
            corrected=[correction.memory_id for correction in corrected],
            all_corrected=all_corrected,
            opens_index=index is not None and index.is_opening,
            rule_tokens=tokens_of_rules(injection.items),
            opening_continues=opening_continues,
        )

    def _decision(self, injection: Injection) -> Decision:
        version = corrections.store_version(self.library)
        return Decision(
            injection,
            self._room,
            self.library,
            self._staleness,
            self._remarks,
            store_version=version,
        )

    def _warn_about(self, memories: Sequence[Memory]) -> None:
        """Add remarks on skipped files, and on uncommitted edits to these memories."""
        if self._ctx.blocking:
            self.library.warn_about(memory for memory in memories if memory.active)
        else:  # the hook mentions uncommitted edits once in a conversation, through `reminders`
            self.library.warn_about([])

    def _add_corrections(self) -> tuple[list[corrections.Correction], bool]:
        """Put the corrections that fit into the room. Return them, and whether that was all."""
        if self.conversation.was_checked_at(corrections.store_version(self.library)):
            return [], True
        found, is_all = corrections.find(self.library, self.conversation)
        added = []
        for correction in found:
            room = self._room._replace(notes=[*self._room.notes, correction.note])
            if room.fits([]):
                self._room = room
                added.append(correction)
        return added, is_all and len(added) == len(found)

    def _brief(self, *, start: bool) -> tuple[list[Item], list[Memory]]:
        """Return the brief, whether or not it was given before, and pinned memories left out."""
        pinned = []
        for memory in self.library.within(pinned=True).select("newest", _MOST_PINNED):
            if not self._client_loads(memory):
                pinned.append(Item(memory, Trigger.PINNED))
        pinned = self._twins.claim_each(self._most_needed_first(pinned))

        room = self._room.share(_BRIEF_SHARE)
        summary: list[Item] = []
        latest = self._latest_handoff() if start else None
        if latest:
            summary = budget.fill(room.share(_HANDOFF_SHARE), [], [Item(latest, Trigger.HANDOFF)])

        # The hand-off takes its room first, but is shown last.
        items = budget.fill(room, summary, pinned)
        items = items[len(summary) :] + summary
        included_ids = {item.memory.id for item in items}
        return items, [item.memory for item in pinned if item.memory.id not in included_ids]

    def _with_standing_rules(self, brief_items: Sequence[Item]) -> list[Item]:
        """Return the brief with the standing rules that fit their share, before the hand-off."""
        from memtool.inject import standing  # only a start needs it

        candidates = [Item(memory, Trigger.STANDING) for memory in standing.rules(self.library)]
        room = self._room.share(_RULES_SHARE)._replace(explained=False)
        rules: list[Item] = []
        for item in self._wanted(candidates, brief_items):
            item = self._without_repeated_title(item)
            if not room.fits([*rules, item]):
                break
            rules.append(item)
        return sorted([*brief_items, *rules], key=lambda item: item.trigger == Trigger.HANDOFF)

    def _most_needed_first(self, items: Sequence[Item]) -> list[Item]:
        """Sort by how often the user had to say each memory again, and then by importance."""
        if len(items) < 2:
            return list(items)
        times = restated.counts(self._ctx.repo)
        return sorted(by_importance(items), key=lambda item: -times[item.memory.id])

    def _latest_handoff(self) -> Memory | None:
        """Return the project's latest summary: a stored one, or one that waits in the inbox."""
        from memtool.inbox import handoff  # only a start needs it

        ctx = self._ctx
        summaries = self.library.within(types=["summary"], own_project=True).select("newest", 1)
        if self.library.settings["capture.handoff"] and location.inbox_paths(ctx.repo):
            project = None
            if ctx.named_project:
                project = self.library.view(PERSONAL).scope.project or "global"
            waiting = handoff.latest(ctx.repo, ctx.checkout(), project, ctx.reader)
            if waiting:
                summaries.append(waiting)
        summaries.sort(key=lambda memory: dates.timestamp(memory.updated))
        return summaries[-1] if summaries else None

    def _wanted(self, called_for: Sequence[Item], brief_items: Sequence[Item]) -> list[Item]:
        """Return the items that are not in the brief, marked as noise or loaded by the client."""
        if self._heed_noise and called_for:
            self._noise_ids = _marked_as_noise(self._ctx, called_for)
        unwanted_ids = self._noise_ids | {item.memory.id for item in brief_items}
        wanted = []
        for item in called_for:
            if item.memory.id not in unwanted_ids and not self._client_loads(item.memory):
                wanted.append(item)
        return self._twins.claim_each(wanted)

    def _new(self, items: Iterable[Item]) -> list[Item]:
        """Return the items that the conversation lacks, with their cautions and rivals."""
        new = [item for item in items if self._is_new(item)]
        new = with_cautions(self.library, self._staleness, new)
        new = [item for item in new if self._is_new(item)]  # a rival may have been given
        return [self._without_repeated_title(item) for item in new]

    def _without_repeated_title(self, item: Item) -> Item:
        if self._room.short_in is None:
            return item
        return item._replace(omits_title=repeats_title(item.memory, self.conversation.index))

    def _is_new(self, item: Item) -> bool:
        if not self.conversation.has(item.memory):
            return True
        if item.hit is None or item.hit.dropped:
            return False
        # The text may be asking for another passage of a long memory.
        return not self.conversation.has_part(item.memory, self._room.shortened(item).part)

    def _needs_line(self, memory: Memory) -> bool:
        if self.conversation.has(memory) or self._client_loads(memory):
            return False
        return self._twins.claim(memory)

    def _client_loads(self, memory: Memory) -> bool:
        """Return whether the memory is in a file that the client reads by itself."""
        if not self._client:
            return False
        if len(self.library.views) > 1 and self._is_exported(self._client, memory):
            return True
        if not memory.source:
            return False
        return self._loads_itself(self._client, memory.source, self._checkout.root)

    @cached_property
    def _loads_itself(self) -> Callable[[str, str, Path], bool]:
        from memtool.clients import rule_files  # only a hook has a client

        return cache(rule_files.loads_itself)  # it reads files, and sources repeat

    def _is_exported(self, client: str, memory: Memory) -> bool:
        from memtool.inject import exported  # it is needed only with a team store

        if self._exported_blocks is None:
            self._exported_blocks = exported.loaded_blocks(client, self._checkout.root)
        return exported.has_entry(self._exported_blocks, memory)

    def _why_left_out(self, hit: Hit, relevant: Sequence[Item]) -> str:
        if hit.dropped:
            return hit.dropped
        if hit.memory.id in self._noise_ids:
            return "marked as noise for such a prompt"
        if self.conversation.has(hit.memory):
            return "already given in this conversation"
        top_k = self.library.settings["retrieval.top_k"]
        if any(item.hit is hit for item in relevant[top_k:]):
            return f"beyond top_k ({top_k})"
        return "over the budget"


def by_importance(items: Iterable[Item]) -> list[Item]:
    """Sort the most important first, and the newest first among equals."""
    newest = sorted(items, key=lambda item: item.memory.updated, reverse=True)
    return sorted(newest, key=lambda item: IMPORTANCES.index(item.memory.importance))


def _replacement_items(
    corrected: Sequence[corrections.Correction], called_for: Sequence[Item]
) -> list[Item]:
    """Return an item for each replacement. One that is called for keeps its matching passage."""
    hits = {item.memory.id: item.hit for item in called_for}
    items = []
    for correction in corrected:
        for memory in correction.replacements:
            items.append(Item(memory, Trigger.REPLACEMENT, hit=hits.get(memory.id)))
    return items


def _marked_as_noise(ctx: Context, items: Sequence[Item]) -> set[str]:
    """Return the ids of the items that the user found useless at a moment like this one."""
    by_id = {item.memory.id: item for item in items}
    noise_ids = set()
    # They come oldest first, so the latest counts.
    for verdict in injection_log.verdicts(ctx.repo, list(by_id)):
        if not _has_same_cause(verdict, by_id[verdict.id]):
            continue
        if verdict.how == injection_log.NOISE:
            noise_ids.add(verdict.id)
        else:
            noise_ids.discard(verdict.id)
    return noise_ids


def _has_same_cause(verdict: injection_log.LogEntry, item: Item) -> bool:
    """Return whether both come from the same glob or command, or from texts with like words."""
    if verdict.trigger in triggers.TEXTS and item.trigger in triggers.TEXTS:
        shared_terms = set(verdict.matched).intersection(item.matched)
        return len(shared_terms) >= len(item.matched) / 2
    return verdict.trigger == item.trigger and list(verdict.matched) == list(item.matched)
