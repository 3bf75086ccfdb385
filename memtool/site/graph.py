"""A site's memories, joined by their links and by what replaced what."""

from __future__ import annotations

import re
import time
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, partial
from typing import NamedTuple

from memtool import dates
from memtool.format import refs
from memtool.format.memory import Memory
from memtool.history import succession, whole_store
from memtool.history.timeline import Event
from memtool.index.disputes import Dispute
from memtool.site import links, prose

_LONGEST_HEADLINE = 200
_SENTENCE_END = re.compile(r"[。！？]|[.!?](?: |$)|$")


class Node:
    """One memory's page."""

    title: str
    body: prose.Prose

    def __init__(self, memory: Memory, events: Sequence[Event], order: Mapping[str, int]) -> None:
        self.memory, self.events = memory, events
        self.url = f"{memory.id}.html"
        # An imported memory is older than its commit, and plain git does not set `updated`.
        self.created = min([memory.created, *(e.date for e in events[:1])], key=dates.timestamp)
        self.updated = events[-1].date if events[1:] else memory.updated
        self.author = whole_store.who(events[0]) if events else None
        positions = [order[event.commit] for event in events] or [0]
        self.position, self.last_position = positions[0], positions[-1]
        self.ends = memory.expires and dates.timestamp(memory.expires, end_of_day=True)
        self.arrivals: list[Step] = []  # the times that it replaced another
        self.departures: list[Step] = []  # the times that it was replaced
        self.current: list[Node] = []  # the live memories that replaced it, however indirectly
        self.depth = 0  # how many replacements lie between it and those
        self.rivals: list[Node] = []
        self.links: list[Node] = []
        self.backlinks: list[Node] = []
        self.dangling: list[str] = []
        if not memory.active:
            self.state = "superseded" if memory.status == "superseded" else "archived"
        else:
            self.state = "expired" if self.ends and self.ends <= time.time() else "current"
        self.live = self.state == "current"

    @property
    def replaces(self) -> list[Step]:
        return [step for step in self.arrivals if step.stands]

    @property
    def replaced_by(self) -> list[Step]:
        return [step for step in self.departures if step.stands]

    @property
    def badges(self) -> list[str]:
        if not self.live:
            return [self.state]
        important, pinned = self.memory.importance == "high", self.memory.pinned
        earned = {"disputed": bool(self.rivals), "important": important, "pinned": pinned}
        return [badge for badge in earned if earned[badge]]

    @cached_property
    def summary(self) -> tuple[str, str]:
        """A headline, and how the text goes on. A title that was cut short is completed."""
        start, text = self.title.removesuffix("…"), self.body.plain
        end = _SENTENCE_END.search(text, len(start)) if text.startswith(start) else None
        if end and end.start() <= (len(start) if start == self.title else _LONGEST_HEADLINE):
            return text[: end.start()] or self.title, text[end.end() :]
        return self.title, text

    @property
    def is_only_title(self) -> bool:
        """Whether the text is one plain paragraph that the title already gives in full."""
        return self.body.plain.rstrip(".。") == self.title and self.body.html.count("<") == 2

    @property
    def is_formatted(self) -> bool:
        """Whether the page shows the text otherwise than as it was typed."""
        typed = self.memory.text.removeprefix(f"# {self.title}")
        return typed.split() != self.body.plain.split()


class Step(NamedTuple):
    """A replacement. `position` is its commit's; it is -1 if it is older than the history."""

    old: Node
    new: Node
    date: str
    who: str | None
    reason: str | None
    position: int
    stands: bool


def connect(
    memories: Sequence[Memory],
    events: Mapping[str, Sequence[Event]],
    order: Mapping[str, int],
    disputes: Iterable[Dispute],
) -> list[Node]:
    """A node for each memory, the latest change first."""
    nodes = {memory.id: Node(memory, events[memory.id], order) for memory in memories}
    directory = links.Directory(memories)

    def resolve(origin: Node, target: str) -> str | None:
        if not (found := directory.find(target, origin.memory)):
            origin.dangling.append(target)
            return None
        node = nodes[found.id]
        if node is not origin and node not in origin.links:
            origin.links.append(node)
            node.backlinks.append(origin)
        return node.url

    for old, new, date, reason, event, stands in succession.replacements(memories, events):
        who, position = (whole_store.who(event), order[event.commit]) if event else (None, -1)
        step = Step(nodes[old], nodes[new], date, who, reason, position, stands)
        step.old.departures.append(step)
        step.new.arrivals.append(step)
    for dispute in disputes:
        rivals = [nodes[rival.id] for rival in dispute.rivals if rival.id in nodes]
        for node in rivals:
            node.rivals = [other for other in rivals if other is not node]
    for node in nodes.values():
        node.title = prose.plain_title(node.memory.title, partial(resolve, node))
        node.body = prose.render(node.memory.text, node.memory.title, partial(resolve, node))
        if node.live:
            _, *generations = refs.follow([node], lambda n: (step.old for step in n.replaces))
            for depth, generation in enumerate(generations, 1):
                for ancestor in generation:
                    ancestor.current.append(node)
                    ancestor.depth = max(ancestor.depth, depth)

    def recency(node: Node) -> tuple[float, int, float, str]:
        updated, created = dates.timestamp(node.updated), dates.timestamp(node.created)
        return -updated, -node.last_position, -created, node.url

    return sorted(nodes.values(), key=recency)
