"""The command line for `init`, `sync`, `store` and `trust`."""

import re
import shlex
import sys
from typing import Any

import click

from memtool import platforms
from memtool.api import Store
from memtool.cli import output
from memtool.cli.options import command, rewrite_option, store_options, yes_option
from memtool.errors import MemtoolError
from memtool.git.remote import WouldShare
from memtool.store import team_file
from memtool.sync import background, joining, known_teams, one_store
from memtool.sync.commands import CodeChange, SyncResult
from memtool.sync.stores import Unsynced
from memtool.text import count

_store_option = click.option("--store", "name", metavar="NAME", help="Only this store.")


@command("init", "init", opens=False)
@click.option("--clone", metavar="URL", help="Start from the store at this git remote.")
@click.option("--no-model", is_flag=True, help="Do not download the model (220 MB).")
def init_command(clone: str | None, no_model: bool) -> None:
    """Make the store, install its hook and fetch the model.

    The store is $MEMTOOL_HOME, or ~/.memtool. It is safe to run again.
    """
    store = Store.init(clone=clone, model=not no_model, **store_options())
    if clone:
        for team in known_teams.unmounted(store):
            _offer_team(store, team["name"], team["url"])
    status = store.status()
    output.show(
        status,
        f"Store ready at {status['store']}",
        f"Model: {output.model_state(status)}",
        'Next: `memtool setup` connects your assistants. Or `memtool add "…"`',
    )


def _offer_team(store: Store, name: str, url: str) -> None:
    later = f"memtool store add {name} {shlex.quote(url)}"
    if not output.confirm(f"Your other machine reads the team store {name} ({url}). Add it here?"):
        output.say(f"to read the team store {name} here too: {later}")
        return
    try:
        store.store_add(name, url)
    except MemtoolError as error:  # the personal store is ready all the same
        output.say(f"{error}\n  To try again: {later}")


@command("sync", "sync --remote git@example.com:me/memories.git", "sync")
@_store_option
@click.option("--remote", metavar="URL", help="Set the store's git remote first.")
@click.option("--push/--no-push", default=True, help="With --no-push, only receive.")
@click.option("--propose", is_flag=True, help="Send a team's changes as a branch, for review.")
@click.option("--keep", multiple=True, metavar="REF", help="Decide a dispute; repeat to keep both.")
@click.option("--background", "unattended", is_flag=True, hidden=True)
@rewrite_option
@yes_option
def sync_command(
    store: Store,
    name: str | None,
    keep: tuple[str, ...],
    yes: bool,
    unattended: bool,
    **options: Any,
) -> None:
    """Pull and push the store, and each team store.

    Uncommitted edits stay where they are.
    """
    if unattended:
        return background.run(store)
    if keep:
        store.settle(*keep)
    if keep and not (options["remote"] or any(row["url"] for row in store.store_list())):
        left = {"stores": [], "forks": store.forks()}
        return output.show(left, f"Kept {', '.join(keep)}")
    asking = platforms.is_terminal(sys.stdin) and not yes and not output.wants_json()
    try:
        result = store.sync(store=name, yes=yes, can_ask=asking, **options)
    except WouldShare as error:
        if not output.confirm(f"{error.cause}\nSend this?"):
            raise
        result = store.sync(store=name, yes=True, **options)
    _report(result)
    decided = _offer_disputes(store, asking=asking)
    if decided:  # so that the decision is sent too
        _report(store.sync(store=name, push=options["push"], propose=options["propose"]))
    return None


def _report(result: SyncResult) -> None:
    output.show(result, *(one_store.summary(synced) for synced in result["stores"]))


def _offer_disputes(store: Store, *, asking: bool) -> bool:
    """Show each dispute and, on a terminal, ask which to keep. Gives whether one was decided."""
    decided = False
    for dispute in store.forks():
        rivals = {str(number): rival for number, rival in enumerate(dispute.rivals, 1)}
        output.say(f"{dispute.replaced[:8]} was changed in different ways; these are now disputed:")
        for number, rival in rivals.items():
            text = rival.full_text[:500].replace("\n", "\n     ")
            click.echo(output.plain(f"  {number}. {rival.short_id}  {text}"), err=True)
        answer = "later"
        if asking:
            choices = click.Choice([*rivals, "all", "later"], case_sensitive=False)
            answer = click.prompt("Keep", type=choices, default="later", err=True)
        if answer == "later":
            click.echo("  To decide: memtool sync --keep REF (repeat it to keep both)", err=True)
            continue
        kept = dispute.rivals if answer == "all" else [rivals[answer]]
        store.settle(*(rival.id for rival in kept))
        decided = True
    return decided


@command(
    "store",
    "store add team git@example.com:team/memories.git",
    cls=click.Group,
    invoke_without_command=True,
    opens=False,
)
@click.pass_context
def store_command(ctx: click.Context) -> None:
    """Add, list or remove team stores."""
    if ctx.invoked_subcommand is None:
        ctx.invoke(list_stores)


@command(
    "add", "store add team git@example.com:team/memories.git", "store add", group=store_command
)
@click.argument("name", required=False)
@click.argument("url", required=False)
@click.option(
    "--write-file/--no-write-file",
    default=None,
    help="Name the store in this repository's .memtool.yaml. Default: ask.",
)
@yes_option
def add_store(
    store: Store, name: str | None, url: str | None, write_file: bool | None, yes: bool
) -> None:
    """Read a team's repository beside your own memories.

    With no URL, it joins the store that this repository names in .memtool.yaml.
    """
    if name and url is None and re.search(r"[/\\:]", name):  # only the URL was given
        name, url = None, name
    added = store.store_add(name, url)
    name = added["name"]
    memories = count(added["live"], "memory", "memories")
    lines = [f"Added {name}, with {memories}"]
    if added["joined"]:
        lines = [f"Joined {name} ({added['url']}), with {memories}"]
        lines.append("It serves only the repositories that name it")
    output.show(added, *lines)
    if url and write_file:
        _write_team_file(store, name)
    elif url and write_file is None:
        _offer_team_file(store, name, yes=yes)
    if url:
        output.text(f"Next, in a project: `memtool share --store {name}` offers it your memories")


def _offer_team_file(store: Store, name: str, *, yes: bool) -> None:
    url = joining.url_to_name(store, name)
    if url is None:
        return
    if yes or output.confirm(f"Write {team_file.NAME} here, so that teammates are offered {url}?"):
        _write_team_file(store, name)
    elif not platforms.is_terminal(sys.stdin):
        output.hint(f"to offer it to teammates in {team_file.NAME}, add --write-file")


def _write_team_file(store: Store, name: str) -> None:
    file = joining.name_in_repository(store, name)
    output.text(f"Wrote {file}. Commit it, and teammates join with `memtool store add`")


@command("list", "store list", group=store_command)
def list_stores(store: Store) -> None:
    """List the stores and their remotes."""
    stores = store.store_list()
    lines = []
    for row in stores:
        line = f"{row['name']:<16} {row['live']:>5} live  {row['url'] or 'no remote'}"
        if row["joined"]:
            line += "  (only where a repository names it)"
        if row["projects"]:
            line += f"  (`share` offers it {', '.join(row['projects'])})"
        lines.append(line)
    output.show(stores, *lines)


@command("remove", "store remove team", group=store_command)
@click.argument("name")
@yes_option
def remove_store(store: Store, name: str, yes: bool) -> None:
    """Delete this machine's copy of a team store. Its remote stays."""
    try:
        store.store_remove(name, force=yes)
    except Unsynced as error:
        if not output.confirm(f"{error.cause}. Delete it anyway?"):
            raise
        store.store_remove(name, force=True)
    output.show({"removed": name}, f"Removed {name}")


@command("trust", "trust")
@_store_option
@yes_option
def trust_command(store: Store, name: str | None, yes: bool) -> None:
    """Review hooks, site configuration and scripts that came from elsewhere."""

    def approve(change: CodeChange) -> bool:
        if not output.wants_json():
            click.echo(output.plain(f"In the store {change['store']}:"))
            for line in change["diff"].split("\n"):
                click.echo(output.style(line, fg={"+": "green", "-": "red"}.get(line[:1])))
        return yes or output.confirm(f"Let {change['path']} run on this machine?")

    changes = store.trust(approve, store=name)
    output.show(changes)
    waiting = [change["path"] for change in changes if not change["trusted"]]
    if waiting:
        option = f" --store {name}" if name else ""
        fix = f"if you accept the change, run `memtool trust --yes{option}`"
        raise MemtoolError(f"not trusted: {', '.join(waiting)}", fix)
    output.text("Trusted" if changes else "Nothing is waiting to be trusted")
