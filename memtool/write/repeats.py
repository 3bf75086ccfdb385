"""A new memory that repeats a live one, word for word."""

from collections.abc import Mapping
from typing import Any

from memtool.context import Context
from memtool.format.memory import Memory
from memtool.index.library import Library
from memtool.store import lifecycle
from memtool.store.transaction import Transaction
from memtool.write import commits

_LIMITS = ("session_only", "user", "expires")  # the fields that restrict who sees a memory


def find(ctx: Context, store: str, text: str, fields: Mapping[str, Any]) -> Memory | None:
    """Return a live memory with this text that is seen by everyone who would see the new one."""
    project = fields["project"]

    def with_same_text(library: Library) -> list[Memory]:
        library = library.only(store)
        library = library.within(project=project, also_read=(), session=fields.get("session"))
        return library.with_text(text.removeprefix("\ufeff"))

    for memory in ctx.read(with_same_text):
        same_title = fields.get("title", memory.title) == memory.title
        if memory.project == project and same_title and not _is_more_limited(memory, fields):
            return memory
    return None


def _is_more_limited(memory: Memory, fields: Mapping[str, Any]) -> bool:
    return any(getattr(memory, name) and not fields.get(name) for name in _LIMITS)


def apply(ctx: Context, tx: Transaction, memory: Memory, fields: Mapping[str, Any]) -> Memory:
    """Merge a repeat's fields into the memory that it repeats, and commit any change."""
    changes = lifecycle.additions(memory, fields)
    if not changes:
        ctx.notify(f"already stored as {memory.short_id}; nothing was added")
        return memory
    ctx.notify(f"already stored as {memory.short_id}; updated its {', '.join(changes)}")
    memory = lifecycle.amend(tx, memory, changes | commits.verification(ctx, changes))
    tx.commit(commits.message(ctx, "update", memory))
    return memory
