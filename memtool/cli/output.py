"""Results go to stdout; messages and progress go to stderr."""

from __future__ import annotations

import json
import os
import re
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import click

from memtool import platforms
from memtool.format.memory import Memory
from memtool.inject.escaping import visible
from memtool.search.hit import Hit

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

_MIN_STEPS_FOR_A_BAR = 50
_MODEL_STATES = {
    "ready": "{name}",
    "endpoint": "{name}, at the configured endpoint",
    "off": "none, keywords only",
    "missing": "not downloaded, so keywords only; run `memtool init` when online to finish",
}


def plain(text: str) -> str:
    """Return users' text without invisible characters or controls that a terminal would obey."""
    return visible(re.sub("[\0-\x08\x0b-\x1f\x7f-\x9f]", "\ufffd", text))


def style(text: str, **look: Any) -> str:
    """Return the text made `plain`, with Click's styles unless the user declined colour."""
    if os.environ.get("NO_COLOR"):
        return plain(text)
    return click.style(plain(text), **look)


def say(message: str) -> None:
    """Print a message on stderr."""
    click.echo(plain(f"memtool: {message}"), err=True)


def wants_json() -> bool:
    return bool(click.get_current_context().meta.get("json"))


def show(result: object, *lines: str) -> None:
    """Print a command's result as JSON if --json was given, and otherwise these lines."""
    show_styled(result, *map(plain, lines))


def show_styled(result: object, *lines: str) -> None:
    """Like `show`, for lines that `style` or `plain` has already made safe."""
    if wants_json():
        indent = 2 if platforms.is_terminal(sys.stdout) else None
        click.echo(json.dumps(_as_json(result), ensure_ascii=False, indent=indent))
    elif lines:
        click.echo("\n".join(lines))


def show_memories(result: Memory | list[Memory]) -> None:
    """Print one line for each memory, or the JSON."""
    memories = result if isinstance(result, list) else [result]
    show_styled(result, *map(line, memories))


def text(*lines: str) -> None:
    """Print lines that --json leaves out."""
    if not wants_json():
        show(None, *lines)


def hint(message: object) -> None:
    """Say something to a person, but not to a program that asked for --json."""
    if message and not wants_json():
        say(str(message))


def confirm(question: str) -> bool:
    """Ask a yes-or-no question. The answer is no when there is nobody to ask."""
    if not platforms.is_terminal(sys.stdin) or wants_json():
        return False
    return click.confirm(plain(question), err=True)


def _as_json(item: Any) -> Any:
    if hasattr(item, "to_json"):
        return item.to_json()
    if isinstance(item, dict):
        return {key: _as_json(inner) for key, inner in item.items()}
    if isinstance(item, list | tuple):
        return [_as_json(inner) for inner in item]
    return item


def model_state(status: Mapping[str, Any]) -> str:
    """Describe the embedding model, from the result of `Store.status`."""
    model = status["model"]
    return _MODEL_STATES[model["state"]].format(**model)


def line(memory: Memory) -> str:
    """Return a memory in one styled line."""
    facts = f"{memory.updated[:10]}  {memory.place}"
    if memory.author:
        facts += f" by {memory.author}"
    title = plain(memory.title)
    if memory.status != "active":
        title += style(f" ({memory.status})", fg="red")
    return f"{style(memory.short_id, fg='yellow')}  {style(facts, dim=True)}  {title}"


def explanation(hit: Hit) -> str:
    """Return why a hit scored as it did, and whether it is injected."""
    verdict = f"dropped: {hit.dropped}" if hit.dropped else "kept"
    figures = [f"score={round(hit.score, 3)}", f"relevance={round(hit.relevance, 3)}"]
    for name, value in hit.rounded_signals.items():
        if isinstance(value, list):
            value = ",".join(value) or "none"
        figures.append(f"{name}={value}")
    return style(f"{verdict} | {' '.join(figures)}", dim=True)


class ProgressBar:
    """Shows each long task while it runs, when stderr is a terminal."""

    def __init__(self) -> None:
        self._shown: tuple[Progress, TaskID] | None = None
        self._terminal = platforms.is_terminal(sys.stderr)

    def __call__(self, task: str, done: int, total: int) -> None:
        needs_bar = self._terminal and total >= _MIN_STEPS_FOR_A_BAR and done < total
        if needs_bar and self._shown is None:
            from rich.console import Console
            from rich.progress import Progress

            bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
            bar.start()
            self._shown = bar, bar.add_task(task, total=total)
        if self._shown:
            bar, task_id = self._shown
            bar.update(task_id, completed=done, total=total, description=task)
        if done >= total:
            self.close()

    def close(self) -> None:
        if self._shown:
            bar, _ = self._shown
            bar.stop()
            self._shown = None
