"""setup."""

import sys
from itertools import groupby
from typing import Any

import click

from memtool.api import Store
from memtool.capture.backends import ASSISTANTS
from memtool.cli import output
from memtool.cli.commands import first_day
from memtool.cli.options import command, store_options, yes_option
from memtool.clients.commands import HOOKS
from memtool.clients.known import CLIENTS

_SIGNS = {"add": ("+", "green"), "update": ("~", "yellow"), "remove": ("-", "red")}


@command("setup", "setup claude", opens=False)
@click.argument("client", type=click.Choice(list(CLIENTS), case_sensitive=False), required=False)
@click.option(
    "--scope",
    type=click.Choice(["user", "project"], case_sensitive=False),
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
    type=click.Choice(["none", *ASSISTANTS], case_sensitive=False),
    help="The model that writes memories. It spends your tokens.",
)
@yes_option
def setup_command(
    client: str | None,
    scope: str,
    here: bool,
    hooks: str | None,
    capture_model: str | None,
    yes: bool,
    **flags: bool,
) -> None:
    """Give an assistant a memory: hooks and the MCP server.

    With no name, it sets up every assistant that is installed. It makes the store if there is
    none, keeps every other setting, and is safe to repeat. It ends by offering
    a model to write memories, and what this repository has to learn from.
    """
    as_json, store = output.wants_json(), Store(**store_options())
    report = store.setup(client, scope="project" if here else scope, hooks=hooks, **flags)
    if not as_json:
        _show(report, flags["dry_run"])
    if not any(flags.values()):
        ask = sys.stdin.isatty() and not yes
        if capture_model:
            store.config("capture.model", capture_model)
        elif not as_json:
            first_day.offer_model(store, report["clients"][0], ask=ask)
        if not as_json:
            first_day.offer_sources(store, ask=ask)
    output.show(report)


def _show(report: dict[str, Any], dry_run: bool) -> None:
    commands = dict.fromkeys(change["command"] for change in report["changes"])
    for file, changes in groupby(report["changes"], lambda change: change["file"]):
        click.echo(output.style(file, bold=True))
        for change in changes:
            sign, colour = _SIGNS[change["action"]]
            runs = f": {change['command']}" if commands.pop(change["command"], 1) is None else ""
            click.echo(f"  {output.style(sign, fg=colour)} {change['what']}{output.plain(runs)}")
    if not report["changes"]:
        click.echo("Already set up." if report["steps"] else "memtool is not set up there.")
    if dry_run:
        click.echo("Dry run: nothing was changed.")
    if report["steps"]:
        click.echo(output.plain("\n  ".join(["\nLeft for you to do:", *report["steps"]])))
