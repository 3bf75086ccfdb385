"""import."""

from collections import defaultdict
from collections.abc import Iterator

import click

from memtool.api import Store
from memtool.cli import output
from memtool.cli.options import command
from memtool.format.memory import PERSONAL
from memtool.importers.report import Remark, Report
from memtool.importers.survey import KINDS
from memtool.text import count

_LISTED = 20  # memories named after a real run; a dry run names them all
_WARNED = 5  # files named for one warning


@command("import", "import . --dry-run", "import docs/adr")
@click.argument("path")
@click.option("--dry-run", is_flag=True, help="Show what would be imported, and change nothing.")
@click.option("--global", "is_global", is_flag=True, help="For every project.")
@click.option("--store", "name", default=PERSONAL, metavar="NAME", help="Write to this team store.")
@click.option("--as", "kind", type=click.Choice(KINDS), help="Take every Markdown file for this.")
def import_command(
    store: Store,
    path: str,
    dry_run: bool,
    is_global: bool,
    name: str,
    kind: str | None,
) -> None:
    """Bring in rules, decision records, notes or an export.

    PATH is a file, a folder of notes or decision records, Claude Code's memory folder, or a
    repository's root. It is only read. The import is one commit, and a second run adds nothing.
    """
    project = "global" if is_global else None
    report = store.import_path(path, dry_run=dry_run, project=project, store=name, kind=kind)
    output.show_styled(report, *_changes(report), *map(output.plain, _skipped(report)))
    for reason, places in _by_reason(report.warnings).items():
        more = f" and {len(places) - _WARNED:,} more" if len(places) > _WARNED else ""
        output.hint(f"{', '.join(places[:_WARNED])}{more}: {reason}")
    output.text(_summary(report))


def _changes(report: Report) -> Iterator[str]:
    for mark, memories in (("+", report.added), ("~", report.updated)):
        shown = memories if report.dry_run else memories[:_LISTED]
        for line in map(output.line, shown):
            # The id of a memory that is not yet stored would name nothing.
            yield f"{mark} {line.partition('  ')[2] if report.dry_run else line}"
        if len(memories) > len(shown):
            yield f"{mark} and {len(memories) - len(shown):,} more"


def _by_reason(remarks: list[Remark]) -> dict[str, list[str]]:
    places = defaultdict(list)
    for remark in remarks:
        places[remark.reason].append(remark.place)
    return places


def _skipped(report: Report) -> list[str]:
    skipped = _by_reason(report.skipped)
    return ["\n  ".join([f"Skipped: {reason}", *places]) for reason, places in skipped.items()]


def _summary(report: Report) -> str:
    scopes = sorted({memory.place for memory in report.added})
    waiting = sum(memory.status == "candidate" for memory in report.added)
    pinned = sum(memory.pinned for memory in report.added)
    added = count(len(report.added), "memory", "memories")
    parts = [
        f"{'Would import' if report.dry_run else 'Imported'} {added}"
        + (f" into {', '.join(scopes)}" if scopes else "")
        + (f" ({waiting:,} for `memtool review`)" if waiting else ""),
        *([f"{pinned:,} pinned"] if pinned else []),
        f"{len(report.updated):,} updated",
        f"{report.unchanged:,} unchanged",
        f"{len(report.skipped):,} skipped",
    ]
    return "; ".join(parts)
