"""search, list and show."""

import re
from typing import Any

import click

from memtool.api import Store
from memtool.cli import output
from memtool.cli.options import TextCommand, at_option, choice, json_option, pass_store, stack
from memtool.retrieval.results import Hit

_filters = stack(
    click.option("--all", is_flag=True, help="Include archived, expired and candidate memories."),
    click.option("--all-projects", is_flag=True, help="Include every project."),
    click.option("--tag", "--tags", multiple=True, help="Only those with this tag."),
    click.option("--type", type=choice("type"), multiple=True),
    click.option("--importance", type=choice("importance"), multiple=True),
    click.option("--status", type=choice("status"), multiple=True),
    click.option("--since", metavar="WHEN", help="Changed since a date, or a span such as 7d."),
    click.option("--until", metavar="WHEN", help="Last changed by then."),
    at_option,
    json_option,
)


class SearchCommand(TextCommand):
    """Takes -word for an exclusion, unless it is -k5 or an option that lacks a dash."""

    def is_text(self, arg: str) -> bool:
        slip = any(f"-{arg}" in option.opts for option in self.params)
        return super().is_text(arg) or (bool(re.match(r"-(?!k\d+$)\w\S", arg)) and not slip)


@click.command("search", cls=SearchCommand)
@click.argument("query", nargs=-1, required=True)
@click.option("-k", "--limit", "k", type=click.IntRange(1), default=10, help="How many (10).")
@click.option("--explain", is_flag=True, help="Show how each was scored.")
@_filters
@pass_store
def search_command(
    store: Store, query: tuple[str, ...], explain: bool, as_json: bool, **options: Any
) -> None:
    """Find memories by meaning and by keyword.

    QUERY may hold "a phrase", -word, and tag:, type:, importance:, status:, since: or until:.

    \b
    Example:
      memtool search 'retry "payment callback" -legacy type:decision'
    """
    hits = store.search(" ".join(query), **options)
    if as_json:
        return output.emit([hit.to_json(explain=explain) for hit in hits])
    for hit in hits:
        click.echo(output.line(hit.memory))
        click.echo("    " + " ".join(_highlighted(hit).split()))
        if explain:
            click.echo("    " + output.explanation(hit))
    return None if hits else output.say("nothing found")


def _highlighted(hit: Hit) -> str:
    pieces, position = [], 0
    for start, end in hit.highlights:
        start = max(start, position)
        pieces += [
            output.plain(hit.passage[position:start]),
            output.style(hit.passage[start:end], bold=True, fg="cyan"),
        ]
        position = max(start, end)
    return "".join(pieces) + output.plain(hit.passage[position:])


@click.command("list")
@click.option("-k", "--limit", type=click.IntRange(1), help="Only the latest so many.")
@_filters
@pass_store
def list_command(store: Store, as_json: bool, **options: Any) -> None:
    """List live memories, the latest change first.

    \b
    Example:
      memtool list --type decision --since 30d
    """
    memories = store.list(**options)
    if as_json:
        output.emit(memories)
    elif memories:
        click.echo("\n".join(map(output.line, memories)))
    else:
        output.say("no memories here; --all and --all-projects look further")


@click.command("show")
@click.argument("ref")
@at_option
@json_option
@pass_store
def show_command(store: Store, ref: str, at: str | None, as_json: bool) -> None:
    """Show a memory by id, id prefix, name or path.

    \b
    Example:
      memtool show 3f9a1c2e
    """
    memory = store.show(ref, at=at)
    if as_json:
        return output.emit(memory)
    for name, value in memory.to_json().items():
        if value and name not in ("text", "name") and (name, value) != ("store", "personal"):
            shown = ", ".join(value) if isinstance(value, list) else str(value)
            click.echo(f"{output.style(f'{name:<14}', dim=True)}{output.plain(shown)}")
    return click.echo(f"\n{output.plain(memory.text)}")
