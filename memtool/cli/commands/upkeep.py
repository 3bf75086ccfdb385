"""prune, stats and doctor."""

import sys

import click

from memtool.api import Store
from memtool.cli import output
from memtool.cli.options import json_option, pass_store, store_options

_COLOURS = {"ok": "green", "fixed": "green", "warning": "yellow", "problem": "red"}


def every_project() -> bool:
    """Upkeep covers the whole store, unless --project was given."""
    ctx = click.get_current_context()
    return not (ctx.params.get("project") or (ctx.obj or {}).get("project"))


@click.command("prune")
@click.option("--apply", "--yes", "-y", "apply", is_flag=True, help="Archive them without asking.")
@json_option
@pass_store
def prune_command(store: Store, apply: bool, as_json: bool) -> None:
    """Propose expired, duplicate and unused memories for the archive.

    Nothing is deleted: `restore` brings any of them back.

    \b
    Example:
      memtool prune --apply
    """
    proposals = store.prune(apply=apply, all_projects=every_project())
    if as_json:
        return output.emit(proposals)
    if not proposals:
        return output.say("nothing to prune")
    for memory, _, why in proposals:
        click.echo(f"{output.line(memory)}\n    {why}")
    if not apply and sys.stdin.isatty() and click.confirm("Archive these?", err=True):
        apply, proposals = True, store.prune(apply=True, only=[p.memory.id for p in proposals])
    return output.say(
        f"archived {len(proposals)}; `memtool restore REF` brings one back"
        if apply
        else "nothing was changed; `memtool prune --apply` archives these"
    )


@click.command("stats")
@json_option
@pass_store
def stats_command(store: Store, as_json: bool) -> None:
    """Show what is stored, used and injected.

    \b
    Example:
      memtool stats
    """
    stats = store.stats(all_projects=every_project())
    if as_json:
        return output.emit(stats)

    def largest(name: str) -> str:
        counts = [f"{key} {count}" for key, count in stats[f"by_{name}"].items()]
        return ", ".join(counts[:8] + ["…"] * (len(counts) > 8))

    used = "{uses}× since {recorded_since:.10}, of which injected {injections}×"
    rows = [
        ("Memories", "{live} live, {pinned} of them pinned; {total} in all".format(**stats)),
        *((name.title(), largest(name)) for name in ("status", "project", "type", "importance")),
        ("Tags", largest("tag")),
        ("Inbox", stats["inbox"] and f"{stats['inbox']} waiting"),
        ("Used", used.format(**stats) if stats["uses"] else "no use recorded on this machine"),
        ("Never used", stats["uses"] and stats["never_used"]),
        *(
            ("" if rank else "Most used", "{id:.8} {uses:>4}×  {title}".format(**memory))
            for rank, memory in enumerate(stats["most_used"])
        ),
    ]
    return click.echo(output.plain("\n".join(f"{k:<12}{v}" for k, v in rows if v)))


@click.command("doctor")
@click.option("--fix", is_flag=True, help="Repair what is safe to repair.")
@json_option
def doctor_command(fix: bool, as_json: bool) -> None:
    """Check the store, its hook, the index, the model and the assistants.

    It exits 1 if there is a problem. Warnings do not count.

    \b
    Example:
      memtool doctor --fix
    """
    findings = Store(**store_options()).doctor(fix=fix)  # `open` would stop at bad settings
    if as_json:
        output.emit(findings)
    for check, status, detail, remedy, fixable in [] if as_json else findings:
        label = output.style(f"{status:<8}", fg=_COLOURS[status])
        click.echo(f"{label} {check:<12}{output.plain(detail)}".rstrip())
        if remedy:
            remedy = "run `memtool doctor --fix`" if fixable and not fix else remedy
            click.echo(output.plain(f"{'':<21}Fix: {remedy}"))
    if any(finding.status == "problem" for finding in findings):
        sys.exit(1)
