"""The command line for `forget`."""

import click

from memtool.api import Store
from memtool.cli import output
from memtool.cli.options import command, rewrite_option, store_options, yes_option
from memtool.errors import MemtoolError
from memtool.forget.commands import ForgetResult, one_line
from memtool.text import count, indented

_MAX_LINES_BEFORE_QUESTION = 20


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
    user = None
    if ref is None:  # beside a REF, --user only says who is asking
        user = options.get("user")
    if not ref and not user:
        raise click.UsageError("give a REF, or --user USER")
    store = Store.open(**options)

    if dry_run:
        plan = store.forget(ref, user=user, dry_run=True)
        output.show(plan, *_plan_lines(plan))
        return
    if not yes:
        _confirm(store.forget(ref, user=user, dry_run=True))

    result = store.forget(ref, user=user)
    forgotten = count(len(result["forgotten"]), "memory", "memories")
    rows = [f"  {one_line(memory)}" for memory in result["memories"]]
    output.text(f"Forgot {forgotten}", *rows)
    _say_what_stays(result)
    try:
        _rewrite_remotes(store, result, agreed=rewrite_remote, may_ask=not yes)
    finally:
        output.show(result)


def _plan_lines(plan: ForgetResult) -> list[str]:
    lines = [f"{one_line(memory)}  {memory['path']}" for memory in plan["memories"]]
    lines += [f"{path} (quotes it)" for path in plan["candidates"]]
    return lines


def _confirm(plan: ForgetResult) -> None:
    """Show what would be erased, and raise unless the user agrees."""
    if not plan["memories"]:
        return
    lines = _plan_lines(plan)
    for line in lines[:_MAX_LINES_BEFORE_QUESTION]:
        click.echo(output.plain(line), err=True)
    if len(lines) > _MAX_LINES_BEFORE_QUESTION:
        click.echo(f"and {len(lines) - _MAX_LINES_BEFORE_QUESTION} more", err=True)
    if not output.confirm("Erase for good? It cannot be undone."):
        raise MemtoolError("nothing was erased", "confirm on a terminal, or pass --yes")


def _say_what_stays(result: ForgetResult) -> None:
    paths = result["mentions"]
    if paths:
        remark = (
            "these files repeat the text or nearly, or its cues or tags, in their content, name "
            "or history, and stay:"
        )
        output.say(remark + indented(paths, len(paths)))
    if result["forgotten"]:
        output.say(
            "backups, exports, published sites and assistants' transcripts keep their copies; "
            "other clones keep theirs until they sync"
        )


def _rewrite_remotes(store: Store, result: ForgetResult, *, agreed: bool, may_ask: bool) -> None:
    """Rewrite each remote that the user agrees to, and take it off the result's `remotes`."""
    for remote in list(result["remotes"]):
        name = remote["store"]
        url = remote["url"]
        should_rewrite = agreed
        if may_ask and not agreed:
            should_rewrite = output.confirm(f"Also sync, and rewrite the history at {url}?")
        if should_rewrite:
            store.sync(store=name, rewrite_remote=True)
            result["remotes"].remove(remote)
        else:
            output.say(
                f"{url} still holds whatever was pushed to it\n"
                f"  To replace its history: memtool sync --store {name} --rewrite-remote"
            )
