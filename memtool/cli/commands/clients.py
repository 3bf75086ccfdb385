"""The command line for `setup`."""

import sys
from itertools import groupby

import click

from memtool.api import Store
from memtool.cli import output
from memtool.cli.commands import first_day
from memtool.cli.options import command, store_options, yes_option
from memtool.clients import known
from memtool.clients.client import SCOPES
from memtool.clients.commands import HOOKS, SetupReport

_SIGNS = {"add": ("+", "green"), "update": ("~", "yellow"), "remove": ("-", "red")}


@command("setup", "setup claude", opens=False)
@click.argument("client", type=click.Choice(known.CLIENTS, case_sensitive=False), required=False)
@click.option(
    "--scope",
    type=click.Choice(SCOPES, case_sensitive=False),
    default="user",
    help="For all of your projects (the default), or for this one.",
)
@click.option("--project", "here", is_flag=True, help="Short for --scope project.")
@click.option(
    "--hooks",
    type=click.Choice(HOOKS, case_sensitive=False),
    help="What answers prompts and tool events in Claude Code and Codex. The server is faster.",
)
@click.option("--remove", is_flag=True, help="Take memtool out again. Memories stay.")
@click.option("--dry-run", is_flag=True, help="Only show what would change.")
@click.option(
    "--capture-model",
    type=click.Choice(["none", *known.models()], case_sensitive=False),
    help="The model that writes memories. It spends your tokens.",
)
@yes_option
def setup_command(
    client: str | None,
    scope: str,
    here: bool,
    hooks: str | None,
    remove: bool,
    dry_run: bool,
    capture_model: str | None,
    yes: bool,
) -> None:
    """Give an assistant a memory: hooks and the MCP server.

    With no name, it sets up every assistant that is installed. It makes the store if there is
    none, keeps every other setting, and is safe to repeat. It ends by offering
    a model to write memories, and what this repository has to learn from.
    """
    if here:
        scope = "project"
    store = Store(**store_options())
    report = store.setup(client, scope=scope, hooks=hooks, remove=remove, dry_run=dry_run)
    has_installed = not remove and not dry_run
    if has_installed and capture_model:
        store.config("capture.model", capture_model)

    if not output.wants_json():
        _show(report, dry_run)
        if has_installed:
            ask = sys.stdin.isatty() and not yes
            if not capture_model:
                first_day.offer_model(store, report["clients"][0], ask=ask)
            first_day.offer_sources(store, ask=ask)
    output.show(report)


def _show(report: SetupReport, dry_run: bool) -> None:
    shown_commands = set()  # most hooks run the same long command
    for file, changes in groupby(report["changes"], lambda change: change["file"]):
        click.echo(output.style(file, bold=True))
        for change in changes:
            text = change["what"]
            if change["command"] not in shown_commands:
                shown_commands.add(change["command"])
                text += f": {change['command']}"
            sign, colour = _SIGNS[change["action"]]
            click.echo(f"  {output.style(sign, fg=colour)} {output.plain(text)}")

    if not report["changes"]:
        # Only a removal leaves no steps.
        click.echo("Already set up." if report["steps"] else "memtool is not set up there.")
    if dry_run:
        click.echo("Dry run: nothing was changed.")
    if report["steps"]:
        click.echo(output.plain("\n  ".join(["\nLeft for you to do:", *report["steps"]])))
