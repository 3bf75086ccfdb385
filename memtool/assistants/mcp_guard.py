"""Turning "block me if I try" into a guard. The assistant asks, and only the user sets one."""

from typing import Unpack

from mcp.server.elicitation import ElicitationResult
from mcp.server.mcpserver.resolve import Elicit
from pydantic import BaseModel

from memtool.api import Store
from memtool.assistants import mcp_forms
from memtool.assistants.mcp_hooks import Request
from memtool.format import field_rules
from memtool.format.memory import Fields, Memory
from memtool.inbox.decisions import Decision
from memtool.text import shorten

_BLOCK = "Block it"
_DO_NOT_BLOCK = "Do not block it"


def question(
    ctx: Request,
    text: str,
    guard: bool = False,
    commands: list[str] | str | None = None,
    forbid: list[str] | str | None = None,
    scope: str = "project",
    pinned: bool | None = None,
) -> Elicit[BaseModel] | None:
    """Return the form that confirms a guard, if a call to `remember` with these arguments needs it.

    A global or pinned memory gets none, as review has to show all of it anyway.
    """
    if not guard or scope == "global" or pinned or not mcp_forms.are_shown(ctx):
        return None
    held = []
    for command in field_rules.split_list("commands", commands or ()):
        held.append(f"the command: {command}")
    for pattern in field_rules.split_list("forbid", forbid or ()):
        held.append(f"whatever matches: {pattern}")
    if not held:
        return None
    rule = shorten(text, 2 * mcp_forms.WIDTH - 12)
    pages = mcp_forms.pages(ctx, ["Have memtool stop the assistant at", *held], [f"Rule: {rule}"])
    if len(pages) > 1:
        return None
    return mcp_forms.question(ctx, pages[0], "Guard", [_BLOCK, _DO_NOT_BLOCK])


def settle(
    store: Store, memory: Memory, answer: ElicitationResult[BaseModel], **fields: Unpack[Fields]
) -> str:
    """Guard a memory that was just remembered, or leave that to review. Say which it was."""
    label = mcp_forms.chosen_label(answer)
    if label == _DO_NOT_BLOCK:
        return "The user chose not to have it blocked."
    fields["guard"] = True
    offer = store.propose(memory.text, **fields)
    if offer.active:
        return "It is guarded already."
    if label == _BLOCK and memory.active:
        # This is the user's own decision, so no assistant is named as its actor.
        Decision(store.candidate(offer.path)).carry_out(store.using(actor=""))
        return "The user confirmed the guard."
    return (
        f"Nothing is blocked yet: the guard waits for the user as {offer.short_id}. Call review, "
        "or ask them to run `memtool review`."
    )
