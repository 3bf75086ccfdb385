"""Replacements in the order in which they happened: around one memory, and on a timeline."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from memtool import dates
from memtool.format import refs
from memtool.site.graph import Node, Step

REACH = 6  # replacements drawn on each side of a memory


class Row(NamedTuple):
    """Memories in a chain, and the `step` that led to them from the row above.

    A row with no step starts a branch. One with no memories stands for steps that are left out.
    """

    nodes: Sequence[Node]
    step: Step | None = None
    restored_later: Sequence[Node] = ()  # they were superseded at this point, but are not now


class ChainEntry(NamedTuple):
    """On a timeline: the day that a memory was made or, with `steps`, that it replaced others."""

    node: Node
    date: str
    steps: Sequence[Step] = ()


def around(node: Node) -> list[Row]:
    """What a memory replaced and what replaced it, oldest first. A restored one comes twice."""
    before = [*islice(refs.follow(node.arrivals, lambda step: step.old.arrivals), REACH + 1)]
    after = [*islice(refs.follow(node.departures, lambda step: step.new.departures), REACH + 1)]
    generations = [*reversed(before[:REACH]), *after[:REACH]]
    steps = dict.fromkeys(step for generation in generations for step in generation)
    rows = [Row([])] if before[REACH:] else []
    for together in _grouped(sorted(steps, key=lambda step: step.position)):
        olds = [step.old for step in together]
        if not rows or rows[-1].nodes != olds:
            rows.append(Row(olds))
        rows[-1] = rows[-1]._replace(restored_later=[s.old for s in together if not s.stands])
        rows.append(Row([together[0].new], together[0]))
    if after[REACH:]:
        rows += [Row([]), Row(node.current)] if node.current else [Row([])]
    return rows


def timeline(nodes: Iterable[Node]) -> list[ChainEntry]:
    """Decisions and replacements, the latest first."""
    entries = []
    for node in nodes:
        entries += [ChainEntry(node, steps[0].date, steps) for steps in _grouped(node.arrivals)]
        made_to_replace = any(step.position in (-1, node.position) for step in node.arrivals)
        if not made_to_replace and (node.memory.type == "decision" or node.departures):
            entries.append(ChainEntry(node, node.created))

    def moment(entry: ChainEntry) -> tuple[str, int, float, int]:
        position = max([entry.node.position, *(step.position for step in entry.steps)])
        return entry.date[:10], position, dates.timestamp(entry.date), -entry.node.depth

    return sorted(entries, key=moment, reverse=True)


def _grouped(steps: Iterable[Step]) -> list[list[Step]]:
    """The steps, with those together in which one memory replaced several at once."""
    groups = defaultdict(list)
    for step in steps:
        groups[step.new, step.position, step.date, step.reason].append(step)
    return list(groups.values())
