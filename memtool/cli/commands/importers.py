"""The `import` command."""

from collections import defaultdict

import click

from memtool.api import Store
from memtool.cli import output
from memtool.cli.options import command, expanded_paths
from memtool.format.memory import PERSONAL, Memory
from memtool.importers import live
from memtool.importers.kinds import CHOICES
from memtool.importers.report import Remark, Report, combined, some_of
from memtool.store import detached
from memtool.text import count

_MAX_MEMORIES_LISTED = 20  # after a real run; a dry run lists them all
_BACKGROUND_SECONDS = 300


@command("import", "import . --dry-run", "import docs/adr")
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@click.option("--dry-run", is_flag=True, help="Show what would be imported, and change nothing.")
@click.option("--global", "is_global", is_flag=True, help="For every project.")
@click.option("--store", "name", default=PERSONAL, metavar="NAME", help="Write to this team store.")
@click.option("--as", "kind", type=click.Choice(CHOICES), help="Take every Markdown file for this.")
@click.option("--background", is_flag=True, hidden=True)
def import_command(
    store: Store,
    paths: tuple[str, ...],
    dry_run: bool,
    is_global: bool,
    name: str,
    kind: str | None,
    background: bool,
) -> None:
    """Bring in rules, decision records, notes or an export.

    PATH is a file, a folder of notes or decision records, Claude Code's memory folder, or a
    repository's root. It is only read. Each PATH is one commit, and a second run adds nothing.
    """
    if background:
        detached.exit_after(_BACKGROUND_SECONDS, 1)
        live.follow_in_background(store)
        return
    project = "global" if is_global else None
    reports = []
    try:
        for path in expanded_paths(paths):
            reports.append(
                store.import_path(path, dry_run=dry_run, project=project, store=name, kind=kind)
            )
    finally:
        if reports:  # what was imported stays so, even if a later path is refused
            _show(combined(reports))


def _show(report: Report) -> None:
    dry_run = report.dry_run
    lines = _memory_lines("+", report.added, dry_run)
    lines += _memory_lines("~", report.updated, dry_run)
    lines += _skipped_lines(report)
    output.show_styled(report, *lines)
    for reason, places in _places_by_reason(report.warnings).items():
        output.hint(f"{some_of(places)}: {reason}")
    output.text(_summary(report))


def _memory_lines(mark: str, memories: list[Memory], dry_run: bool) -> list[str]:
    listed = memories if dry_run else memories[:_MAX_MEMORIES_LISTED]
    lines = []
    for memory in listed:
        line = output.line(memory)
        if dry_run:
            # Leave out the id, as that of a memory which is not stored would name nothing.
            line = line.partition("  ")[2]
        lines.append(f"{mark} {line}")
    if len(memories) > len(listed):
        lines.append(f"{mark} and {len(memories) - len(listed):,} more")
    return lines


def _skipped_lines(report: Report) -> list[str]:
    """Return a line for the files that are not for import, and one for each other reason."""
    passed_over = [remark.path for remark in report.skipped if remark in report.passed_over]
    others = [remark for remark in report.skipped if remark not in report.passed_over]
    lines = []
    if passed_over:
        lines.append(f"Not for import: {some_of(passed_over)} (--json lists all, with reasons)")
    for reason, places in _places_by_reason(others).items():
        lines.append(f"Skipped {some_of(places)}: {reason}")
    return [output.plain(line) for line in lines]


def _places_by_reason(remarks: list[Remark]) -> dict[str, list[str]]:
    places = defaultdict(list)
    for remark in remarks:
        places[remark.reason].append(remark.place)
    return places


def _summary(report: Report) -> str:
    """Return the last line, such as `Imported 3 memories into shop; 0 updated; …`."""
    verb = "Would import" if report.dry_run else "Imported"
    summary = f"{verb} {count(len(report.added), 'memory', 'memories')}"
    places = sorted({memory.place for memory in report.added})
    if places:
        summary += f" into {', '.join(places)}"
    candidates = [memory for memory in report.added if memory.status == "candidate"]
    if candidates:
        summary += f" ({len(candidates):,} for `memtool review`)"
    pinned = [memory for memory in report.added if memory.pinned]
    if pinned:
        summary += f"; {len(pinned):,} pinned"
    summary += f"; {len(report.updated):,} updated"
    summary += f"; {report.unchanged:,} unchanged"
    summary += f"; {len(report.skipped):,} skipped"
    return summary
