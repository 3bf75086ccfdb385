"""The command line for `enrich`."""

import time

import click

from memtool.api import Store
from memtool.capture import accounts
from memtool.cli import output
from memtool.cli.commands.capture import background_option, become_background_process
from memtool.cli.options import command
from memtool.errors import Busy, MemtoolError, explained
from memtool.text import count
from memtool.write.followup import GATHER_SECONDS


@command("enrich", "enrich --dry-run", "enrich 3f9a1c2e")
@click.argument("refs", nargs=-1, metavar="[REF]...")
@click.option("--dry-run", is_flag=True, help="Show what would be sent and its cost; send nothing.")
@background_option
def enrich_command(store: Store, refs: tuple[str, ...], dry_run: bool, background: bool) -> None:
    """Have the model add missing titles, cues, commands and paths.

    It takes the memories that it has not seen, of this project and global, or those that you name.
    It makes one commit, and never changes a text or a field that is there. What to do about
    memories that contradict or repeat each other, or hold several conclusions, goes to `review`.

    With capture.accept set to stated, it also merges and retires captured memories that you have
    not edited, once a project has many. `undo` takes that back.
    """
    if background:
        _in_background(store)
        return
    result = store.enrich(refs, dry_run=dry_run)
    unsent = f"{count(len(result.pending), 'memory', 'memories')}, about {result.tokens:,} tokens"
    if dry_run:
        output.show_styled(result, *map(output.line, result.pending))
        output.hint(f"would send {unsent}")
        return

    output.show_styled(result, *map(output.line, result.enriched))
    summary = f"{len(result.enriched):,} enriched"
    if result.pending:
        summary += f"; still to send: {unsent}"
    output.hint(summary)
    if result.proposed:
        output.hint(f"{len(result.proposed):,} proposed; run `memtool review`")


def _in_background(store: Store) -> None:
    become_background_process(store)
    time.sleep(GATHER_SECONDS)
    try:
        store.enrich(background=True)
    except Busy:
        pass  # the memories stay in the queue
    except (MemtoolError, OSError) as error:
        accounts.note_failure(store.repo, explained(error))
