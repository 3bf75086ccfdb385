"""capture."""

import os
import sys
from contextlib import suppress
from pathlib import Path

import click

from memtool.api import Store
from memtool.api.learning import PATIENCE
from memtool.cli import output
from memtool.cli.options import json_option, pass_store
from memtool.store import detached


@click.command("capture")
@click.argument("file", required=False)
@click.option("--background", is_flag=True, help="For hooks: print nothing, and log failures.")
@json_option
@pass_store
def capture_command(store: Store, file: str | None, background: bool, as_json: bool) -> None:
    """Propose memories from a conversation, for `review`.

    FILE is a Claude Code, Codex or Gemini transcript, a folder of them, chat messages in JSON, or
    plain text. Without it, stdin is read. A file is read on from where the last capture stopped.

    \b
    Example:
      echo "We decided to keep sessions in Redis." | memtool capture
    """
    if file is None and sys.stdin.isatty():
        raise click.UsageError("name a transcript, or give one on stdin")
    source = sys.stdin.buffer if file in (None, "-") else Path(str(file))
    if background:
        _limit_time()
        store.notify = lambda message: None
        store.capture(source, background=True)
        return None
    added = store.capture(source)
    if as_json:
        return output.emit(added)
    for candidate in added:
        click.echo(output.line(candidate.memory))
    waiting = sum(not candidate.is_handoff for candidate in added)
    return output.say(f"{waiting} proposed; run `memtool review`" if waiting else "nothing new")


def _limit_time() -> None:
    """Nobody is watching, so whatever hangs, the process ends. Unread work stays in the backlog."""
    detached.exit_after(2 * PATIENCE, 0)
    if sys.platform != "win32":
        with suppress(OSError):
            os.nice(5)
