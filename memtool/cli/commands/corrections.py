"""The command line for `undo` and `move`."""

import click

from memtool.api import Store
from memtool.cli import output
from memtool.cli.options import command

_LISTED = 20


@command("undo", "undo")
@click.option("--dry-run", "-n", is_flag=True, help="Only say what would be undone.")
def undo_command(store: Store, dry_run: bool) -> None:
    """Take back the last change.

    Run it again to go further back. Only changes made on this machine count, in any store. A team
    never gets what you undo before it is sent.
    """
    undone = store.undo(dry_run=dry_run)
    memories = undone["memories"]
    lines = [f"{'Would undo' if dry_run else 'Undid'} “{undone['subject']}”"]
    for row in memories[:_LISTED]:
        lines.append(f"  {row['id']:.8}  {row['outcome']} ({row['store']}): {row['title']}")
    if len(memories) > _LISTED:
        lines.append(f"  and {len(memories) - _LISTED} more")
    output.show(undone, *lines)


@command("move", "move 3f9a1c2e --store team", "move 3f9a1c2e --global")
@click.argument("ref")
@click.option("--store", "name", metavar="NAME", help="To this team store, or to `personal`.")
@click.option("--global", "is_global", is_flag=True, help="To every project.")
@click.option("--to", metavar="PROJECT", help="To this project.")
@click.option("--reason", "-m", help="Why; `history` shows it.")
def move_command(
    store: Store, ref: str, name: str | None, is_global: bool, to: str | None, reason: str | None
) -> None:
    """Move a memory to another store or project. It keeps its id."""
    if is_global and to:
        raise click.UsageError("give either --global or --to PROJECT")
    to = "global" if is_global else to
    output.show_memories(store.move(ref, store=name, to=to, reason=reason))
