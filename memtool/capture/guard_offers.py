"""Offering a guard when the user asked to be blocked. Only they set one, by accepting the offer."""

from collections.abc import Sequence
from typing import Any

from memtool.capture import related
from memtool.capture.findings import Finding
from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.format import document, field_rules
from memtool.format.memory import Memory
from memtool.inbox import candidates, propose
from memtool.inbox.candidates import Candidate


def offer(ctx: Context, finding: Finding, memory: Memory) -> Candidate | None:
    """Return a candidate that would guard `memory`, if the finding asks for that.

    For a live memory it is a repeat with a guard, which accepting merges into it. A memory that is
    itself a candidate gets the guard on its own card.
    """
    if not finding.asks_to_block or not finding.is_the_users:
        return None
    fields: dict[str, Any] = {"guard": True}
    for name in ("commands", "forbid"):
        fields[name] = field_rules.union(getattr(memory, name), finding.fields.get(name) or ())
    if not fields["commands"] and not fields["forbid"]:
        ctx.notify(f"{memory.short_id} names no command, so nothing can be blocked")
        return None
    if _guards_all(memory, fields):
        return None

    try:
        if not memory.active:
            return _add_to_card(ctx, memory, fields)
        for other in related.waiting_here(ctx):
            if other.memory.text == memory.text and _guards_all(other.memory, fields):
                return None
        return _propose_repeat(ctx, memory, fields, finding.quotes)
    except MemtoolError as error:
        ctx.notify(f"no guard is offered for {memory.short_id}: {error.cause}")
        return None


def _guards_all(memory: Memory, fields: dict[str, Any]) -> bool:
    has_commands = set(fields["commands"]) <= set(memory.commands)
    return memory.guard and has_commands and set(fields["forbid"]) <= set(memory.forbid)


def _add_to_card(ctx: Context, memory: Memory, fields: dict[str, Any]) -> Candidate | None:
    file = ctx.root / memory.path
    if not file.exists():  # a later conclusion has taken its place
        return None
    changes = {name: value for name, value in fields.items() if value}
    data = document.amend(memory.path, file.read_bytes(), changes)
    candidates.write(ctx.repo, memory.path, data)
    return candidates.parse(memory.path, data)


def _propose_repeat(
    ctx: Context, memory: Memory, fields: dict[str, Any], quotes: Sequence[str]
) -> Candidate:
    header = field_rules.inherited(memory) | fields
    header |= {"title": memory.title, "project": memory.project or "global", "quotes": quotes}
    return Candidate(candidates.put(ctx.repo, memory.text, propose.addressed(ctx, header)), quotes)
