"""Which memories are memtool's own to replace: those that it captured, and nobody has edited."""

import re
from collections.abc import Sequence

from memtool.context import Context
from memtool.format import field_rules
from memtool.format.memory import PERSONAL, Memory
from memtool.git import log
from memtool.inbox.reviewed import Reviewed
from memtool.index import changelog

# The actions of the commits that capture and its tidying make, and of the one that takes them back.
LEARN = "learn"
TIDY = "tidy"
UNLEARN = "unlearn"
TIDY_REASON = "retired while tidying: "  # the start of the `reason` of a memory that it archives

_ACCEPTING = ("accept", "supersede")
_NOT_EDITS = (LEARN, TIDY, UNLEARN, "enrich", "verify", "undo")
_LINE_OF_A_TRANSCRIPT = r".+:\d+"


def captured(
    ctx: Context, memories: Sequence[Memory], *, unless_restored: bool = False
) -> list[Memory]:
    """Return those of the memories that capture wrote, and that the user has not changed since.

    The store's history tells, so every machine that syncs it gives the same answer.
    `unless_restored` leaves out those that were tidied away once, and that the user brought back.
    """
    eligible = [memory for memory in memories if _could_be_captured(memory)]
    if not eligible:
        return []
    being_edited = set(ctx.repo.uncommitted())
    reviewed = Reviewed(ctx.repo)
    actions = _actions(ctx, eligible)

    found = []
    for memory in eligible:
        if memory.path in being_edited or not actions[memory.id]:
            continue
        first, *later = actions[memory.id]
        if any(action not in _NOT_EDITS for action in later):
            continue
        if unless_restored and TIDY in later:
            continue
        if first in (LEARN, TIDY) or (first in _ACCEPTING and _was_accepted(reviewed, memory)):
            found.append(memory)
    return found


def _could_be_captured(memory: Memory) -> bool:
    """Return False for a team's memory, a global one, and one with a pin or a guard."""
    if memory.store != PERSONAL or not memory.project:
        return False
    return not field_rules.protected("model", memory)


def _was_accepted(reviewed: Reviewed, memory: Memory) -> bool:
    """Return whether the memory was a captured candidate, which the user accepted as it was."""
    if not re.fullmatch(_LINE_OF_A_TRANSCRIPT, memory.source or ""):
        return False
    return reviewed.has(memory.text, memory.project, memory.user)


def _actions(ctx: Context, memories: Sequence[Memory]) -> dict[str, list[str | None]]:
    """Return the actions of each memory's commits, oldest first. None is a commit by hand."""
    commits: dict[str, list[str]] = {memory.id: [] for memory in memories}
    with changelog.opened(ctx.repo, ctx.progress) as history:
        for memory_id, own in commits.items():
            for thread in history.with_id(memory_id):
                own.extend(change.hash for change in history.changes(thread))

    details = log.details(ctx.repo, set().union(*commits.values()))
    actions = {}
    for memory_id, own in commits.items():
        actions[memory_id] = [details[commit].action for commit in own]
    return actions
