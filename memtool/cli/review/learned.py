"""Showing what was learned without review, so that one key takes any of it back."""

from collections.abc import Sequence

import click

from memtool.api import Store
from memtool.cli import keyboard, output
from memtool.errors import MemtoolError
from memtool.format.memory import Memory
from memtool.inbox import learned
from memtool.text import shorten

_PAGE = 9  # memories, so that each has a digit
_ENTER = ("\r", "\n")


def go_through(store: Store, memories: Sequence[Memory]) -> bool:
    """Show the memories a page at a time, newest first. Return False if the user quit."""
    newest_first = list(reversed(memories))
    for start in range(0, len(newest_first), _PAGE):
        page = newest_first[start : start + _PAGE]
        heading = f"Learned from what you said ({start + 1}-{start + len(page)} of {len(memories)})"
        click.echo("\n" + output.style(heading, bold=True, underline=True))
        if not _ask_about(store, page):
            return False
        learned.keep(store, [memory.id for memory in page])
    return True


def describe(memory: Memory) -> str:
    """Return a memory's id and project, what it says, and what it replaced."""
    facts = f"{memory.type}  {memory.place}"
    for old_id in memory.supersedes:
        facts += f"  replaced {old_id[:8]}"
    heading = f"{output.style(memory.short_id, fg='yellow')}  {output.style(facts, dim=True)}"
    return f"{heading}\n   {output.plain(shorten(memory.text, 400))}"


def _ask_about(store: Store, page: Sequence[Memory]) -> bool:
    by_key = {str(number): memory for number, memory in enumerate(page, 1)}
    for number, memory in by_key.items():
        click.echo(f"{number}  {describe(memory)}")
    while by_key:
        question = f"[{'/'.join(by_key)}] take it back  [Enter] keep the rest  [q]uit"
        key = keyboard.ask_key(question, [*by_key, *_ENTER, "q"])
        if key is None or key == "q":
            return False
        if key in _ENTER:
            break
        try:
            click.echo(output.plain(str(store.take_back(by_key.pop(key).id))))
        except MemtoolError as error:
            output.say(str(error))
    return True
