"""Results go to stdout; messages and progress go to stderr."""

from __future__ import annotations

import json
import os
import re
import sys
from typing import TYPE_CHECKING, Any

import click

from memtool.inject.block import visible
from memtool.retrieval.results import Hit
from memtool.store.memory import PERSONAL, Memory

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID


def plain(text: str) -> str:
    """Users' text, without invisible characters or the controls that a terminal would obey."""
    return visible(re.sub("[\0-\x08\x0b-\x1f\x7f-\x9f]", "\ufffd", text))


def style(text: str, **look: Any) -> str:
    return plain(text) if os.environ.get("NO_COLOR") else click.style(plain(text), **look)


def say(message: str) -> None:
    click.echo(plain(f"memtool: {message}"), err=True)


def emit(value: object) -> None:
    """Print JSON. Memories, hits and other results are written as their `to_json` has them."""

    def convert(item: Any) -> Any:
        if hasattr(item, "to_json"):
            return item.to_json()
        if isinstance(item, dict):
            return {key: convert(inner) for key, inner in item.items()}
        return [convert(inner) for inner in item] if isinstance(item, list | tuple) else item

    indent = 2 if sys.stdout.isatty() else None
    click.echo(json.dumps(convert(value), ensure_ascii=False, indent=indent))


def place(memory: Memory) -> str:
    scope = memory.project or "global"
    return scope if memory.store == PERSONAL else f"{memory.store}:{scope}"


def line(memory: Memory) -> str:
    """A memory in one line."""
    status = "" if memory.status == "active" else style(f" ({memory.status})", fg="red")
    facts = style(f"{memory.updated[:10]}  {place(memory)}", dim=True)
    return f"{style(memory.short_id, fg='yellow')}  {facts}  {plain(memory.title)}{status}"


def explanation(hit: Hit) -> str:
    """Why a hit scored as it did, and whether it is injected."""
    verdict = f"dropped: {hit.dropped}" if hit.dropped else "kept"
    figures = {"score": round(hit.score, 3), "relevance": round(hit.relevance, 3), **hit.signals}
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
