"""What the hook tells the user, and what it sets off when a conversation starts."""

from collections.abc import Sequence

from memtool.context import Context
from memtool.inject import reminders
from memtool.inject.block import Injection, Item, visible
from memtool.sync import schedule
from memtool.text import count, shorten

_LINE = 160  # characters, shared by the titles
_NAMED = 3


def at_start(ctx: Context, *, check_setup: bool) -> list[str]:
    """Set off what a conversation's start does in the background, and give the notices."""
    schedule.start_if_due(ctx)
    return reminders.old_setups(ctx) if check_setup else []


def announcement(ctx: Context, injection: Injection) -> list[str]:
    """One line on the memories that were just given in full."""
    items = injection.items
    if not (items and ctx.settings["announce"]):
        return []
    if ctx.settings["language"] == "zh":
        action = (
            "暂缓了命令，依据：" if items[0].trigger == "guard" else f"给出 {len(items)} 条记忆："
        )
        return [action + _titles(items)]
    if items[0].trigger == "guard":
        return [f"held the command once, because of: {_titles(items)}"]
    return [f"gave {count(len(items), 'memory', 'memories')}: {_titles(items)}"]


def _titles(items: Sequence[Item]) -> str:
    """What was called for comes before what every conversation gets."""
    first = sorted(items, key=lambda item: item.trigger in ("pinned", "start"))[:_NAMED]
    room = _LINE // len(first) // (1 if all(i.memory.title.isascii() for i in first) else 2)
    named = [f"{shorten(visible(m.title), room)} ({m.short_id})" for m, *_ in first]
    return "; ".join(named + ["…"] * (len(items) > _NAMED))
