"""The command line for `forget`."""

from typing import Any

import click

from memtool.api import Store
from memtool.cli import output
from memtool.cli.options import command, rewrite_option, store_options, yes_option
from memtool.errors import MemtoolError
from memtool.forget.commands import one_line
from memtool.text import count, indented

_LISTED = 20


@command("forget", "forget 3f9a1c2e", "forget --user ann --yes --rewrite-remote", opens=False)
@click.argument("ref", required=False)
@click.option("--user", help="Without REF: erase everything of this user's.")
@click.option("--project", help="The project, in place of the working folder's.")
@click.option("--session", metavar="ID", help="The conversation.")
@click.option("--dry-run", is_flag=True, help="Only show what would be erased.")
@rewrite_option
@yes_option
def forget_command(
    ref: str | None, dry_run: bool, rewrite_remote: bool, yes: bool, **who: str | None
) -> None:
    """Erase a memory for good, from the files and all history.

    It cannot be undone; `archive` can. --yes does not rewrite a remote.
    """
    options = store_options(**who)
    user = None if ref is not None else options.get("user")
    if not (ref or user):
        raise click.UsageError("give a REF, or --user USER")
    store = Store.open(**options)
    if dry_run or not yes:
        plan = store.forget(ref, user=user, dry_run=True)
        if dry_run and output.wants_json():
            return output.show(plan)
        _show_plan(plan, err=not dry_run)
        if dry_run:
            return None
        if plan["memories"] and not output.confirm("Erase for good? It cannot be undone."):
            raise MemtoolError("nothing was erased", "confirm on a terminal, or pass --yes")
    result = store.forget(ref, user=user)
    forgotten = count(len(result["forgotten"]), "memory", "memories")
    output.text(f"Forgot {forgotten}", *(f"  {one_line(row)}" for row in result["memories"]))
    try:
        _after_forget(store, result, rewrite_remote, asking=not yes)
    finally:
        output.show(result)
    return None


def _show_plan(plan: dict[str, Any], *, err: bool) -> None:
    lines = [f"{one_line(row)}  {row['path']}" for row in plan["memories"]]
    lines += [f"{path} (quotes it)" for path in plan["candidates"]]
    more = [f"and {len(lines) - _LISTED} more"] if err and lines[_LISTED:] else []
    for line in [*lines[: _LISTED if err else None], *more]:
        click.echo(output.plain(line), err=err)


def _after_forget(store: Store, result: dict[str, Any], rewrite: bool, *, asking: bool) -> None:
    """Say what still holds the text, and rewrite each remote that the user agrees to."""
    if paths := result["mentions"]:
        remark = "these files repeat the text or nearly, now or in their history, and stay:"
        output.say(remark + indented(paths))
    if result["forgotten"]:
        output.say(
            "backups, exports, published sites and assistants' transcripts keep their copies; "
            "other clones keep theirs until they sync"
        )
    for holder in list(result["remotes"]):
        name, url = holder["store"], holder["url"]
        if rewrite or (asking and output.confirm(f"Also sync, and rewrite the history at {url}?")):
            store.sync(store=name, rewrite_remote=True)
            result["remotes"].remove(holder)
        else:
            output.say(
                f"{url} still holds whatever was pushed to it\n"
                f"  To replace its history: memtool sync --store {name} --rewrite-remote"
            )
