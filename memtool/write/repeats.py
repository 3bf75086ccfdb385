"""A new memory that repeats a live one, word for word."""

from collections.abc import Mapping
from typing import Any

from memtool.context import Context
from memtool.format.memory import Memory
from memtool.index.library import Library
from memtool.store import lifecycle
from memtool.store.transaction import Transaction
from memtool.write import commits


def find(ctx: Context, store: str, text: str, fields: Mapping[str, Any]) -> Memory | None:
    return ctx.read(lambda library: _repeat(library.only(store), text, fields))


def apply(ctx: Context, tx: Transaction, memory: Memory, fields: Mapping[str, Any]) -> Memory:
    """Apply the fields that a repeat brings to the memory that it repeats."""
    if not (changes := lifecycle.additions(memory, fields)):
        ctx.notify(f"already stored as {memory.short_id}; nothing was added")
        return memory
    ctx.notify(f"already stored as {memory.short_id}; updated its {', '.join(changes)}")
    memory = lifecycle.amend(tx, memory, changes | commits.verification(ctx, changes))
    tx.commit(commits.message(ctx, "update", memory))
    return memory


def _repeat(library: Library, text: str, fields: Mapping[str, Any]) -> Memory | None:
    """A live memory with this text that everyone who would see the new one sees already."""
    library = library.within(project=fields["project"], also_read=(), session=fields.get("session"))
    for memory in library.with_text(text.removeprefix("\ufeff")):
        narrower = (
            (memory.session_only and not fields.get("session_only"))
            or (memory.user and not fields.get("user"))
            or (memory.expires and not fields.get("expires"))
        )
        same_title = fields.get("title", memory.title) == memory.title
        if memory.project == fields["project"] and same_title and not narrower:
            return memory
    return None
