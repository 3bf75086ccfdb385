"""A site's memories, joined by their links and by what replaced what."""

from __future__ import annotations

import re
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
from memtool.text import first_sentence

BEFORE_HISTORY = -1  # the position of a replacement that is older than the store's first commit
_LONGEST_HEADLINE = 200


class Node:
    """One memory's page. A position is a commit's place in the history, the oldest being 0."""

    title: str  # `connect` sets these two, as they need the other nodes
    body: prose.Prose

    def __init__(self, memory: Memory, events: Sequence[Event], order: Mapping[str, int]) -> None:
        self.memory = memory
        self.events = events
        self.url = f"{memory.id}.html"
        self.created = memory.created
        self.updated = memory.updated
        self.author: str | None = None
        self.position = 0
        self.last_position = 0
        if events:
            # An imported memory is older than its commit.
            self.created = min(memory.created, events[0].date, key=dates.timestamp)
            self.author = whole_store.who(events[0])
            self.position = order[events[0].commit]
            self.last_position = order[events[-1].commit]
        if len(events) > 1:  # an edit with plain git does not set `updated`
            self.updated = events[-1].date
        self.ends: float | None = None
        if memory.expires:
            self.ends = dates.timestamp(memory.expires, end_of_day=True)
        self.state = _state(memory)
        self.live = self.state == "current"

        self.arrivals: list[Step] = []  # the times that it replaced another
        self.departures: list[Step] = []  # the times that it was replaced
        self.current: list[Node] = []  # the live memories that replaced it, however indirectly
        self.depth = 0  # how many replacements lie between it and those
        self.rivals: list[Node] = []
        self.links: list[Node] = []
        self.backlinks: list[Node] = []
        self.dangling: list[str] = []  # its links that lead nowhere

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
        badges = []
        if self.rivals:
            badges.append("disputed")
        if self.memory.importance == "high":
            badges.append("important")
        if self.memory.pinned:
            badges.append("pinned")
        return badges

    @cached_property
    def summary(self) -> tuple[str, str]:
        """A headline, and how the text goes on. A title that was cut short is completed."""
        start = self.title.removesuffix("…")
        text = self.body.plain
        if not text.startswith(start):
            return self.title, text
        ending, rest = first_sentence(text[len(start) :])
        headline = start + ending
        longest = _LONGEST_HEADLINE if self.title.endswith("…") else len(start)
        if len(headline) > longest:
            return self.title, text
        return headline or self.title, rest

    @property
    def is_only_title(self) -> bool:
        """Whether the text is one plain paragraph that the title already gives in full."""
        is_one_plain_paragraph = self.body.html.count("<") == 2  # <p> and </p>
        return is_one_plain_paragraph and self.body.plain.rstrip(".。") == self.title

    @property
    def is_formatted(self) -> bool:
        """Whether the page shows the text otherwise than as it was typed."""
        typed = self.memory.text.removeprefix(f"# {self.title}")
        is_indented = bool(re.search(r"(?m)^[ \t]+\S", typed))
        return is_indented or typed.split() != self.body.plain.split()

    @property
    def last_writer(self) -> str | None:
        """Who gave it its present text."""
        for event in reversed(self.events):
            if event.action == "add" or "text" in event.changed:
                return whole_store.who(event)
        return None


def _state(memory: Memory) -> str:
    if memory.status == "superseded":
        return "superseded"
    if not memory.active:
        return "archived"
    if dates.has_passed(memory.expires):
        return "expired"
    return "current"


class Step(NamedTuple):
    """A replacement, at its commit's `position`. It no longer `stands` after a restore."""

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
    """Return a node for each memory, the latest change first."""
    nodes = {memory.id: Node(memory, events[memory.id], order) for memory in memories}
    for replacement in succession.replacements(memories, events):
        _add_step(nodes, replacement, order)
    for dispute in disputes:
        rivals = [nodes[rival.id] for rival in dispute.rivals if rival.id in nodes]
        for node in rivals:
            node.rivals = [other for other in rivals if other is not node]

    directory = links.Directory(memories)
    for node in nodes.values():
        add_link = partial(_add_link, nodes, directory, node)
        node.title = prose.plain_title(node.memory.title, add_link)
        node.body = prose.render(node.memory.text, node.memory.title, add_link)
        if node.live:
            _mark_as_current(node)
    return sorted(nodes.values(), key=_latest_first)


def _add_step(
    nodes: Mapping[str, Node], replacement: succession.Replacement, order: Mapping[str, int]
) -> None:
    who = None
    position = BEFORE_HISTORY
    if replacement.event:
        who = whole_store.who(replacement.event)
        position = order[replacement.event.commit]
    step = Step(
        old=nodes[replacement.old],
        new=nodes[replacement.new],
        date=replacement.date,
        who=who,
        reason=replacement.reason,
        position=position,
        stands=replacement.stands,
    )
    step.old.departures.append(step)
    step.new.arrivals.append(step)


def _add_link(
    nodes: Mapping[str, Node], directory: links.Directory, origin: Node, target: str
) -> str | None:
    """Record a link in the text of `origin`, and return the address that it leads to, if any."""
    memory = directory.find(target, origin.memory)
    if not memory:
        origin.dangling.append(target)
        return None
    node = nodes[memory.id]
    if node is not origin and node not in origin.links:
        origin.links.append(node)
        node.backlinks.append(origin)
    return node.url


def _mark_as_current(live: Node) -> None:
    """Record in all that a live memory replaced, however indirectly, that it is the current one."""

    def replaced(node: Node) -> list[Node]:
        return [step.old for step in node.replaces]

    generations = list(refs.follow([live], replaced))
    for depth, generation in enumerate(generations[1:], 1):
        for ancestor in generation:
            ancestor.current.append(live)
            ancestor.depth = max(ancestor.depth, depth)


def _latest_first(node: Node) -> tuple[float, int, float, str]:
    updated = dates.timestamp(node.updated)
    created = dates.timestamp(node.created)
    return -updated, -node.last_position, -created, node.url
