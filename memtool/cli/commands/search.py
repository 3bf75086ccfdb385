"""The command line for `search`, `list` and `show`."""

import re
from typing import Any

import click

from memtool.api import Store
from memtool.cli import output
from memtool.cli.options import TextCommand, at_option, choice, command, stack
from memtool.format.memory import PERSONAL
from memtool.search.hit import Hit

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
)


class SearchCommand(TextCommand):
    """Takes -word for an exclusion, unless it is -k5 or an option that lacks a dash."""

    def is_text(self, arg: str) -> bool:
        if super().is_text(arg):
            return True
        if any(f"-{arg}" in option.opts for option in self.params):
            return False
        return re.match(r"-(?!k\d+$)\w\S", arg) is not None


@command("search", "search 'retry \"payment callback\" -legacy type:decision'", cls=SearchCommand)
@click.argument("query", nargs=-1, required=True)
@click.option("-k", "--limit", "k", type=click.IntRange(1), default=10, help="How many (10).")
@click.option("--explain", is_flag=True, help="Show how each was scored.")
@_filters
def search_command(store: Store, query: tuple[str, ...], explain: bool, **options: Any) -> None:
    """Find memories by meaning and by keyword.

    QUERY may hold "a phrase", -word, and tag:, type:, importance:, status:, since: or until:.
    """
    hits = store.search(" ".join(query), explain=explain, **options)
    lines = []
    for hit in hits:
        passage = " ".join(_highlighted(hit).split())
        lines.append(output.line(hit.memory))
        lines.append(f"    {passage}")
        if explain:
            lines.append(f"    {output.explanation(hit)}")
    output.show_styled([hit.to_json(explain=explain) for hit in hits], *lines)
    if not hits:
        output.hint("nothing found")


def _highlighted(hit: Hit) -> str:
    """Return the hit's passage, with the query's words in colour."""
    pieces = []
    position = 0
    for start, end in hit.highlights:
        start = max(start, position)  # pairs of Chinese characters overlap
        pieces.append(output.plain(hit.passage[position:start]))
        pieces.append(output.style(hit.passage[start:end], bold=True, fg="cyan"))
        position = max(start, end)
    pieces.append(output.plain(hit.passage[position:]))
    return "".join(pieces)


@command("list", "list --type decision --since 30d")
@click.option("-k", "--limit", type=click.IntRange(1), help="Only the latest so many.")
@_filters
def list_command(store: Store, **options: Any) -> None:
    """List live memories, the latest change first."""
    memories = store.list(**options)
    output.show_memories(memories)
    if not memories:
        output.hint("no memories here; --all and --all-projects look further")


@command("show", "show 3f9a1c2e")
@click.argument("ref")
@at_option
def show_command(store: Store, ref: str, at: str | None) -> None:
    """Show a memory by id, id prefix, name or path."""
    memory = store.show(ref, at=at)
    lines = []
    for name, value in memory.to_json().items():
        if not value or name in ("text", "name"):
            continue
        if name == "store" and value == PERSONAL:
            continue
        if isinstance(value, list):
            value = ", ".join(value)
        lines.append(output.style(f"{name:<14}", dim=True) + output.plain(str(value)))
    output.show_styled(memory, *lines, "", output.plain(memory.text))
