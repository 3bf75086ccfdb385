"""sync, store, trust and forget."""

import sys
from typing import Any

import click

from memtool.api import Store
from memtool.api.forgetting import one_line
from memtool.api.mounting import Unsynced
from memtool.cli import output
from memtool.cli.options import json_option, pass_store, store_options, yes_option
from memtool.errors import MemtoolError
from memtool.store.remote import WouldShare

_store_option = click.option("--store", "name", metavar="NAME", help="Only this store.")
_rewrite_option = click.option(
    "--rewrite-remote",
    is_flag=True,
    help="Replace the remote's history if it holds forgotten text.",
)
_LISTED = 20


@click.command("sync")
@_store_option
@click.option("--remote", metavar="URL", help="Set the store's git remote first.")
@click.option("--push/--no-push", default=True, help="With --no-push, only receive.")
@click.option("--keep", multiple=True, metavar="REF", help="Decide a fork; repeat to keep both.")
@_rewrite_option
@yes_option
@json_option
@pass_store
def sync_command(
    store: Store, name: str | None, keep: tuple[str, ...], yes: bool, as_json: bool, **options: Any
) -> None:
    """Pull and push the store, and each team store.

    Uncommitted edits stay where they are.

    \b
    Example:
      memtool sync --remote git@example.com:me/memories.git
      memtool sync
    """
    if keep:
        store.settle(*keep)
    if keep and not (options["remote"] or any(row["url"] for row in store.store_list())):
        if as_json:
            output.emit({"stores": [], "forks": [fork.to_json() for fork in store.forks()]})
        else:
            click.echo(output.plain(f"Kept {', '.join(keep)}"))
        return
    try:
        result = store.sync(store=name, yes=yes, **options)
    except WouldShare as error:
        if as_json or not _confirm(f"{error.cause}\nSend this?"):
            raise
        result = store.sync(store=name, yes=True, **options)
    output.emit(result) if as_json else _report(result)
    if _offer_forks(store, asking=sys.stdin.isatty() and not (yes or as_json)):
        _report(store.sync(store=name, push=options["push"]))


def _report(result: dict[str, Any]) -> None:
    for synced in result["stores"]:
        moved = synced["received"] or synced["sent"]
        counts = "received {received}, sent {sent}".format(**synced) if moved else "up to date"
        click.echo(output.plain(f"{synced['store']}: {counts} ({synced['url']})"))


def _offer_forks(store: Store, *, asking: bool) -> bool:
    """Show each fork and, on a terminal, ask. True if one was decided."""
    decided = False
    for fork in store.forks():
        rivals = {str(number): rival for number, rival in enumerate(fork.rivals, 1)}
        output.say(f"{fork.replaced[:8]} was changed in different ways; these are now disputed:")
        for number, rival in rivals.items():
            text = rival.full_text[:500].replace("\n", "\n     ")
            click.echo(output.plain(f"  {number}. {rival.short_id}  {text}"), err=True)
        answer = "later"
        if asking:
            choices = click.Choice([*rivals, "all", "later"], case_sensitive=False)
            answer = click.prompt("Keep", type=choices, default="later", err=True)
        if answer == "later":
            click.echo("  To decide: memtool sync --keep REF (repeat it to keep both)", err=True)
        else:
            store.settle(*(rival.id for n, rival in rivals.items() if answer in (n, "all")))
            decided = True
    return decided


@click.group("store", invoke_without_command=True)
@json_option
@click.pass_context
def store_command(ctx: click.Context, as_json: bool) -> None:
    """Add, list or remove team stores.

    \b
    Example:
      memtool store add team git@example.com:team/memories.git
    """
    if ctx.invoked_subcommand is None:
        ctx.invoke(list_stores, as_json=as_json)


@store_command.command("add")
@click.argument("name")
@click.argument("url")
@json_option
@pass_store
def add_store(store: Store, name: str, url: str, as_json: bool) -> None:
    """Read a team's repository beside your own memories.

    \b
    Example:
      memtool store add team git@example.com:team/memories.git
    """
    added = store.store_add(name, url)
    if as_json:
        return output.emit(added)
    name = added["name"]
    click.echo(output.plain(f"Added {name}, with {_memories(added['live'])}"))
    return click.echo(f'Next: `memtool add --store {name} "…"`, then `memtool sync`')


@store_command.command("list")
@json_option
@pass_store
def list_stores(store: Store, as_json: bool) -> None:
    """List the stores and their remotes.

    \b
    Example:
      memtool store list
    """
    stores = store.store_list()
    if as_json:
        output.emit(stores)
    for row in [] if as_json else stores:
        writers = f"  (writes of {', '.join(row['projects'])})" if row["projects"] else ""
        place = row["url"] or "no remote"
        click.echo(output.plain(f"{row['name']:<16} {row['live']:>5} live  {place}{writers}"))


@store_command.command("remove")
@click.argument("name")
@yes_option
@json_option
@pass_store
def remove_store(store: Store, name: str, yes: bool, as_json: bool) -> None:
    """Delete this machine's copy of a team store. Its remote stays.

    \b
    Example:
      memtool store remove team
    """
    try:
        store.store_remove(name, force=yes)
    except Unsynced as error:
        if not _confirm(f"{error.cause}. Delete it anyway?"):
            raise
        store.store_remove(name, force=True)
    output.emit({"removed": name}) if as_json else click.echo(f"Removed {name}")


@click.command("trust")
@_store_option
@yes_option
@json_option
@pass_store
def trust_command(store: Store, name: str | None, yes: bool, as_json: bool) -> None:
    """Review hooks, site configuration and scripts that came from elsewhere.

    \b
    Example:
      memtool trust
    """

    def approve(change: dict[str, Any]) -> bool:
        if not as_json:
            click.echo(output.plain(f"In the store {change['store']}:"))
            for line in change["diff"].split("\n"):
                click.echo(output.style(line, fg={"+": "green", "-": "red"}.get(line[:1])))
        return yes or (not as_json and _confirm(f"Let {change['path']} run on this machine?"))

    changes = store.trust(approve, store=name)
    if as_json:
        output.emit(changes)
    if waiting := [change["path"] for change in changes if not change["trusted"]]:
        fix = "if you accept the change, run `memtool trust --yes`"
        raise MemtoolError(f"not trusted: {', '.join(waiting)}", fix)
    if not as_json:
        click.echo("Trusted" if changes else "Nothing is waiting to be trusted")


@click.command("forget")
@click.argument("ref", required=False)
@click.option("--user", help="Without REF: erase everything of this user's.")
@click.option("--project", help="The project, in place of the working folder's.")
@click.option("--session", metavar="ID", help="The conversation.")
@click.option("--dry-run", is_flag=True, help="Only show what would be erased.")
@_rewrite_option
@yes_option
@json_option
def forget_command(
    ref: str | None,
    dry_run: bool,
    rewrite_remote: bool,
    yes: bool,
    as_json: bool,
    **who: str | None,
) -> None:
    """Erase a memory for good, from the files and all history.

    It cannot be undone; `archive` can. --yes does not rewrite a remote.

    \b
    Example:
      memtool forget 3f9a1c2e
      memtool forget --user ann --yes --rewrite-remote
    """
    options = store_options(**who)
    user = None if ref is not None else options.get("user")
    if not (ref or user):
        raise click.UsageError("give a REF, or --user USER")
    store = Store.open(**options)
    if dry_run or not yes:
        plan = store.forget(ref, user=user, dry_run=True)
        if dry_run and as_json:
            return output.emit(plan)
        _show_plan(plan, err=not dry_run)
        if dry_run:
            return None
        if plan["memories"] and not _confirm("Erase for good? It cannot be undone."):
            raise MemtoolError("nothing was erased", "confirm on a terminal, or pass --yes")
    result = store.forget(ref, user=user)
    if not as_json:
        click.echo(f"Forgot {_memories(len(result['forgotten']))}")
        for row in result["memories"]:
            click.echo(output.plain(f"  {one_line(row)}"))
    try:
        _after_forget(store, result, rewrite_remote, asking=not yes)
    finally:
        if as_json:
            output.emit(result)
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
        listed = "".join(f"\n  {path}" for path in paths[:_LISTED])
        output.say(
            f"these files repeat the text or nearly, now or in their history, and stay:{listed}"
        )
    if result["forgotten"]:
        output.say(
            "backups, exports, published sites and assistants' transcripts keep their copies; "
            "other clones keep theirs until they sync"
        )
    for holder in list(result["remotes"]):
        name, url = holder["store"], holder["url"]
        if rewrite or (asking and _confirm(f"Also sync, and rewrite the history at {url}?")):
            store.sync(store=name, rewrite_remote=True)
            result["remotes"].remove(holder)
        else:
            output.say(
                f"{url} still holds whatever was pushed to it\n"
                f"  To replace its history: memtool sync --store {name} --rewrite-remote"
            )


def _confirm(question: str) -> bool:
    """No, when there is nobody to ask."""
    return sys.stdin.isatty() and click.confirm(output.plain(question), err=True)


def _memories(count: int) -> str:
    return f"{count} {'memory' if count == 1 else 'memories'}"
