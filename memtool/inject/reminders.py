"""What the user should hear once in a conversation: edits that do not count, and candidates."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from memtool.context import Context
from memtool.format import layout
from memtool.format.memory import Memory
from memtool.index.library import View
from memtool.inject.conversation import Conversation
from memtool.inject.decision import Decision
from memtool.store import location
from memtool.text import count

_EDITS = "uncommitted edits"


class Reminder(NamedTuple):
    """`text` is shown if any of the `topics` is new to the user. It may be empty."""

    text: str
    topics: Sequence[str]


def due(
    ctx: Context, conversation: Conversation, decision: Decision, *, start: bool
) -> list[Reminder]:
    """Return what the user may not have heard yet. It writes nothing, but it may run git."""
    return _edits(conversation, decision, start=start) + _candidates(ctx, conversation)


def _edits(conversation: Conversation, decision: Decision, *, start: bool) -> list[Reminder]:
    if conversation.was_told(_EDITS):
        return []
    injection = decision.injection
    results = [hit.memory for hit in injection.considered[:3]]
    results += [memory for memory in injection.memories if memory.active]

    edited = 0
    for view in decision.library.views:
        # Asking git is too slow for every prompt.
        if start or _looks_edited(view, results):
            paths = view.snapshot.repo.uncommitted("memories")
            edited += len([path for path in paths if layout.is_memory(path)])
    if not edited:
        return []
    subject = count(edited, "memory file has", "memory files have")
    text = f"{subject} uncommitted edits, which count only after `memtool commit`"
    return [Reminder(text, [_EDITS])]


def _looks_edited(view: View, results: Sequence[Memory]) -> bool:
    """Return whether a folder in scope is newer than git's index, or a result's file differs."""
    snapshot = view.snapshot
    for project in {None, view.scope.project}:
        folder = snapshot.repo.root / layout.scope_folder(project) / "active"
        git_index = snapshot.repo.git_dir / "index"
        with suppress(OSError):
            if folder.stat().st_mtime_ns > git_index.stat().st_mtime_ns:
                return True
    for memory in results:
        if memory.store == snapshot.store and snapshot.is_edited(memory.path):
            return True
    return False


def _candidates(ctx: Context, conversation: Conversation) -> list[Reminder]:
    """Return a reminder of the inbox, which is shown again only when another candidate arrives."""
    paths = location.inbox_paths(ctx.repo)
    if all(conversation.was_told(path) for path in paths):
        return []
    from memtool.inbox import summaries

    waiting = [found.id for found in summaries.pending(ctx.repo, ctx.reader) if not found.handoff]
    subject = count(len(waiting), "candidate is", "candidates are")
    return [
        Reminder("", paths),  # so that the next prompt need not read these files
        Reminder(f"{subject} waiting in the inbox; run `memtool review`", waiting),
    ]
