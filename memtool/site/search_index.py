"""What the search in the browser reads."""

import json
import re
from collections.abc import Iterable
from typing import TypedDict

from memtool.history import whole_store
from memtool.index.terms import FUNCTION_WORDS, PARTICLES
from memtool.site import fields
from memtool.site.graph import Node
from memtool.site.words import Translate

_QUESTION_WORDS = "什么 为什么 为何 怎么 怎样 如何 多少 哪个 哪些 哪里 是否 谁"


class _Entry(TypedDict):
    """One memory, as `assets/memtool.js` reads it."""

    url: str
    title: str
    text: str
    tags: str
    cues: str
    facts: list[str]
    path: str
    project: str
    date: str
    retired: str


def script(nodes: Iterable[Node], _: Translate) -> str:
    """Return the index as a script, because a page that is opened from disk may not fetch data."""
    index = {
        "functionWords": [*sorted(FUNCTION_WORDS), *_QUESTION_WORDS.split()],
        "particles": sorted(PARTICLES),
        "entries": [_entry(node, _) for node in nodes],
    }
    listed = json.dumps(index, ensure_ascii=False, separators=(",", ":"))
    return "var memtoolIndex = " + listed.replace("<", "\\u003c")


def _entry(node: Node, _: Translate) -> _Entry:
    memory = node.memory
    headline, rest = node.summary
    return _Entry(
        url=node.url,
        title=headline,
        text=rest,
        tags=" ".join(f"#{tag}" for tag in memory.tags),
        cues=" ".join([*memory.cues, *memory.commands]),
        facts=_facts(node, _),
        path=memory.path,
        project=memory.project or _("Global"),
        date=node.updated[:10],
        retired="" if node.live else _(node.state),
    )


def _facts(node: Node, _: Translate) -> list[str]:
    """Return all else that a memory's page prints, so that a search for it finds the page."""
    memory = node.memory
    facts = [step.reason for step in node.arrivals + node.departures]
    facts += [event.reason for event in node.events]
    for panel in fields.panels(node, _).values():
        for field in panel:
            facts += field.values
    for event in node.events:
        facts += [whole_store.who(event), event.date[:10], event.commit[:8]]
    facts += re.findall(r"\]\((\S+)\)", memory.text)  # the addresses behind the links
    for word in (memory.type, node.state, *node.badges):
        facts.append(_(word))
    if memory.guard:
        facts.append(_("Guard"))
    return [fact for fact in dict.fromkeys(facts) if fact]
