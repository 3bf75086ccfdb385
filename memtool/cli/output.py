"""Results go to stdout; messages and progress go to stderr."""

from __future__ import annotations

import json
import os
import re
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import click

from memtool.format.memory import Memory
from memtool.inject.block import visible
from memtool.search.hit import Hit

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

_MODEL = {
    "ready": "{name}",
    "endpoint": "{name}, at the configured endpoint",
    "off": "none, keywords only",
    "missing": "not downloaded, so keywords only; run `memtool init` when online to finish",
}


def plain(text: str) -> str:
    """Users' text, without invisible characters or the controls that a terminal would obey."""
    return visible(re.sub("[\0-\x08\x0b-\x1f\x7f-\x9f]", "\ufffd", text))


def style(text: str, **look: Any) -> str:
    return plain(text) if os.environ.get("NO_COLOR") else click.style(plain(text), **look)


def say(message: str) -> None:
    click.echo(plain(f"memtool: {message}"), err=True)


def wants_json() -> bool:
    return bool(click.get_current_context().meta.get("json"))


def show(result: object, *lines: str) -> None:
    """Print a command's result as JSON if --json was given, and otherwise these lines."""
    show_styled(result, *map(plain, lines))


def show_styled(result: object, *lines: str) -> None:
    """Like `show`, for lines that `style` or `plain` has already made safe."""
    if wants_json():
        indent = 2 if sys.stdout.isatty() else None
        click.echo(json.dumps(_as_json(result), ensure_ascii=False, indent=indent))
    elif lines:
        click.echo("\n".join(lines))


def show_memories(result: Memory | list[Memory]) -> None:
    show_styled(result, *map(line, result if isinstance(result, list) else [result]))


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
    return sys.stdin.isatty() and not wants_json() and click.confirm(plain(question), err=True)


def _as_json(item: Any) -> Any:
    if hasattr(item, "to_json"):
        return item.to_json()
    if isinstance(item, dict):
        return {key: _as_json(inner) for key, inner in item.items()}
    return [_as_json(inner) for inner in item] if isinstance(item, list | tuple) else item


def model_state(status: Mapping[str, Any]) -> str:
    return _MODEL[status["model"]["state"]].format(**status["model"])


def line(memory: Memory) -> str:
    """A memory in one line."""
    status = "" if memory.status == "active" else style(f" ({memory.status})", fg="red")
    author = f" by {memory.author}" if memory.author else ""
    facts = style(f"{memory.updated[:10]}  {memory.place}{author}", dim=True)
    return f"{style(memory.short_id, fg='yellow')}  {facts}  {plain(memory.title)}{status}"


def explanation(hit: Hit) -> str:
    """Why a hit scored as it did, and whether it is injected."""
    verdict = f"dropped: {hit.dropped}" if hit.dropped else "kept"
    figures: dict[str, object] = {
        "score": round(hit.score, 3),
        "relevance": round(hit.relevance, 3),
    }
    figures |= hit.rounded_signals
    shown = {k: ",".join(v) or "none" if isinstance(v, list) else v for k, v in figures.items()}
    return style(f"{verdict} | " + " ".join(f"{k}={v}" for k, v in shown.items()), dim=True)


class ProgressBar:
    """Shows each long task while it runs, when stderr is a terminal."""

    def __init__(self) -> None:
        self._shown: tuple[Progress, TaskID] | None = None
        self._terminal = sys.stderr.isatty()

    def __call__(self, task: str, done: int, total: int) -> None:
        if self._shown is None and self._terminal and total >= 50 and done < total:
            from rich.console import Console
            from rich.progress import Progress

            bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
            bar.start()
            self._shown = bar, bar.add_task(task, total=total)
        if self._shown:
            self._shown[0].update(self._shown[1], completed=done, total=total, description=task)
        if done >= total:
            self.close()

    def close(self) -> None:
        if self._shown:
            self._shown[0].stop()
            self._shown = None
