"""Replacements in the order in which they happened: around one memory, and on a timeline."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from memtool import dates
from memtool.format import refs
from memtool.site.graph import BEFORE_HISTORY, Node, Step

REACH = 6  # replacements drawn on each side of a memory


class Row(NamedTuple):
    """Memories in a chain, and the `step` that led to them from the row above.

    A row with no step starts a branch. One with no memories stands for steps that are left out.
    """

    nodes: Sequence[Node]
    step: Step | None = None
    restored_later: Sequence[Node] = ()  # they were superseded at this point, but are not now


_GAP = Row([])


class ChainEntry(NamedTuple):
    """On a timeline: the day that a memory was made or, with `steps`, that it replaced others."""

    node: Node
    date: str
    steps: Sequence[Step] = ()


def around(node: Node) -> list[Row]:
    """Return what a memory replaced and what replaced it, oldest first.

    A memory that was restored comes twice.
    """
    earlier, has_more_before = _nearest(node.arrivals, lambda step: step.old.arrivals)
    later, has_more_after = _nearest(node.departures, lambda step: step.new.departures)
    steps: dict[Step, None] = {}
    for generation in [*reversed(earlier), *later]:
        steps |= dict.fromkeys(generation)

    rows = []
    if has_more_before:
        rows.append(_GAP)
    for together in _grouped(sorted(steps, key=lambda step: step.position)):
        replaced = [step.old for step in together]
        if not rows or rows[-1].nodes != replaced:
            rows.append(Row(replaced))
        restored = [step.old for step in together if not step.stands]
        rows[-1] = rows[-1]._replace(restored_later=restored)
        rows.append(Row([together[0].new], together[0]))
    if has_more_after:
        rows.append(_GAP)
        if node.current:
            rows.append(Row(node.current))
    return rows


def _nearest(
    first: Sequence[Step], following: Callable[[Step], Sequence[Step]]
) -> tuple[list[list[Step]], bool]:
    """Return the first `REACH` generations of steps in one direction, and whether more follow."""
    generations = list(islice(refs.follow(first, following), REACH + 1))
    return generations[:REACH], len(generations) > REACH


def timeline(nodes: Iterable[Node]) -> list[ChainEntry]:
    """Return the decisions and replacements, the latest first."""
    entries = []
    for node in nodes:
        for steps in _grouped(node.arrivals):
            entries.append(ChainEntry(node, steps[0].date, steps))
        # A memory that was made as a replacement has its entry already.
        when_made = (BEFORE_HISTORY, node.position)
        if any(step.position in when_made for step in node.arrivals):
            continue
        if node.memory.type == "decision" or node.departures:
            entries.append(ChainEntry(node, node.created))
    return sorted(entries, key=_chronological, reverse=True)


def _chronological(entry: ChainEntry) -> tuple[str, int, float, int]:
    """Return a sort key: the day, then the commit, the time, and the place in a chain."""
    position = entry.node.position
    for step in entry.steps:
        position = max(position, step.position)
    return entry.date[:10], position, dates.timestamp(entry.date), -entry.node.depth


def _grouped(steps: Iterable[Step]) -> list[list[Step]]:
    """Group together the steps in which one memory replaced several at once."""
    groups = defaultdict(list)
    for step in steps:
        groups[step.new, step.position, step.date, step.reason].append(step)
    return list(groups.values())
