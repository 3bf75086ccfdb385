"""Choose a block for a conversation, and record what it gave."""

import os
import time
from collections.abc import Callable

from memtool.context import Context
from memtool.index.library import Library
from memtool.inject import budget, titles
from memtool.inject.block import Injection, Item, count_tokens
from memtool.inject.budget import Limits as Limits
from memtool.inject.ledger import Ledger, expire_ledgers
from memtool.inject.selection import Selection
from memtool.store import given


def ledger_of(ctx: Context, agent: str | None = None) -> Ledger:
    return Ledger(ctx.repo, ctx.session, ctx.user, agent)


def give(
    ctx: Context,
    choose: Callable[[Selection], Injection],
    ledger: Ledger,
    limits: Limits,
    client: str | None = None,
    transcript: str = "",
) -> Injection:
    """`choose` may run several times, and must change nothing."""
    ctx = ctx.using(visited=[*dict.fromkeys([*ctx.visited, *ledger.visited])])

    def run(library: Library) -> tuple[Injection, Selection]:
        room = budget.room_for(library.settings, **limits)
        selection = Selection(ctx, library, room, ledger, client)
        injection = choose(selection)
        # The hook mentions uncommitted edits once in a conversation, through `reminders`.
        library.warn_about(m for m in injection.memories if m.active and ctx.patient)
        return injection, selection

    injection, selection = ctx.read(run)
    if ctx.is_too_late():
        return Injection()
    while not ledger.note([(item.memory, item.part) for item in injection.items]):
        injection, selection = ctx.read(run)
    opening = bool(selection.titles and selection.titles.was_opening)
    if selection.titles:
        selection.titles.save(injection.lines)
    if selection.corrected:
        ledger.forget(selection.corrected)
        titles.unname(ledger, selection.corrected)
    record(ctx, injection, transcript, opening=opening)
    if ctx.session:
        expire_ledgers(ctx.repo)
    return injection


def record(
    ctx: Context, injection: Injection, transcript: str = "", *, opening: bool = False
) -> None:
    """Add a block to the log. Its first entry also bears the cost of the wrapper."""
    now, size = time.time(), os.path.getsize(transcript) if os.path.isfile(transcript) else 0

    def entry(item: Item, how: str, text: str) -> given.LogEntry:
        reason = item.trigger, item.matched, item.relevance
        cost = count_tokens(text)
        return given.LogEntry(
            now, ctx.session, item.memory.id, how, *reason, cost, transcript, size
        )

    entries = [entry(item, "full", item.text) for item in injection.items]
    trigger = "index" if opening else "topic"
    entries += [entry(Item(line.memory, trigger), "line", str(line)) for line in injection.lines]
    if entries:
        wrapper = injection.tokens - sum(entry.tokens for entry in entries)
        entries[0] = entries[0]._replace(tokens=entries[0].tokens + max(wrapper, 0))
    given.record(ctx.repo, entries, [memory.id for memory in injection.memories if memory.active])
