"""The command line for `capture`."""

import os
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

import click

from memtool import platforms
from memtool.api import Store
from memtool.capture.accounts import LOCK_TIMEOUT
from memtool.cli import output
from memtool.cli.options import command
from memtool.inbox.candidates import Candidate
from memtool.store import detached

_LATE_SECONDS = 3
_PAST_SECONDS = 3600  # for reading the past in the background, which takes many calls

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
@click.option("--commits", is_flag=True, help="Have the model read its commit messages.")
@click.option("--dry-run", is_flag=True, help="With those two: only show the amount and the cost.")
@click.option("--handoff", is_flag=True, help="Leave a hand-off, however short the conversation.")
@background_option
@click.option("--late", is_flag=True, hidden=True, help="The client has yet to write FILE.")
def capture_command(
    store: Store,
    file: str | None,
    past: bool,
    commits: bool,
    dry_run: bool,
    handoff: bool,
    background: bool,
    late: bool,
) -> None:
    """Learn memories from a conversation, or propose them for `review`.

    FILE is an assistant's transcript, a folder of them, a SpecStory export, chat messages in JSON,
    or plain text. Without it, stdin is read. A file is read on from where the last capture stopped,
    and so are --past and --commits: it is safe to interrupt them. With no FILE, --handoff takes
    this repository's latest conversation.
    """
    if past or commits:
        if file or handoff:
            raise click.UsageError("--past and --commits take no FILE, and no --handoff")
        if dry_run:
            _show_costs(store, past, commits)
        else:
            _learn(store, past, commits, background)
        return
    if dry_run:
        raise click.UsageError("--dry-run goes with --past or --commits")
    if file is None and handoff:
        show_added(store.capture(handoff=True))
        return
    if file is None and platforms.is_terminal(sys.stdin):
        raise click.UsageError("name a transcript, or give one on stdin")
    source: Path | BinaryIO = sys.stdin.buffer
    if file is not None and file != "-":
        source = Path(file)
    if late:
        time.sleep(_LATE_SECONDS)
        if file is None or not os.path.exists(file):  # nothing was said
            return
    if background:
        become_background_process(store)
        store.capture(source, background=True, handoff=handoff)
    else:
        show_added(store.capture(source, handoff=handoff))


def _learn(store: Store, past: bool, commits: bool, background: bool) -> None:
    if background:
        become_background_process(store, _PAST_SECONDS)
    added = []
    if past:
        added += store.capture_past(background=background)
    if commits:
        added += store.capture_commits(background=background)
    if not background:
        show_added(added)


def _show_costs(store: Store, past: bool, commits: bool) -> None:
    wanted = {"conversations": past, "commits": commits}
    sources = [source for source in store.survey() if wanted.get(source.kind)]
    lines = []
    for source in sources:
        cost = f"about {source.tokens:,} tokens with a model"
        lines.append(f"{source.kind}: {source.count:,} to read, {cost}")
    if not lines:
        lines.append("There is nothing to read.")
    output.show(sources, *lines)


def show_added(added: Sequence[Candidate]) -> None:
    """Print the new candidates, and what to do with them."""
    lines = [output.line(candidate.memory) for candidate in added]
    output.show_styled(added, *lines)
    conclusions = [candidate.memory for candidate in added if not candidate.is_handoff]
    learned = [memory for memory in conclusions if memory.active]
    waiting = len(conclusions) - len(learned)
    if learned:
        output.hint(f"{len(learned)} learned; `memtool review` takes any back")
    if waiting:
        output.hint(f"{waiting} proposed; run `memtool review`")
    if not added:
        output.hint("nothing new")


def become_background_process(store: Store, seconds: float = 2 * LOCK_TIMEOUT) -> None:
    """Make this a background process: silent, of low priority, and ended if it hangs.

    What it leaves unfinished is kept for the next run.
    """
    store.notify = lambda message: None
    detached.exit_after(seconds, 0)
    platforms.lower_priority()
