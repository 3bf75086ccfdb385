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


FIELDS = ("pinned", "guard", "commands")  # the choices that set the field of the same name


def applied(ctx: Context, candidate: Candidate, **choices: Unpack[Choices]) -> Candidate:
    """Return the candidate as it would be with these choices. Its file is not changed."""
    unknown = choices.keys() - Choices.__annotations__
    if unknown:
        raise TypeError(f"unknown choice: {', '.join(unknown)}")
    before = candidate.memory
    given = lifecycle.tidy({name: choices.get(name) for name in FIELDS})
    memory = before._replace(**given, store=choices.get("store", before.store))
    if choices.get("guard") and not memory.commands and not memory.forbid:
        fix = "give the start of the command to hold with --command"
        raise MemtoolError(f"{memory.short_id} names no command to guard", fix)

    scope = choices.get("scope")
    if not scope and not memory.project and memory.store != before.store:
        scope = "global"  # a global candidate stays global in another store

    origin = candidate.origin
    checkout = [line for line in origin if not line.startswith(("project ", "named "))]
    if scope == "global":
        # As in `add`, a global preference is pinned unless the user says otherwise.
        if memory.project and memory.type == "preference" and "pinned" not in given:
            memory = memory._replace(pinned=True)
        memory = memory._replace(project=None)
        origin = [*checkout, "named global"]
    elif scope == "project" and not memory.project:
        origin = [*checkout, "project global"]  # `placed` finds the project of that checkout
    chosen = candidate._replace(memory=memory, origin=origin)
    return ctx.read(lambda library: waiting.placed(ctx, chosen, library))


def other_places(ctx: Context, candidate: Candidate) -> dict[str, Choices]:
    """Return where else a candidate can go, by `Memory.place`: personal, each team, then global."""
    options: list[Choices] = [{"store": store, "scope": "project"} for store in ctx.repos()]
    options.append({"store": PERSONAL, "scope": "global"})
    memory = candidate.memory
    must_stay_in_store = candidate.committed or memory.supersedes

    places = {}
    for option in options:
        if must_stay_in_store and option["store"] != memory.store:
            continue
        place = applied(ctx, candidate, **option).memory.place
        if place != memory.place:
            places[place] = option
    return places
