"""The index: one line for each memory, so that the assistant knows what there is to know."""

from collections.abc import Callable, Mapping, Sequence

from memtool.format.memory import CONCLUSION_TYPES, IMPORTANCES, PERSONAL, Memory
from memtool.index import disputes, terms
from memtool.index.library import Library
from memtool.inject import excerpts
from memtool.inject.block import WORDING, IndexLine, Item
from memtool.inject.budget import Room
from memtool.inject.checksums import name_for
from memtool.inject.conversation import Conversation, IndexState
from memtool.store import restated, usage
from memtool.store.triggers import Trigger
from memtool.text import is_chinese, sentences, shorten

_OPENING_SHARE = 0.35  # of the budget, if the store outgrows it; the rest follows the work
_LARGEST_OPENING_SHARE = 0.8  # if that names every memory that no file can bring
_TITLE_IN_TEXT = 0.5  # the share of its terms at which a listed title is not given again
_SHORTEST_LINE = 8  # tokens

Cautions = Callable[[Sequence[Memory]], Mapping[str, str]]  # of those that may be stale, by id


class IndexPlanner:
    """Chooses the next lines of a conversation's index, within the budget for the whole index."""

    def __init__(self, library: Library, conversation: Conversation, *, start: bool) -> None:
        self._library = library.within(types=CONCLUSION_TYPES)
        self._state = conversation.index or IndexState(0, {}, is_opened=False)
        self._budget: int = 0
        if start or conversation.was_started or conversation.index:
            self._budget = library.settings["index_tokens"]
        self.has_begun = bool(self._state.lines)
        self.is_opening = self._budget > 0 and not self._state.is_opened

    def has_line(self, memory_id: str) -> bool:
        return memory_id in self._state.lines

    def can_add(self, memory_id: str) -> bool:
        has_room = self._state.tokens + _SHORTEST_LINE <= self._budget
        return has_room and not self.has_line(memory_id)

    def plan(
        self,
        room: Room,
        items: Sequence[Item],
        near: Sequence[Memory],
        needs_line: Callable[[Memory], bool],
        cautions_of: Cautions,
    ) -> tuple[list[IndexLine], bool]:
        """Return the lines that fit beside the items, and whether the opening has more to come.

        `near` has the memories that bear on the work, the most relevant first.
        """
        limit = self._budget
        candidates = [memory for memory in near if memory.type in CONCLUSION_TYPES]
        if self.is_opening:
            candidates, limit = self._opening(candidates)
        limit -= tokens_of_rules(items)

        in_full = {item.memory.id for item in items}
        wanted = {}
        for memory in candidates:
            if memory.id not in in_full and not self.has_line(memory.id) and needs_line(memory):
                wanted[memory.id] = memory

        possible = list(wanted.values())[: max(limit, 0) // _SHORTEST_LINE]
        affordable = self._lines_within(possible, limit, room.language, cautions_of(possible))
        lines = room.lines_beside(items, affordable)
        return lines, self.is_opening and len(lines) < len(affordable)

    def _lines_within(
        self, memories: list[Memory], limit: int, language: str, stale: Mapping[str, str]
    ) -> list[IndexLine]:
        """Return lines for the first memories, until the whole index would exceed `limit`."""
        disputed = disputes.rivals(self._library, memories)
        tokens = self._state.tokens
        lines = []
        for memory in memories:
            cautions = []
            if memory.id in disputed:
                cautions.append(WORDING[language]["disputed"])
            if memory.id in stale:
                cautions.append(stale[memory.id])
            line = IndexLine(memory, statement_of(memory), "; ".join(cautions))
            tokens += line.tokens
            if tokens > limit:
                break
            lines.append(line)
        return lines

    def _opening(self, near: Sequence[Memory]) -> tuple[list[Memory], int]:
        """Return the memories for the opening, in order, and how many tokens it may take."""
        library = self._library
        most_lines = self._budget // _SHORTEST_LINE
        repo = library.view(PERSONAL).snapshot.repo
        usefulness = usage.most_useful(repo, most_lines)
        said_again = restated.counts(repo)
        if library.count() < most_lines:
            memories = library.select("newest")
            limit = self._opening_limit(memories)
        else:
            memories = self._newest_of_each_kind(int(most_lines * _OPENING_SHARE))
            memories += library.with_ids([*usefulness, *said_again])
            limit = int(self._budget * _OPENING_SHARE)

        nearness = {memory.id: place for place, memory in enumerate(near)}

        def order(memory: Memory) -> tuple[object, ...]:
            # What the user has had to repeat comes first, and then what no file can bring. Rules
            # lead each group, followed by what is near the task and what has proved useful.
            return (
                not (memory.pinned or memory.guard),
                -said_again[memory.id],
                bool(memory.paths),
                memory.type != "preference",
                nearness.get(memory.id, len(near)),
                -usefulness.get(memory.id, 0),
                IMPORTANCES.index(memory.importance),
            )

        return sorted([*near, *memories], key=order), limit

    def _opening_limit(self, memories: Sequence[Memory]) -> int:
        """Return the tokens for the opening: enough for all, or else for all without `paths`."""
        all_tokens = 0
        tokens_without_paths = 0
        for memory in memories:
            if memory.pinned:
                continue
            tokens = IndexLine(memory, statement_of(memory)).tokens
            all_tokens += tokens
            if not memory.paths:
                tokens_without_paths += tokens

        if all_tokens <= self._budget:
            return self._budget
        usual_limit = int(self._budget * _OPENING_SHARE)
        if tokens_without_paths <= self._budget * _LARGEST_OPENING_SHARE:
            return max(tokens_without_paths, usual_limit)
        return usual_limit

    def _newest_of_each_kind(self, count: int) -> list[Memory]:
        """Read only as much of a large store as could get a line in the opening."""
        library = self._library
        memories = library.within(pinned=True).select("newest", count)
        memories += library.within(types=["preference"]).select("newest", count)
        memories += library.within(importances=["high"]).select("newest", count)
        memories += library.select("newest", count)
        return memories


def tokens_of_rules(items: Sequence[Item]) -> int:
    """Return what the standing rules among the items use up of the index: a line's tokens each."""
    rules = [item.memory for item in items if item.trigger == Trigger.STANDING]
    return sum(IndexLine(rule, statement_of(rule)).tokens for rule in rules)


def repeats_title(memory: Memory, index: IndexState | None) -> bool:
    """Return whether the text has all of the title's terms, or most if the index has the title."""
    if memory.title in memory.text:
        return True
    title_terms = set(terms.of_text(memory.title))
    if not title_terms:
        return False
    share = len(title_terms.intersection(terms.of_text(memory.text[:2000]))) / len(title_terms)
    if index and index.lines.get(memory.id) == name_for(statement_of(memory)):
        return share >= _TITLE_IN_TEXT
    return share == 1


def statement_of(memory: Memory) -> str:
    """Return the title, with the first sentence if the title is only a label or was cut short."""
    title = memory.title
    if excerpts.is_section(memory):  # a later line of it may reverse its first sentence
        return title
    if not _is_label(title) and not title.endswith("…"):
        return title
    for sentence in sentences(memory.text[:2000]):
        if sentence.strip(".。:：") == title:
            continue
        sentence = shorten(sentence, 160)
        if sentence.startswith(title.rstrip("…")):
            return sentence
        return f"{title}: {sentence}"
    return title


def _is_label(title: str) -> bool:
    """Return whether a title is too short to state a conclusion."""
    if is_chinese(title):
        return len(title) <= 8
    return len(title.split()) <= 3
