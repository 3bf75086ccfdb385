"""import."""

from collections import defaultdict

import click

from memtool.api import Store
from memtool.cli import output
from memtool.cli.options import json_option, pass_store
from memtool.importers.report import Report
from memtool.importers.survey import KINDS
from memtool.store.memory import PERSONAL

_LISTED = 20  # memories named after a real run; a dry run names them all


@click.command("import")
@click.argument("path")
@click.option("--dry-run", is_flag=True, help="Show what would be imported, and change nothing.")
@click.option("--global", "is_global", is_flag=True, help="For every project.")
@click.option("--store", "name", default=PERSONAL, metavar="NAME", help="Write to this team store.")
@click.option("--as", "kind", type=click.Choice(KINDS), help="Take every Markdown file for this.")
@json_option
@pass_store
def import_command(
    store: Store,
    path: str,
    dry_run: bool,
    is_global: bool,
    name: str,
    kind: str | None,
    as_json: bool,
) -> None:
    """Bring in rules, decision records, notes or an export.

    PATH is a file, a folder of notes or decision records, Claude Code's memory folder, or a
    repository's root. It is only read. The import is one commit, and a second run adds nothing.

    \b
    Example:
      memtool import . --dry-run
      memtool import docs/adr
    """
    project = "global" if is_global else None
    report = store.import_path(path, dry_run=dry_run, project=project, store=name, kind=kind)
    if as_json:
        return output.emit(report)
    _list_changes(report)
    _list_skipped(report)
    for warning in report.warnings:
        output.say(f"{warning.place}: {warning.reason}")
    return click.echo(output.plain(_summary(report)))


def _list_changes(report: Report) -> None:
    for mark, memories in (("+", report.added), ("~", report.updated)):
        shown = memories if report.dry_run else memories[:_LISTED]
        for memory in shown:
            # The id of a memory that is not yet stored would name nothing.
            line = output.line(memory)
            click.echo(f"{mark} {line.partition('  ')[2] if report.dry_run else line}")
        if len(memories) > len(shown):
            click.echo(f"{mark} and {len(memories) - len(shown):,} more")


def _list_skipped(report: Report) -> None:
    places = defaultdict(list)
    for remark in report.skipped:
        places[remark.reason].append(remark.place)
    for reason, skipped in places.items():
        click.echo(output.plain("\n  ".join([f"Skipped: {reason}", *skipped])))


def _summary(report: Report) -> str:
    scopes = sorted({output.place(memory) for memory in report.added})
    waiting = sum(memory.status == "candidate" for memory in report.added)
    count = f"{len(report.added):,} {'memory' if len(report.added) == 1 else 'memories'}"
    parts = [
        f"{'Would import' if report.dry_run else 'Imported'} {count}"
        + (f" into {', '.join(scopes)}" if scopes else "")
        + (f" ({waiting:,} for `memtool review`)" if waiting else ""),
        f"{len(report.updated):,} updated",
        f"{report.unchanged:,} unchanged",
        f"{len(report.skipped):,} skipped",
    ]
    return "; ".join(parts)
