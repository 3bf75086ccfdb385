"""A site's memories, joined by their links and by what replaced what."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import islice
from typing import NamedTuple

from memtool import dates
from memtool.format import refs
from memtool.format.memory import Memory
from memtool.index.disputes import Dispute
from memtool.site import links, prose

CHAIN_REACH = 6  # generations drawn on each side of a memory

_LONGEST_HEADLINE = 200
_SENTENCE_END = re.compile(r"[。！？]|[.!?](?: |$)|$")


class Node:
    """One memory's page."""

    body: prose.Prose

    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        self.url = f"{memory.id}.html"
        self.title = prose.plain_title(memory.title)
        self.created, self.updated = map(dates.timestamp, (memory.created, memory.updated))
        self.ends = memory.expires and dates.timestamp(memory.expires, end_of_day=True)
        self.older: list[Node] = []
        self.newer: list[Node] = []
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

    def reason_for(self, newer: Node) -> str | None:
        """Why `newer` replaced this.

        Both record the reason, but each holds only the last one that it was given.
        """
        inherited = any(self.memory.reason == older.memory.reason for older in self.older)
        ours = None if inherited else self.memory.reason
        theirs = None if newer.newer else newer.memory.reason
        return (theirs or ours) if len(self.newer) > 1 else (ours or theirs)


class Step(NamedTuple):
    """One generation of a chain, and why it replaced the one before. Empty for a gap."""

    nodes: Sequence[Node]
    reasons: Sequence[str]


def connect(memories: Sequence[Memory], disputes: Iterable[Dispute]) -> list[Node]:
    """A node for each memory, the latest change first."""
    nodes = {memory.id: Node(memory) for memory in memories}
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

    linked = refs.Links(memories)
    replacements = {(old, m.id) for m in memories for old in linked.all(m.supersedes, m)}
    replacements |= {(m.id, new) for m in memories for new in linked.all(m.superseded_by, m)}
    for old, new in sorted(replacements):
        if old != new and old in nodes and new in nodes:
            nodes[old].newer.append(nodes[new])
            nodes[new].older.append(nodes[old])
    for dispute in disputes:
        rivals = [nodes[rival.id] for rival in dispute.rivals if rival.id in nodes]
        for node in rivals:
            node.rivals = [other for other in rivals if other is not node]
    for node in nodes.values():
        node.body = prose.render(node.memory.text, node.memory.title, partial(resolve, node))
        generations = _generations(node, lambda n: n.older) if node.live else ()
        for depth, generation in enumerate(generations, 1):
            for ancestor in generation:
                ancestor.current.append(node)
                ancestor.depth = max(ancestor.depth, depth)
    return sorted(nodes.values(), key=lambda node: (-node.updated, -node.created, node.url))


def chain(node: Node) -> list[Step]:
    """What a memory replaced and what replaced it, oldest first; nothing if it stands alone."""
    before, after = (
        list(islice(_generations(node, step), CHAIN_REACH + 1))
        for step in (lambda n: n.older, lambda n: n.newer)
    )
    if len(before) > CHAIN_REACH:
        before[-1] = []
    if len(after) > CHAIN_REACH:
        beyond = [end for end in node.current if not any(end in row for row in after[:-1])]
        after[-1:] = [after[-1]] if after[-1] == beyond else [[], beyond] if beyond else [[]]
    rows = [*reversed(before), [node], *after]
    steps = [Step(row, reasons(above, row)) for above, row in zip([[], *rows], rows, strict=False)]
    return steps if len(steps) > 1 else []


def reasons(olds: Iterable[Node], news: Sequence[Node]) -> list[str]:
    given = (old.reason_for(new) for old in olds for new in old.newer if new in news)
    return [reason for reason in dict.fromkeys(given) if reason]


def _generations(node: Node, step: Callable[[Node], list[Node]]) -> Iterator[list[Node]]:
    return islice(refs.follow([node], step), 1, None)
