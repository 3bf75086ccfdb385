"""Find the memories that a conversation was given and that no longer hold as they were given."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from memtool.format import refs
from memtool.format.memory import Memory
from memtool.index.library import Library
from memtool.inject.block import WORDING
from memtool.inject.checksums import name_for
from memtool.inject.conversation import Conversation
from memtool.inject.index_lines import statement_of

_MOST_IN_A_BLOCK = 10
_RECHECK_SECONDS = 600  # a memory can expire without a commit


class Correction(NamedTuple):
    memory_id: str
    note: str  # tells the assistant what happened
    replacements: Sequence[Memory]


def store_version(library: Library) -> str:
    """Return a name that changes whenever a memory may have stopped holding."""
    heads = [view.snapshot.meta.head for view in library.views]
    return name_for(heads, time.time() // _RECHECK_SECONDS)


def find(library: Library, conversation: Conversation) -> tuple[list[Correction], bool]:
    """Return the corrections for one block, and whether they are all that there are."""
    given = conversation.given_ids
    lines = conversation.index.lines if conversation.index else {}
    ids = sorted(given.union(lines))
    if not ids:
        return [], True
    # While the index catches up, a memory that has merely changed is missing from it.
    if any(view.snapshot.meta.head != view.snapshot.repo.head() for view in library.views):
        return [], False

    live: dict[str, list[Memory]] = {}  # several stores may have a copy
    for memory in library.within(all_projects=True, any_session=True).with_ids(ids):
        if not _has_moved_away(memory, library, conversation):
            live.setdefault(memory.id, []).append(memory)

    words = WORDING[library.settings["language"]]
    corrections: list[Correction] = []
    for memory_id in ids:
        if len(corrections) == _MOST_IN_A_BLOCK:
            return corrections, False
        if memory_id not in live:
            # A hand-off is given from the inbox, so it was never in the store.
            if not conversation.was_candidate(memory_id):
                corrections.append(_withdrawal(library, memory_id))
            continue

        copies = live[memory_id]
        if memory_id in given:
            is_unchanged = any(conversation.has(memory) for memory in copies)
        else:
            is_unchanged = any(name_for(statement_of(m)) == lines[memory_id] for m in copies)
        if not is_unchanged:  # it was edited, or an edit was undone
            note = words["changed"].format(copies[0].short_id)
            corrections.append(Correction(memory_id, note, library.with_ids([memory_id])))
    return corrections, True


def _has_moved_away(memory: Memory, library: Library, conversation: Conversation) -> bool:
    """Return whether the memory now belongs to a project that the conversation is not about."""
    if not memory.project or memory.project in library.view(memory.store).scope.projects:
        return False
    # When it is the conversation that has moved on to another folder, the memory still holds.
    return not conversation.was_given_from(memory.project)


def _withdrawal(library: Library, memory_id: str) -> Correction:
    """Return the correction for a memory that is retired or gone, with what has replaced it."""
    everything = library.everything()

    def successors(earlier_id: str) -> list[str]:
        ids: list[str] = []
        for memory in everything.with_ids([earlier_id]):
            ids += memory.superseded_by
        return ids

    replacements = library.with_ids(refs.reach([memory_id], successors))
    words = WORDING[library.settings["language"]]
    if replacements:
        names = ", ".join(memory.short_id for memory in replacements)
        note = words["replaced"].format(memory_id[:8], names)
    else:
        note = words["withdrawn"].format(memory_id[:8])
    return Correction(memory_id, note, replacements)
