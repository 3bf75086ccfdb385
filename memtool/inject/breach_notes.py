"""What the assistant is told about a call that breaks memories."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from memtool.format.memory import Memory
from memtool.inject.escaping import as_text
from memtool.text import shorten

if TYPE_CHECKING:
    from memtool.inject.breaches import Breach

_MOST_MEMORIES = 5
_MOST_PLACES = 3  # for each memory
_WIDTH = 100  # characters of a title, a path or a line
_WORDING = {
    "en": {
        "breaks": "This call breaks memory {} ({}). Put it right, or tell the user why not:",
        "command": "the command",
        "more": "and {} more",
        "held": "memtool held this edit once, so that you see the memory below first. "
        "If the edit is still right, make it again.",
    },
    "zh": {
        "breaks": "这次调用违反了记忆 {}（{}）。请改正，或向用户说明原因：",
        "command": "命令",
        "more": "另有 {} 处",
        "held": "memtool 将这次修改暂缓了一次，请先阅读下面的记忆。如果仍然合适，再做一次即可。",
    },
}


def held_edit(language: str) -> str:
    """Return the first line of the reason for holding an edit."""
    return _WORDING[language]["held"]


def notes(memories: Sequence[Memory], breaches: Sequence[Breach], language: str) -> list[str]:
    """Return a note for each of the first memories that are broken, which says where."""
    words = _WORDING[language]
    found = []
    for memory in memories:
        its_breaches = [breach for breach in breaches if breach.id == memory.id]
        if not its_breaches:
            continue
        lines = [words["breaks"].format(memory.short_id, _quoted(memory.title))]
        for breach in its_breaches[:_MOST_PLACES]:
            place = _quoted(breach.path) or words["command"]
            if breach.line:
                place += f":{breach.line}"
            lines.append(f"  {place}: {_quoted(breach.text)}")
        if len(its_breaches) > _MOST_PLACES:
            lines.append(f"  {words['more'].format(len(its_breaches) - _MOST_PLACES)}")
        found.append("\n".join(lines))
    return found[:_MOST_MEMORIES]


def _quoted(text: str) -> str:
    one_line = " ".join(text[: 10 * _WIDTH].split())
    return as_text(shorten(one_line, _WIDTH))
