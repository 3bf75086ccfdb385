"""capture."""

import os
import sys
from contextlib import suppress
from pathlib import Path

import click

from memtool.api import Store
from memtool.capture.commands import PATIENCE
from memtool.cli import output
from memtool.cli.options import command
from memtool.store import detached


@command("capture", 'echo "We decided to keep sessions in Redis." | memtool capture')
@click.argument("file", required=False)
@click.option("--background", is_flag=True, help="For hooks: print nothing, and log failures.")
def capture_command(store: Store, file: str | None, background: bool) -> None:
    """Propose memories from a conversation, for `review`.

    FILE is a Claude Code, Codex or Gemini transcript, a folder of them, chat messages in JSON, or
    plain text. Without it, stdin is read. A file is read on from where the last capture stopped.
    """
    if file is None and sys.stdin.isatty():
        raise click.UsageError("name a transcript, or give one on stdin")
    source = sys.stdin.buffer if file in (None, "-") else Path(str(file))
    if background:
        _limit_time()
        store.notify = lambda message: None
        store.capture(source, background=True)
        return
    added = store.capture(source)
    output.show_styled(added, *(output.line(candidate.memory) for candidate in added))
    waiting = sum(not candidate.is_handoff for candidate in added)
    output.hint(f"{waiting} proposed; run `memtool review`" if waiting else "nothing new")


def _limit_time() -> None:
    """Nobody is watching, so whatever hangs, the process ends. Unread work stays in the backlog."""
    detached.exit_after(2 * PATIENCE, 0)
    if sys.platform != "win32":
        with suppress(OSError):
            os.nice(5)
