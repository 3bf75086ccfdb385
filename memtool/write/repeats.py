"""A new memory that repeats a live one, word for word."""

from collections.abc import Mapping
from typing import Any

from memtool.context import Context
from memtool.format.memory import Memory
from memtool.store import lifecycle
from memtool.store.transaction import Transaction
from memtool.write import commits


def apply(ctx: Context, tx: Transaction, memory: Memory, fields: Mapping[str, Any]) -> Memory:
    """Apply the fields that a repeat brings to the memory that it repeats."""
    if not (changes := lifecycle.additions(memory, fields)):
        ctx.notify(f"already stored as {memory.short_id}; nothing was added")
        return memory
    ctx.notify(f"already stored as {memory.short_id}; updated its {', '.join(changes)}")
    memory = lifecycle.amend(tx, memory, changes | commits.verification(ctx, changes))
    tx.commit(commits.message(ctx, "update", memory))
    return memory


def find(ctx: Context, store: str, text: str, fields: Mapping[str, Any]) -> Memory | None:
    """A live memory with this text that everyone who would see the new one sees already."""
    scope = {"project": fields["project"], "also_read": (), "session": fields.get("session")}
    text = text.removeprefix("\ufeff")
    for memory in ctx.read(lambda library: library.only(store).within(**scope).with_text(text)):
        limits = ("session_only", "user", "expires")
        narrower = any(getattr(memory, name) and not fields.get(name) for name in limits)
        same_title = fields.get("title", memory.title) == memory.title
        if memory.project == fields["project"] and same_title and not narrower:
            return memory
    return None
