"""The command line for `history` and `restore`."""

import sys

import click

from memtool import platforms
from memtool.api import Store
from memtool.cli import output
from memtool.cli.options import command, yes_option
from memtool.history import whole_store
from memtool.history.commands import RECENT

# By the start of a line. An event's details are indented.
_DIFF_COLOURS = {"    +": "green", "    -": "red", "    @": "cyan"}


@command("history", "history", "history 3f9a1c2e --diff")
@click.argument("ref", required=False)
@click.option(
    "--limit", "-n", type=click.IntRange(1), default=RECENT, help="With no REF: how many."
)
@click.option("--diff", "-p", is_flag=True, help="Show the lines that each step changed.")
def history_command(store: Store, ref: str | None, limit: int, diff: bool) -> None:
    """Show how a decision came to be: when, who and why.

    It follows replacements, moves and renames. REF may be a deleted memory. With no REF, it
    lists the recent changes of every store.
    """
    events = store.history(ref, diff=diff, limit=limit)
    lines = []
    for event in events:
        heading, *details = str(event).split("\n")
        if ref is None:
            when = event.date[:16].replace("T", " ")
            what = f"{event.action} in {event.memory.place}"
            heading = f"{when}  {event.commit[:8]}  {what} by {whole_store.who(event)}"
        lines.append(output.style(heading, bold=True))
        for line in details:
            lines.append(output.style(line, fg=_DIFF_COLOURS.get(line[:5])))
    output.show_styled(events, *lines)


@command("restore", 'restore 3f9a1c2e --reason "five retries flooded the bank"')
@click.argument("ref")
@click.option("--at", metavar="WHEN", help="As it was worded at a date or commit.")
@click.option("--keep-both", is_flag=True, help="Leave its replacement live too.")
@click.option("--reason", "-m", help="Why; `history` shows it.")
@yes_option
def restore_command(
    store: Store, ref: str, at: str | None, keep_both: bool, reason: str | None, yes: bool
) -> None:
    """Bring back an archived or deleted memory, or an earlier wording.

    Whatever had replaced it is superseded in turn, unless you keep both.
    """
    if not yes and not keep_both and platforms.is_terminal(sys.stdin):
        replacements = store.replacements(ref)
        if replacements:
            click.echo("It was replaced by:", err=True)
            for memory in replacements:
                click.echo(output.line(memory), err=True)
            keep_both = not click.confirm("Supersede that? No keeps both", default=True, err=True)
    output.show_memories(store.restore(ref, at=at, keep_both=keep_both, reason=reason))
