"""Fit memories, and the neighbours that they are compared with, into one call to the model."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from memtool.capture import related
from memtool.capture.backends import Question
from memtool.capture.language_model import LanguageModel, tokens_of
from memtool.capture.privacy import Privacy
from memtool.context import Context
from memtool.enrich import gaps, question
from memtool.format.memory import Memory
from memtool.index.library import Library
from memtool.search import lookup

_MAX_MEMORIES = 30  # in one call
_MAX_CHARACTERS = 2000  # of one memory
_NEIGHBOURS_EACH = 3
_OWN_SHARE = 0.7  # of a call is for the memories to label, and the rest for their neighbours
_ANSWER_TOKENS_EACH = 150
_ROOM_PER_ANSWER_TOKEN = 3  # a call leaves a third as much room for the answer as for its material
_ENTRY_TOKENS = 30  # for a memory's id, date and project
_SPARE_TOKENS = 50


class Batch(NamedTuple):
    """One call. `shown_whole` has the memories and neighbours that were not cut, by short id."""

    question: Question
    memories: Sequence[Memory]
    shown_whole: dict[str, Memory]


def first_batch(ctx: Context, language_model: LanguageModel, memories: Sequence[Memory]) -> Batch:
    """Return a call for as many of these memories as fit, and at least the first one."""
    empty = question.about()
    room = language_model.room(empty)
    allowance = language_model.allowance(empty)
    max_characters = min(_MAX_CHARACTERS, room // 3)
    max_answers = room // (_ROOM_PER_ANSWER_TOKEN * _ANSWER_TOKENS_EACH)
    limit = max(1, min(_MAX_MEMORIES, max_answers))

    entries = []
    for memory in memories[:limit]:
        entries.append(_entry(memory, max_characters) | {"missing": gaps.missing(ctx, memory)})
    entries = related.within(entries, int(allowance * _OWN_SHARE)) or entries[:1]
    taken = memories[: len(entries)]

    privacy = Privacy(ctx)
    nearest = ctx.read(lambda library: neighbours(library, taken))
    allowed = [memory for memory in nearest if privacy.allows(memory)]
    others = [_entry(memory, max_characters) for memory in allowed]
    others = related.within(others, allowance - tokens_of(entries) - _SPARE_TOKENS)

    shown_whole = {}
    for memory, entry in zip([*taken, *allowed], entries + others, strict=False):
        if entry["text"].split() == memory.full_text.split():
            shown_whole[memory.short_id] = memory
    return Batch(question.about(entries, others), taken, shown_whole)


def estimate(memories: Sequence[Memory]) -> int:
    """Return about how many tokens it takes to send these memories, with their neighbours."""
    material = 0
    for memory in memories:
        material += tokens_of(memory.full_text[:_MAX_CHARACTERS]) + _ENTRY_TOKENS
    calls = math.ceil(len(memories) / _MAX_MEMORIES)
    return int(material / _OWN_SHARE) + calls * tokens_of(question.about().prompt)


def _entry(memory: Memory, max_characters: int) -> dict[str, Any]:
    return {**related.shown(memory, max_characters), "project": memory.place}


def neighbours(library: Library, memories: Sequence[Memory]) -> list[Memory]:
    """Return the closest memories in the same project: each one's nearest first, then the next."""
    rankings = []
    for memory in memories:
        project = library.only(memory.store).within(project=memory.project, also_read=())
        # The best hit is the memory itself.
        hits = lookup.rank(project, memory.full_text[:_MAX_CHARACTERS], _NEIGHBOURS_EACH + 1)
        rankings.append([hit.memory for hit in hits if hit.memory.place == memory.place])

    seen_ids = {memory.id for memory in memories}
    found = []
    for neighbour in related.interleaved(rankings):
        if neighbour.id not in seen_ids:
            seen_ids.add(neighbour.id)
            found.append(neighbour)
    return found
