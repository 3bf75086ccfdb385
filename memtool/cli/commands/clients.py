"""The command line for `setup`."""

import sys
from itertools import groupby

import click

from memtool import platforms
from memtool.api import Store
from memtool.cli import output
from memtool.cli.commands import consent, first_day
from memtool.cli.options import command, store_options, yes_option
from memtool.clients import known
from memtool.clients.client import SCOPES
from memtool.clients.commands import HOOKS, SetupReport

_SIGNS = {"add": ("+", "green"), "update": ("~", "yellow"), "remove": ("-", "red")}


@command("setup", "setup claude --learn", opens=False)
@click.argument("client", type=click.Choice(known.CLIENTS, case_sensitive=False), required=False)
@click.option(
    "--learn",
    is_flag=True,
    help="Learn from conversations, and apply what you said or agreed to. It spends your tokens.",
)
@click.option("--allow-tools", is_flag=True, help="Let memtool's tools run without a question.")
@click.option("--status-line", is_flag=True, help="Add the status line, unless you have your own.")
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
    learn: bool,
    allow_tools: bool,
    status_line: bool,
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
    none, keeps every other setting, and is safe to repeat. It asks whether to learn from your
    conversations, and remembers the answer. --yes asks nothing and agrees to nothing.
    """
    if remove and (learn or allow_tools or status_line):
        raise click.UsageError("--remove takes no --learn, --allow-tools or --status-line")
    if here:
        scope = "project"
    store = Store(**store_options())
    report = store.setup(
        client,
        scope=scope,
        hooks=hooks,
        allow_tools=allow_tools,
        status_line=status_line,
        remove=remove,
        dry_run=dry_run,
    )
    if not output.wants_json():
        _show(report, remove=remove, dry_run=dry_run)
    if not remove and not dry_run:
        _finish(
            store,
            report,
            capture_model,
            learn=learn,
            ask=platforms.is_terminal(sys.stdin) and not yes,
        )
    if report["steps"] and not output.wants_json():
        click.echo(output.plain("\n  ".join(["\nLeft for you to do:", *report["steps"]])))
    output.show(report)


def _finish(
    store: Store, report: SetupReport, capture_model: str | None, *, learn: bool, ask: bool
) -> None:
    """Record the consent that the flags give, and ask about or mention the rest."""
    model = capture_model or consent.model_for(store, report["client"], report["clients"])
    if learn:
        consent.set_learning(store, consent.APPLY, model)
    elif capture_model:
        store.config("capture.model", capture_model)
        store.config("capture.auto", True)
    if output.wants_json():
        if learn:
            first_day.start_reading_past(store)
        return

    if learn:
        click.echo(f"\n{consent.outcome(consent.APPLY)}\n{consent.terms(store, model)}")
    elif not capture_model:
        consent.offer_learning(store, model, ask=ask)
    consent.offer_extras(store, report["clients"], report["scope"], ask=ask)
    first_day.offer_team_store(store, ask=ask)  # first, so that what it has is not imported again
    first_day.offer_sources(store, ask=ask)


def _show(report: SetupReport, *, remove: bool, dry_run: bool) -> None:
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
        click.echo("memtool is not set up there." if remove else "Already set up.")
    if dry_run:
        click.echo("Dry run: nothing was changed.")
