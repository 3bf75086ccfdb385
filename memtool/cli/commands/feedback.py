"""The command line for seeing what assistants were given, judging it and measuring it."""

from collections import defaultdict

import click

from memtool.api import Store
from memtool.cli import output
from memtool.cli.options import command
from memtool.feedback.commands import Given
from memtool.feedback.evaluation import Measures, Miss
from memtool.store.triggers import BREACHES
from memtool.text import count


@command("log", "log", "log --session 6f1c2a9e-55d0-4c0e-9d53-1b7a0c8e4f21")
@click.option("-k", "--limit", type=click.IntRange(1), default=10, help="Conversations (10).")
@click.option("--lines", is_flag=True, help="List the index lines too.")
def log_command(store: Store, limit: int, lines: bool) -> None:
    """Show what assistants were given and why, newest first."""
    entries = store.log(limit=limit)
    by_session = defaultdict(list)
    for entry in entries:
        by_session[entry.session].append(entry)
    shown: list[str] = []
    for session, its_entries in by_session.items():
        if shown:
            shown.append("")
        shown += _conversation(session, its_entries, with_index_lines=lines)
    output.show_styled(entries, *shown)
    if entries:
        output.hint("judge one with `memtool feedback REF --noise` or `--useful`")
    else:
        output.hint("nothing has been given yet")


def _conversation(
    session: str | None, entries: list[Given], *, with_index_lines: bool
) -> list[str]:
    """Return the lines that show what one conversation was given."""
    in_full = [entry for entry in entries if entry.how == "full"]
    day = entries[0].time[:10]
    name = session or "outside a conversation"
    index_lines = count(len(entries) - len(in_full), "index line")
    tokens = count(sum(entry.tokens for entry in entries), "token")
    heading = f"{day}  {name}: {len(in_full)} in full, {index_lines}, {tokens}"

    lines = [output.style(heading, bold=True)]
    listed = entries if with_index_lines else in_full
    for entry in listed:
        short_id = output.style(entry.id[:8], fg="yellow")
        lines.append(f"  {entry.time[11:16]}  {short_id}  {output.plain(entry.title)}")
        why = output.plain(entry.why)
        if entry.trigger in BREACHES:
            why += f" (broken {count(entry.times_broken, 'time')} in all)"
        lines.append(output.style(f"{'':19}{why}", dim=True))
    return lines


@command("feedback", "feedback 3f9a1c2e --noise")
@click.argument("ref")
@click.option("--noise", is_flag=True, help="Do not give it in full at such a moment again.")
@click.option("--useful", is_flag=True, help="Raise it in the index.")
def feedback_command(store: Store, ref: str, noise: bool, useful: bool) -> None:
    """Judge the last time that a memory was given.

    The verdict stays on this machine, and `search` still finds the memory.
    """
    verdict = store.feedback(ref, noise=noise, useful=useful)
    lines = [f"Marked as {verdict.how}: {verdict.id[:8]}  {verdict.title}"]
    if verdict.why:
        lines.append(f"  It was given because {verdict.why}.")
    output.show(verdict, *lines)


@command("eval", "eval prompts.jsonl", "eval --feedback")
@click.argument("file", type=click.Path(exists=True, dir_okay=False), required=False)
@click.option("--feedback", is_flag=True, help="Also the prompts that you gave feedback on.")
@click.option("-k", type=click.IntRange(1), default=5, help="Search results that count (5).")
def eval_command(store: Store, file: str | None, feedback: bool, k: int) -> None:
    """Score search and inject on labelled prompts.

    FILE has one JSON object a line: `prompt`, and optionally `relevant` and `acceptable` (lists
    of REFs), `project` and `kind`. A prompt with nothing relevant should get silence.
    """
    report = store.eval(file, k, feedback=feedback)
    lines = []
    for miss in report["misses"]:
        lines += _miss(miss)
    if lines:
        lines.append("")
    headings = ["prompts", f"recall@{k}", f"hit@{k}", "inject", "quiet", "precision"]
    lines.append(_table_row("kind", headings))
    for kind, measures in report["kinds"].items():
        lines.append(_table_row(kind, _cells(measures)))
    lines.append(_table_row("all", _cells(report["overall"])))
    output.show(report, *lines)


def _miss(miss: Miss) -> list[str]:
    """Return the lines that show a prompt that was answered wrongly."""
    prompt = " ".join(miss["prompt"].split())
    lines = [f"line {miss['line']}: {prompt[:80]}"]
    faults = {
        "not found": miss["not_found"],
        "not injected": miss["not_injected"],
        "noise": miss["noise"],
    }
    for label, names in faults.items():
        if names:
            lines.append(f"    {label}: {', '.join(names)}")
    return lines


def _cells(measures: Measures) -> list[str]:
    shares = [
        measures["search_recall"],
        measures["search_hit"],
        measures["inject_recall"],
        measures["quiet"],
        measures["precision"],
    ]
    cells = [str(measures["prompts"])]
    for share in shares:
        cells.append("-" if share is None else f"{share:.3f}")
    return cells


def _table_row(label: str, cells: list[str]) -> str:
    return f"{label:<16}" + "".join(f"{cell:>10}" for cell in cells)
