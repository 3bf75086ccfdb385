"""The command line for checking, tidying, exporting and backing up a store."""

import json
import os
import shlex
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import click

from memtool import platforms
from memtool.api import Store
from memtool.assistants import hook
from memtool.assistants.events import HookEvent
from memtool.cli import output
from memtool.cli.options import command, expanded_paths, store_options
from memtool.clients import rule_files
from memtool.errors import MemtoolError
from memtool.index.updates import CATCH_UP_SECONDS
from memtool.store import detached
from memtool.sync import proposal
from memtool.upkeep import checks, team_rules
from memtool.upkeep.stats import Stats
from memtool.upkeep.status import Status

_COLOURS = {"ok": "green", "fixed": "green", "warning": "yellow", "problem": "red"}
_SPEND = "{model}: {calls_today} calls, {tokens_today:,} of {daily_tokens:,} tokens today"
_TOKENS = "{total:,} in {conversations} conversations: {full:,} in full, {index:,} as the index"
_STATUS_INPUT_SECONDS = 0.2
_MAX_COUNTS = 8  # on one line of `stats`
_file = click.Path(path_type=Path)

# A label and a value. A row with no value is not shown.
Row = tuple[str, str | None]


@command("status", "status", "status --line")
@click.option("--line", is_flag=True, help="One line for a status bar.")
def status_command(store: Store, line: bool) -> None:
    """Show the store, the project and what needs attention.

    With --line, Claude Code's status JSON on stdin names the conversation and its folder.
    """
    if line:
        text = _status_line(store)
        output.show({"line": text}, text)
    else:
        status = store.status()
        output.show(status, *_table(_summary_rows(status)), *_table(_attention_rows(status)))


def _status_line(store: Store) -> str:
    event = (
        HookEvent()
        if platforms.is_terminal(sys.stdin)
        else hook.waiting_event(_STATUS_INPUT_SECONDS)
    )
    here = store.using(session=event.session, cwd=Path(event.cwd).absolute(), blocking=False)
    return here.status_line()


def _summary_rows(status: Status) -> list[Row]:
    """Return the rows of `status` that describe the store."""
    rows: list[Row] = [
        ("Store", status["store"]),
        ("Project", status["project"] or "none (global only)"),
    ]
    if status["off"]:
        rows.append(("Off", "in this repository; `memtool project on` turns it on"))
    for doubt in status["project_doubts"]:
        rows.append(("", doubt))
    rows += [
        ("User", status["user"]),
        ("Memories", "{live} live here; {total} in all, {archived} archived".format(**status)),
        ("Model", output.model_state(status)),
        ("Hook", status["hook"]),
    ]
    if status["inbox"]:
        rows.append(("Inbox", f"{status['inbox']} waiting; run `memtool review`"))
    if status["capture"]["model"] != "none":
        rows.append(("Capture", _SPEND.format(**status["capture"])))
    return rows


def _attention_rows(status: Status) -> list[Row]:
    """Return the rows of `status` that need the user's attention."""
    rows: list[Row] = []
    if status["disputes"]:
        rows.append(("Disputes", f"{status['disputes']}; `memtool doctor` lists them"))
    if status["stale"]:
        rows.append(("Stale", f"{status['stale']} no longer fit the code; run `memtool stale`"))
    for remote in status["sync"]["stores"]:
        if remote["proposal"]:
            rows.append(
                ("Proposed", f"{remote['store']}: {proposal.described(remote['proposal'])}")
            )
    for problem in checks.remotes(status["sync"]["stores"]):
        rows.append(("Sync", f"{problem.cause}; {problem.fix}"))
    for team in status["unmounted"]:
        rows.append(("Not added", f"`memtool store add {team['name']} {shlex.quote(team['url'])}`"))
    for invalid in status["invalid"]:
        rows.append(("Skipped", str(MemtoolError(**invalid))))
    for path in status["uncommitted"]:
        rows.append(("Uncommitted", path))
    if status["uncommitted"]:
        rows.append(("", "these count only after `memtool commit`"))
    for report in status["reports"]:
        day = report["time"][:10]
        rows.append(("Background", f"{day} {report['source']}: {report['message']}"))
    return rows


@command("doctor", "doctor --fix", opens=False)
@click.option("--fix", is_flag=True, help="Repair what is safe to repair.")
def doctor_command(fix: bool) -> None:
    """Check the store, its hook, the index, the model and the assistants.

    It exits 1 if there is a problem. Warnings do not count.
    """
    findings = Store(**store_options()).doctor(fix=fix)  # `open` would stop at bad settings
    lines = []
    for finding in findings:
        label = output.style(f"{finding.status:<8}", fg=_COLOURS[finding.status])
        lines.append(f"{label} {finding.check:<12}{output.plain(finding.detail)}".rstrip())
        remedy = finding.fix
        if finding.fixable and not fix:
            remedy = "run `memtool doctor --fix`"
        if remedy:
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
    problems = store.validate(expanded_paths(paths), staged=staged)
    if problems or staged:  # a git hook that passes says nothing
        output.show(problems)
    else:
        output.show(problems, "All valid")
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
    lines = [f"{output.line(proposal.memory)}\n    {proposal.why}" for proposal in proposals]
    output.show_styled(proposals, *lines)
    if proposals and not apply and output.confirm("Archive these?"):
        apply = True
        proposals = store.prune(apply=True, only=[proposal.memory.id for proposal in proposals])

    if not proposals:
        output.hint("nothing to prune")
    elif apply:
        output.hint(f"archived {len(proposals)}; `memtool restore REF` brings one back")
    else:
        again = "memtool prune --apply"
        if not _every_project():
            again += f" --project {shlex.quote(str(store.named_project))}"
        output.hint(f"nothing was changed; `{again}` archives these")


@command("stats", "stats")
def stats_command(store: Store) -> None:
    """Show what is stored, used and injected."""
    stats = store.stats(all_projects=_every_project())
    output.show(stats, *_table(_stats_rows(stats)))


def _stats_rows(stats: Stats) -> list[Row]:
    rows: list[Row] = [
        ("Memories", "{live} live, {pinned} of them pinned; {total} in all".format(**stats)),
        ("Status", _largest(stats["by_status"])),
        ("Project", _largest(stats["by_project"])),
        ("Type", _largest(stats["by_type"])),
        ("Importance", _largest(stats["by_importance"])),
        ("Tags", _largest(stats["by_tag"])),
    ]
    if stats["inbox"]:
        rows.append(("Inbox", f"{stats['inbox']} waiting"))
    if stats["recorded_since"]:
        used = "{uses}× since {recorded_since:.10}, and injected {injections}×"
        rows.append(("Used", used.format(**stats)))
    else:
        rows.append(("Used", "no use recorded on this machine"))
    if stats["tokens"]["total"]:
        rows.append(("Tokens", _TOKENS.format(**stats["tokens"])))
    if stats["recorded_since"] and stats["never_used"]:
        rows.append(("Never used", str(stats["never_used"])))
    rows += _ranking("Broken", stats["broken"], "times")
    rows += _ranking("Said again", stats["restated"], "times")
    rows += _ranking("Most used", stats["most_used"], "uses")
    rows += _ranking("Useful", stats["most_useful"], "verdicts")
    rows += _ranking("Noisy", stats["noisiest"], "verdicts")
    rows += _ranking("Not needed", stats["never_needed"], "injections")
    return rows


def _largest(counts: Mapping[str, int]) -> str:
    """Return the first few counts on one line."""
    parts = [f"{name} {number}" for name, number in counts.items()]
    if len(parts) > _MAX_COUNTS:
        parts[_MAX_COUNTS:] = ["…"]
    return ", ".join(parts)


def _ranking(label: str, memories: Sequence[Mapping[str, object]], figure: str) -> list[Row]:
    """Return a row for each memory, with the value that it has under the key `figure`."""
    rows: list[Row] = []
    for memory in memories:
        rows.append((label, f"{memory['id']:.8} {memory[figure]:>4}×  {memory['title']}"))
        label = ""  # only the first row has it
    return rows


@command("export", "export memories.jsonl", "export --format rules --store team AGENTS.md")
@click.argument("file", type=_file, required=False)
@click.option("--out", "--output", "-o", type=_file, help="The same as FILE.")
@click.option(
    "--format",
    type=click.Choice(["jsonl", "markdown", "md", "rules"], case_sensitive=False),
    help="Default: markdown for a FILE named .md, else jsonl.",
)
@click.option("--all", is_flag=True, help="Put retired memories in the digest too.")
@click.option("--store", "store_name", metavar="NAME", help="Export only this store.")
def export_command(
    store: Store,
    file: Path | None,
    out: Path | None,
    format: str | None,
    all: bool,
    store_name: str | None,
) -> None:
    """Write the memories as JSON Lines, as a Markdown digest, or as a team's rules.

    They go to FILE, or else to stdout. `import` reads the JSON Lines back. The rules are a marked
    block, and the rest of FILE stays as it is.
    """
    file = file or out
    if str(file) == "-":
        file = None
    if file:
        file = Path(os.path.expanduser(file))  # cmd.exe and PowerShell 5 leave `~` as it is
    if format == "rules":
        _export_rules(store, store_name, file)
        return
    if file and rule_files.is_rule_file(file.name):
        cause = f"this would replace all of {file.name}, and could put personal memories in it"
        raise MemtoolError(cause, "add `--format rules`, or name another file")
    if file and not format:
        format = file.suffix.removeprefix(".").lower()
    format = "markdown" if format in ("markdown", "md") else "jsonl"
    text = store.export(format, all=all, all_projects=_every_project(), store=store_name)

    if file:
        with open(file, "wb", opener=_open_private) as stream:
            stream.write(text.encode())
        _report("Exported to", file.resolve())
    elif format == "markdown" and output.wants_json():
        output.show({"markdown": text})
    elif format == "markdown":
        click.echo(output.plain(text), nl=False)
    elif output.wants_json():
        output.show([json.loads(line) for line in text.splitlines()])
    else:
        click.echo(text, nl=False)


def _export_rules(store: Store, store_name: str | None, file: Path | None) -> None:
    block = store.export("rules", store=store_name)
    if file is None:
        output.show({"rules": block}, block.removesuffix("\n"))
        return
    changed = team_rules.keep_in(file, block)
    done = "Updated the rules in" if changed else "The rules are up to date in"
    output.show({"path": str(file.resolve()), "changed": changed}, f"{done} {file}")


def _open_private(path: str, flags: int) -> int:
    """Open a file so that, if it is new, only its owner can read it."""
    return os.open(path, flags, 0o600)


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


def _table(rows: Iterable[Row]) -> list[str]:
    return [f"{label:<12}{value}" for label, value in rows if value]


def _every_project() -> bool:
    """Return whether to cover the whole store, as upkeep does unless --project was given."""
    ctx = click.get_current_context()
    before_command = ctx.obj or {}  # as in `memtool --project NAME stats`
    return not ctx.params.get("project") and not before_command.get("project")
