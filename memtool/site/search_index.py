"""What the search in the browser reads."""

import json
import re
from collections.abc import Iterable
from typing import Any

from memtool.history import whole_store
from memtool.index.terms import FUNCTION_WORDS, PARTICLES
from memtool.site import fields
from memtool.site.graph import Node
from memtool.site.words import Translate

_QUESTION_WORDS = "什么 为什么 为何 怎么 怎样 如何 多少 哪个 哪些 哪里 是否 谁"


def script(nodes: Iterable[Node], _: Translate) -> str:
    """The index is a script, because a page that is opened from disk may not fetch data."""
    index = {
        "functionWords": [*sorted(FUNCTION_WORDS), *_QUESTION_WORDS.split()],
        "particles": sorted(PARTICLES),
        "entries": [_entry(node, _) for node in nodes],
    }
    listed = json.dumps(index, ensure_ascii=False, separators=(",", ":"))
    return "var memtoolIndex = " + listed.replace("<", "\\u003c")


def _entry(node: Node, _: Translate) -> dict[str, Any]:
    memory = node.memory
    facts = [step.reason for step in (*node.arrivals, *node.departures)]
    facts += [event.reason for event in node.events]
    facts += [v for panel in fields.panels(node, _).values() for f in panel for v in f.values]
    for event in node.events:
        facts += [whole_store.who(event), event.date[:10], event.commit[:8]]
    facts += re.findall(r"\]\((\S+)\)", memory.text)  # the addresses behind the links
    facts += [_(memory.type), _(node.state), *map(_, node.badges)]
    facts += [_("Guard")] if memory.guard else []
    return {
        "url": node.url,
        "title": node.summary[0],
        "text": node.summary[1],
        "tags": " ".join(f"#{tag}" for tag in memory.tags),
        "cues": " ".join([*memory.cues, *memory.commands]),
        "facts": [fact for fact in dict.fromkeys(facts) if fact],
        "path": memory.path,
        "project": memory.project or _("Global"),
        "date": node.updated[:10],
        "retired": "" if node.live else _(node.state),
    }
