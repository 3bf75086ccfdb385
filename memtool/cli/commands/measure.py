"""eval."""

import click

from memtool.api import Store
from memtool.cli import output
from memtool.cli.options import json_option, pass_store


@click.command("eval")
@click.argument("file", type=click.Path(exists=True, dir_okay=False))
@click.option("-k", type=click.IntRange(1), default=5, help="Search results that count (5).")
@json_option
@pass_store
def eval_command(store: Store, file: str, k: int, as_json: bool) -> None:
    """Score search and inject on labelled prompts.

    FILE has one JSON object a line: `prompt`, and optionally `relevant` and `acceptable` (lists
    of REFs), `project` and `kind`. A prompt with nothing relevant should get silence.

    \b
    Example:
      memtool eval prompts.jsonl
    """
    report = store.eval(file, k)
    if as_json:
        return output.emit(report)
    for miss in report["misses"]:
        click.echo(output.plain(f"line {miss['line']}: {' '.join(miss['prompt'].split())[:80]}"))
        for fault in ("not_found", "not_injected", "noise"):
            if miss[fault]:
                click.echo(output.plain(f"    {fault.replace('_', ' ')}: {', '.join(miss[fault])}"))
    table = [["kind", "prompts", f"recall@{k}", f"hit@{k}", "inject", "quiet", "precision"]]
    for kind, measures in [*report["kinds"].items(), ("all", report["overall"])]:
        prompts, *shares = measures.values()
        table.append([kind, str(prompts), *("-" if s is None else f"{s:.3f}" for s in shares)])
    rows = (f"{kind:<16}" + "".join(f"{cell:>10}" for cell in cells) for kind, *cells in table)
    return click.echo(output.plain("\n" * bool(report["misses"]) + "\n".join(rows)))
