"""Choose a block for a conversation, and record what it gave."""

from collections.abc import Callable
from typing import TypedDict

from memtool.context import Context
from memtool.index.library import Library
from memtool.inject import budget, titles
from memtool.inject.block import Injection
from memtool.inject.ledger import Ledger, expire_ledgers
from memtool.inject.selection import Selection
from memtool.store import usage


class Limits(TypedDict, total=False):
    """`budget` and `context_used` are tokens. `format` is `xml` or `list`."""

    budget: int | None
    context_used: int
    format: str | None
    max_bytes: int | None


def ledger_of(ctx: Context, agent: str | None = None) -> Ledger:
    return Ledger(ctx.repo, ctx.session, ctx.user, agent)


def give(
    ctx: Context,
    choose: Callable[[Selection], Injection],
    agent: str | None,
    limits: Limits,
    client: str | None = None,
) -> Injection:
    """`choose` may run several times, and must change nothing."""
    ledger = ledger_of(ctx, agent)
    ctx = ctx.using(visited=[*dict.fromkeys([*ctx.visited, *ledger.visited])])

    def run(library: Library) -> tuple[Injection, Selection]:
        room = budget.room_for(library.settings, **limits)
        selection = Selection(ctx, library, room, ledger, client)
        injection = choose(selection)
        # The hook mentions uncommitted edits once in a conversation, through `reminders`.
        library.warn_about(m for m in injection.memories if m.active and ctx.patient)
        return injection, selection

    injection, selection = ctx.read(run)
    while not ledger.note([(item.memory, item.part) for item in injection.items]):
        injection, selection = ctx.read(run)
    if selection.titles:
        selection.titles.save(injection.lines)
    if selection.corrected:
        ledger.forget(selection.corrected)
        titles.unname(ledger, selection.corrected)
    usage.record(ctx.repo, [m.id for m in injection.memories if m.active], injected=True)
    if ctx.session:
        expire_ledgers(ctx.repo)
    return injection
