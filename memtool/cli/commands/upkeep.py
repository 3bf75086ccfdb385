"""The command line for checking, tidying, exporting and backing up a store."""

import json
import os
import shlex
import sys
from collections.abc import Iterable
from pathlib import Path

import click

from memtool.api import Store
from memtool.assistants import hook
from memtool.assistants.events import HookEvent
from memtool.cli import output
from memtool.cli.options import command, store_options
from memtool.errors import MemtoolError
from memtool.index.updates import CATCH_UP_SECONDS
from memtool.store import detached
from memtool.upkeep import checks

_COLOURS = {"ok": "green", "fixed": "green", "warning": "yellow", "problem": "red"}
_SPEND = "{model}: {calls_today} calls, {tokens_today:,} of {daily_tokens:,} tokens today"
_STATUS_INPUT_SECONDS = 0.2
_file = click.Path(path_type=Path)


@command("status", "status", "status --line")
@click.option("--line", is_flag=True, help="One line for a status bar.")
def status_command(store: Store, line: bool) -> None:
    """Show the store, the project and what needs attention.

    With --line, Claude Code's status JSON on stdin names the conversation and its folder.
    """
    if line:
        event = HookEvent() if sys.stdin.isatty() else hook.waiting_event(_STATUS_INPUT_SECONDS)
        here = store.using(session=event.session, cwd=Path(event.cwd).absolute(), patient=False)
        return output.show({"line": (text := here.status_line())}, text)
    status = store.status()
    rows = [
        ("Store", status["store"]),
        ("Project", status["project"] or "none (global only)"),
        ("Off", status["off"] and "in this repository; `memtool project on` turns it on"),
        *(("", doubt) for doubt in status["project_doubts"]),
        ("User", status["user"]),
        ("Memories", "{live} live here; {total} in all, {archived} archived".format(**status)),
        ("Model", output.model_state(status)),
        ("Hook", status["hook"]),
        ("Inbox", status["inbox"] and f"{status['inbox']} waiting; run `memtool review`"),
        ("Capture", status["capture"]["model"] != "none" and _SPEND.format(**status["capture"])),
        ("Disputes", status["disputes"] and f"{status['disputes']}; `memtool doctor` lists them"),
        *(("Sync", f"{p.cause}; {p.fix}") for p in checks.remotes(status["sync"]["stores"])),
        *(
            ("Not added", f"`memtool store add {team['name']} {shlex.quote(team['url'])}`")
            for team in status["unmounted"]
        ),
        *(("Skipped", str(MemtoolError(**problem))) for problem in status["invalid"]),
        *(("Uncommitted", path) for path in status["uncommitted"]),
        (" ", status["uncommitted"] and "these count only after `memtool commit`"),
    ]
    return output.show(status, *_table(rows))


@command("doctor", "doctor --fix", opens=False)
@click.option("--fix", is_flag=True, help="Repair what is safe to repair.")
def doctor_command(fix: bool) -> None:
    """Check the store, its hook, the index, the model and the assistants.

    It exits 1 if there is a problem. Warnings do not count.
    """
    findings = Store(**store_options()).doctor(fix=fix)  # `open` would stop at bad settings
    lines = []
    for check, status, detail, remedy, fixable in findings:
        label = output.style(f"{status:<8}", fg=_COLOURS[status])
        lines.append(f"{label} {check:<12}{output.plain(detail)}".rstrip())
        if remedy:
            remedy = "run `memtool doctor --fix`" if fixable and not fix else remedy
            lines.append(output.plain(f"{'':<21}Fix: {remedy}"))
    output.show_styled(findings, *lines)
    if any(finding.status == "problem" for finding in findings):
        sys.exit(1)


@command("validate", "validate", opens=False)
@click.argument("paths", nargs=-1)
@click.option("--staged", is_flag=True, help="Check what is staged, as the git hook does.")
def validate_command(paths: tuple[str, ...], staged: bool) -> None:
    """Check the store's files, or just PATHS."""
    options = store_options()
    store = Store(**options) if staged else Store.open(**options)  # the settings may be at fault
    problems = store.validate(paths, staged=staged)
    output.show(problems, *["All valid"] * (not problems and not staged))
    for problem in problems:
        click.echo(output.plain(str(problem)), err=True)
    if problems:
        sys.exit(1)


@command("reindex", "reindex")
@click.option("--background", is_flag=True, hidden=True)
def reindex_command(store: Store, background: bool) -> None:
    """Rebuild the index from HEAD. It follows commits by itself."""
    if background:
        detached.exit_after(CATCH_UP_SECONDS, 1)
        store.catch_up()
    else:
        indexed = store.reindex()
        output.show({"memories": indexed}, f"Indexed {indexed} memories")


@command("prune", "prune --apply")
@click.option("--apply", "--yes", "-y", "apply", is_flag=True, help="Archive them without asking.")
def prune_command(store: Store, apply: bool) -> None:
    """Propose expired, duplicate and unused memories for the archive.

    Nothing is deleted: `restore` brings any of them back.
    """
    proposals = store.prune(apply=apply, all_projects=_every_project())
    output.show_styled(proposals, *(f"{output.line(m)}\n    {why}" for m, _, why in proposals))
    if proposals and not apply and output.confirm("Archive these?"):
        apply, proposals = True, store.prune(apply=True, only=[p.memory.id for p in proposals])
    archived = f"archived {len(proposals)}; `memtool restore REF` brings one back"
    narrowed = "" if _every_project() else f" --project {shlex.quote(str(store.named_project))}"
    again = f"memtool prune --apply{narrowed}"
    done = archived if apply else f"nothing was changed; `{again}` archives these"
    output.hint(done if proposals else "nothing to prune")


@command("stats", "stats")
def stats_command(store: Store) -> None:
    """Show what is stored, used and injected."""
    stats = store.stats(all_projects=_every_project())

    def largest(name: str) -> str:
        counts = [f"{key} {count}" for key, count in stats[f"by_{name}"].items()]
        return ", ".join(counts[:8] + ["…"] * (len(counts) > 8))

    def ranked(label: str, name: str, figure: str) -> Iterable[tuple[str, str]]:
        for rank, memory in enumerate(stats[name]):
            yield (
                "" if rank else label,
                f"{memory['id']:.8} {memory[figure]:>4}×  {memory['title']}",
            )

    used = "{uses}× since {recorded_since:.10}, and injected {injections}×"
    spent = "{total:,} in {conversations} conversations: {full:,} in full, {index:,} as the index"
    rows = [
        ("Memories", "{live} live, {pinned} of them pinned; {total} in all".format(**stats)),
        *((name.title(), largest(name)) for name in ("status", "project", "type", "importance")),
        ("Tags", largest("tag")),
        ("Inbox", stats["inbox"] and f"{stats['inbox']} waiting"),
        (
            "Used",
            used.format(**stats) if stats["recorded_since"] else "no use recorded on this machine",
        ),
        ("Tokens", stats["tokens"]["total"] and spent.format(**stats["tokens"])),
        ("Never used", stats["recorded_since"] and stats["never_used"]),
        *ranked("Most used", "most_used", "uses"),
        *ranked("Useful", "most_useful", "verdicts"),
        *ranked("Noisy", "noisiest", "verdicts"),
        *ranked("Not needed", "never_needed", "injections"),
    ]
    output.show(stats, *_table(rows))


@command("export", "export memories.jsonl")
@click.argument("file", type=_file, required=False)
@click.option("--out", "--output", "-o", type=_file, help="The same as FILE.")
@click.option(
    "--format",
    type=click.Choice(["jsonl", "markdown", "md"], case_sensitive=False),
    help="Default: markdown for a FILE named .md, else jsonl.",
)
@click.option("--all", is_flag=True, help="Put retired memories in the digest too.")
def export_command(
    store: Store, file: Path | None, out: Path | None, format: str | None, all: bool
) -> None:
    """Write the memories as JSON Lines, or as one Markdown digest.

    They go to FILE, or else to stdout. `import` reads the JSON Lines back.
    """
    file = None if str(file or out) == "-" else file or out
    markdown = (format or (file.suffix[1:].lower() if file else "")) in ("markdown", "md")
    text = store.export("markdown" if markdown else "jsonl", all=all, all_projects=_every_project())
    if file:
        with open(file, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as stream:
            stream.write(text.encode())
        _report("Exported to", file.resolve())
    elif output.wants_json():
        output.show({"markdown": text} if markdown else [*map(json.loads, text.splitlines())])
    else:
        click.echo(output.plain(text) if markdown else text, nl=False)


@command(
    "backup",
    "backup ~/memories.zip",
    "MEMTOOL_HOME=~/restored memtool backup --restore ~/memories.zip",
    opens=False,
)
@click.argument("file", type=click.Path(), required=False)
@click.option("--out", "--output", "-o", type=click.Path(), help="The same as FILE.")
@click.option("--restore", is_flag=True, help="Make the store from FILE. It never overwrites.")
def backup_command(file: str | None, out: str | None, restore: bool) -> None:
    """Save history, inbox and usage in one private file, or restore it.

    FILE may be a folder, and is by default the working one.
    """
    if not restore:
        _report("Backed up to", Store.open(**store_options()).backup(file or out))
    elif file:
        _report("Restored the store at", Store.restore_backup(file, **store_options()).root)
    else:
        raise click.UsageError("give the FILE to restore")


def _report(done: str, path: Path) -> None:
    output.show({"path": str(path)}, f"{done} {path}")


def _table(rows: Iterable[tuple[str, object]]) -> list[str]:
    return [f"{label:<12}{value}" for label, value in rows if value]


def _every_project() -> bool:
    """Upkeep covers the whole store, unless --project was given."""
    ctx = click.get_current_context()
    return not (ctx.params.get("project") or (ctx.obj or {}).get("project"))
