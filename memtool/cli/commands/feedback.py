"""The command line for seeing what assistants were given, judging it and measuring it."""

from itertools import groupby

import click

from memtool.api import Store
from memtool.cli import output
from memtool.cli.options import command
from memtool.feedback.commands import Given
from memtool.text import count


@command("log", "log", "log --session 6f1c2a9e-55d0-4c0e-9d53-1b7a0c8e4f21")
@click.option("-k", "--limit", type=click.IntRange(1), default=10, help="Conversations (10).")
@click.option("--lines", is_flag=True, help="List the index lines too.")
def log_command(store: Store, limit: int, lines: bool) -> None:
    """Show what assistants were given and why, newest first."""
    entries, shown = store.log(limit=limit), []
    order = [*dict.fromkeys(entry.session for entry in entries)]
    by_session = sorted(entries, key=lambda entry: order.index(entry.session))
    for session, found in groupby(by_session, lambda entry: entry.session):
        shown += _conversation(session, [*found], lines=lines)
    output.show_styled(entries, *shown[1:])
    advice = "judge one with `memtool feedback REF --noise` or `--useful`"
    output.hint(advice if entries else "nothing has been given yet")


def _conversation(session: str | None, entries: list[Given], *, lines: bool) -> list[str]:
    full = [entry for entry in entries if entry.how == "full"]
    heading = (
        f"{entries[0].time[:10]}  {session or 'outside a conversation'}: {len(full)} in full, "
        f"{count(len(entries) - len(full), 'index line')}, "
        f"{count(sum(entry.tokens for entry in entries), 'token')}"
    )
    shown = ["", output.style(heading, bold=True)]
    for entry in entries if lines else full:
        short_id, title = output.style(entry.id[:8], fg="yellow"), output.plain(entry.title)
        shown.append(f"  {entry.time[11:16]}  {short_id}  {title}")
        shown.append(output.style(f"{'':19}{entry.why}", dim=True))
    return shown


@command("feedback", "feedback 3f9a1c2e --noise")
@click.argument("ref")
@click.option("--noise", is_flag=True, help="Do not give it in full at such a moment again.")
@click.option("--useful", is_flag=True, help="Raise it in the index.")
def feedback_command(store: Store, ref: str, noise: bool, useful: bool) -> None:
    """Judge the last time that a memory was given.

    The verdict stays on this machine, and `search` still finds the memory.
    """
    verdict = store.feedback(ref, noise=noise, useful=useful)
    because = [f"  It was given because {verdict.why}."] if verdict.why else []
    output.show(verdict, f"Marked as {verdict.how}: {verdict.id[:8]}  {verdict.title}", *because)


@command("eval", "eval prompts.jsonl", "eval --feedback")
@click.argument("file", type=click.Path(exists=True, dir_okay=False), required=False)
@click.option("--feedback", is_flag=True, help="Also the prompts that you gave feedback on.")
@click.option("-k", type=click.IntRange(1), default=5, help="Search results that count (5).")
def eval_command(store: Store, file: str | None, feedback: bool, k: int) -> None:
    """Score search and inject on labelled prompts.

    FILE has one JSON object a line: `prompt`, and optionally `relevant` and `acceptable` (lists
    of REFs), `project` and `kind`. A prompt with nothing relevant should get silence.
    """
    report, lines = store.eval(file, k, feedback=feedback), []
    for miss in report["misses"]:
        lines.append(f"line {miss['line']}: {' '.join(miss['prompt'].split())[:80]}")
        faults = (fault for fault in ("not_found", "not_injected", "noise") if miss[fault])
        lines += [f"    {fault.replace('_', ' ')}: {', '.join(miss[fault])}" for fault in faults]
    table = [["kind", "prompts", f"recall@{k}", f"hit@{k}", "inject", "quiet", "precision"]]
    for kind, measures in [*report["kinds"].items(), ("all", report["overall"])]:
        prompts, *shares = measures.values()
        table.append([kind, str(prompts), *("-" if s is None else f"{s:.3f}" for s in shares)])
    rows = (f"{kind:<16}" + "".join(f"{cell:>10}" for cell in cells) for kind, *cells in table)
    output.show(report, *lines, *[""] * bool(lines), *rows)
