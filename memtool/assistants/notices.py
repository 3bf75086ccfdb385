"""The line that tells the user which memories the assistant was just given."""

from collections.abc import Sequence

from memtool.inject.block import Injection, Item
from memtool.inject.escaping import visible
from memtool.store.settings import Settings
from memtool.store.triggers import HOLDS, Trigger
from memtool.text import count, shorten

_LINE_WIDTH = 160  # columns, shared by the titles
_MOST_TITLES = 3
_ALWAYS_GIVEN = (Trigger.PINNED, Trigger.STANDING)


def announcement(settings: Settings, injection: Injection) -> str:
    """Return one line on the memories that were given in full, or nothing.

    Pinned memories and standing rules are left out, as every conversation gets them.
    """
    items = [item for item in injection.items if item.trigger not in _ALWAYS_GIVEN]
    if not items or not settings["announce"]:
        return ""
    titles = _titles(items)
    is_hold = items[0].trigger in HOLDS
    is_breach = items[0].trigger == Trigger.FORBID
    if is_breach:
        titles = _titles([item for item in items if item.trigger == Trigger.FORBID])
    is_command = items[0].trigger == Trigger.GUARD
    if settings["language"] == "zh":
        if is_hold:
            return f"暂缓了{'命令' if is_command else '调用'}，依据：{titles}"
        if is_breach:
            return f"已告知助手，它违反了：{titles}"
        return f"给出 {len(items)} 条记忆：{titles}"
    if is_hold:
        return f"held the {'command' if is_command else 'call'} once, because of: {titles}"
    if is_breach:
        return f"told the assistant that it broke: {titles}"
    return f"gave {count(len(items), 'memory', 'memories')}: {titles}"


def _titles(items: Sequence[Item]) -> str:
    # What the work called for is more worth naming than what every conversation gets.
    ordered = sorted(items, key=lambda item: item.trigger == Trigger.HANDOFF)
    memories = [item.memory for item in ordered[:_MOST_TITLES]]
    width = _LINE_WIDTH // len(memories)
    if not all(memory.title.isascii() for memory in memories):
        width //= 2  # a Chinese character takes two columns

    titles = []
    for memory in memories:
        titles.append(f"{shorten(visible(memory.title), width)} ({memory.short_id})")
    if len(items) > _MOST_TITLES:
        titles.append("…")
    return "; ".join(titles)
