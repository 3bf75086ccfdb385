"""What the user may choose for a candidate while accepting it."""

from collections.abc import Sequence
from typing import Literal, TypedDict, Unpack

from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.format.memory import PERSONAL
from memtool.inbox import waiting
from memtool.inbox.candidates import Candidate
from memtool.store import lifecycle


class Choices(TypedDict, total=False):
    """The `project` scope is the project in which the candidate was said."""

    pinned: bool
    guard: bool
    commands: Sequence[str]
    store: str
    scope: Literal["project", "global"]


def applied(ctx: Context, candidate: Candidate, **choices: Unpack[Choices]) -> Candidate:
    """The candidate as it would be with these choices. Its file is not changed."""
    if unknown := choices.keys() - Choices.__annotations__:
        raise TypeError(f"unknown choice: {', '.join(unknown)}")
    before, scope = candidate.memory, choices.get("scope")
    given = lifecycle.tidy({k: v for k, v in choices.items() if k not in ("store", "scope")})
    memory = before._replace(**given, store=choices.get("store", before.store))
    if choices.get("guard") and not memory.commands:
        fix = "give the start of the command to hold with --command"
        raise MemtoolError(f"{memory.short_id} names no command to guard", fix)
    origin = candidate.origin
    checkout = [line for line in origin if not line.startswith(("project ", "named "))]
    if scope == "global" or (not scope and not memory.project and memory.store != before.store):
        is_rule = memory.type == "preference" and bool(memory.project)
        memory = memory._replace(project=None, pinned=given.get("pinned", memory.pinned or is_rule))
        origin = [*checkout, "named global"]
    elif scope == "project" and not memory.project:
        origin = [*checkout, "project global"]  # `placed` finds the project of that checkout
    chosen = candidate._replace(memory=memory, origin=origin)
    return ctx.read(lambda library: waiting.placed(ctx, chosen, library))


def other_places(ctx: Context, candidate: Candidate) -> dict[str, Choices]:
    """Where else a candidate can go, by `Memory.place`: personal, each team, then global."""
    options: list[Choices] = [{"store": store, "scope": "project"} for store in ctx.repos()]
    options.append({"store": PERSONAL, "scope": "global"})
    memory = candidate.memory
    if candidate.committed or memory.supersedes:  # neither can leave its store
        options = [option for option in options if option["store"] == memory.store]
    found = {applied(ctx, candidate, **option).memory.place: option for option in options}
    return {place: option for place, option in found.items() if place != memory.place}
