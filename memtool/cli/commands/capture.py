"""The command line for `capture`."""

import os
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import click

from memtool.api import Store
from memtool.capture.accounts import PATIENCE
from memtool.cli import output
from memtool.cli.options import command
from memtool.inbox.candidates import Candidate
from memtool.store import detached

_LATE_SECONDS = 3

background_option = click.option(
    "--background", is_flag=True, help="For hooks: print nothing, and log failures."
)


@command(
    "capture",
    'echo "We decided to keep sessions in Redis." | memtool capture',
    "capture --past --commits --dry-run",
)
@click.argument("file", required=False)
@click.option("--past", is_flag=True, help="Read this repository's earlier conversations.")
@click.option("--commits", is_flag=True, help="Read its reverts, and commits that give a reason.")
@click.option("--dry-run", is_flag=True, help="With those two: only show the amount and the cost.")
@background_option
@click.option("--late", is_flag=True, hidden=True, help="The client has yet to write FILE.")
def capture_command(
    store: Store,
    file: str | None,
    past: bool,
    commits: bool,
    dry_run: bool,
    background: bool,
    late: bool,
) -> None:
    """Propose memories from a conversation, for `review`.

    FILE is an assistant's transcript, a folder of them, a SpecStory export, chat messages in JSON,
    or plain text. Without it, stdin is read. A file is read on from where the last capture stopped,
    and so are --past and --commits: it is safe to interrupt them.
    """
    if past or commits:
        if file or background:
            raise click.UsageError("--past and --commits take no FILE, and no --background")
        _learn(store, past, commits, dry_run)
        return
    if dry_run:
        raise click.UsageError("--dry-run goes with --past or --commits")
    if file is None and sys.stdin.isatty():
        raise click.UsageError("name a transcript, or give one on stdin")
    source = sys.stdin.buffer if file in (None, "-") else Path(str(file))
    if late:
        time.sleep(_LATE_SECONDS)
        if not os.path.exists(str(file)):  # nothing was said
            return
    if background:
        work_unwatched(store)
        store.capture(source, background=True)
    else:
        show_added(store.capture(source))


def _learn(store: Store, past: bool, commits: bool, dry_run: bool) -> None:
    if not dry_run:
        added = store.capture_past() if past else []
        show_added(added + (store.capture_commits() if commits else []))
        return
    wanted = {"conversations": past, "commits": commits}
    sources = [source for source in store.survey() if wanted.get(source.kind)]
    lines = [
        f"{s.kind}: {s.count:,} to read, about {s.tokens:,} tokens with a model" for s in sources
    ]
    output.show(sources, *lines or ["There is nothing to read."])


def show_added(added: Sequence[Candidate]) -> None:
    output.show_styled(added, *(output.line(candidate.memory) for candidate in added))
    waiting = sum(not candidate.is_handoff for candidate in added)
    output.hint(f"{waiting} proposed; run `memtool review`" if waiting else "nothing new")


def work_unwatched(store: Store) -> None:
    """Nobody is watching, so whatever hangs, the process ends. What is unfinished is kept."""
    store.notify = lambda message: None
    detached.exit_after(2 * PATIENCE, 0)
    if sys.platform != "win32":
        with suppress(OSError):
            os.nice(5)
