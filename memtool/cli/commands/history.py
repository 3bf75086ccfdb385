"""history and restore."""

import sys

import click

from memtool.api import Store
from memtool.cli import output
from memtool.cli.options import json_option, pass_store, yes_option

_COLOURS = {"    +": "green", "    -": "red", "    @": "cyan"}


@click.command("history")
@click.argument("ref")
@click.option("--diff", "-p", is_flag=True, help="Show the lines that each step changed.")
@json_option
@pass_store
def history_command(store: Store, ref: str, diff: bool, as_json: bool) -> None:
    """Show how a decision came to be: when, who and why.

    It follows replacements, moves and renames. REF may be a deleted memory.

    \b
    Example:
      memtool history 3f9a1c2e --diff
    """
    events = store.history(ref, diff=diff)
    if as_json:
        return output.emit(events)
    for event in events:
        heading, *details = str(event).split("\n")
        lines = [output.style(line, fg=_COLOURS.get(line[:5])) for line in details]
        click.echo("\n".join([output.style(heading, bold=True), *lines]))
    return None


@click.command("restore")
@click.argument("ref")
@click.option("--at", metavar="WHEN", help="As it was worded at a date or commit.")
@click.option("--keep-both", is_flag=True, help="Leave its replacement live too.")
@click.option("--reason", "-m", help="Why; `history` shows it.")
@yes_option
@json_option
@pass_store
def restore_command(
    store: Store,
    ref: str,
    at: str | None,
    keep_both: bool,
    reason: str | None,
    yes: bool,
    as_json: bool,
) -> None:
    """Bring back an archived or deleted memory, or an earlier wording.

    Whatever had replaced it is superseded in turn, unless you keep both.

    \b
    Example:
      memtool restore 3f9a1c2e --reason "five retries flooded the bank"
    """
    if not (yes or keep_both) and sys.stdin.isatty() and (rivals := store.replacements(ref)):
        click.echo("\n".join(["It was replaced by:", *map(output.line, rivals)]), err=True)
        keep_both = not click.confirm("Supersede that? No keeps both", default=True, err=True)
    memory = store.restore(ref, at=at, keep_both=keep_both, reason=reason)
    return output.emit(memory) if as_json else click.echo(output.line(memory))
