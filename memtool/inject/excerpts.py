"""How much of a long memory is given: its title, its conclusion, and the passage that matched."""

import re

from memtool.format.memory import Memory
from memtool.index import passages, terms
from memtool.inject.block import Item
from memtool.text import shorten

LONG = 2000  # characters
_CONCLUSION = 500  # characters
_LABELLED = (
    r"(?im)^[#*_ ]*(?:conclusion|decision(?: outcome)?|tl;dr|结论|决定|决策|最终方案)"
    r"[*_ ]*(?:[:：][*_ ]*\s*|\n\s*)(\S.*(?:\n[^\n#].*)*)"
)


def shortened(item: Item) -> Item:
    """A long memory in part, and a decision without the sections that follow it."""
    memory = item.memory
    if memory.pinned:
        return item
    has_sections = memory.type == "decision" and re.search(r"(?m)^[^#\n].*\n+#{2,6} ", memory.text)
    return excerpt(item) if has_sections or len(memory.text) > LONG else item


def excerpt(item: Item) -> Item:
    """The passage is left out if the title and the conclusion have all that matched."""
    memory, hit = item.memory, item.hit
    ending = conclusion(memory)
    lead = ending if memory.title.rstrip("…") in ending else f"{memory.title}\n{ending}".strip()
    if hit:
        further = set(hit.signals.get("terms", ())) - set(terms.of_text(lead))
        opening = hit.passage == passages.shown(memory)[0]
        if not opening or further.intersection(terms.of_text(hit.passage)):
            lines = (line for line in hit.passage.splitlines() if line.strip("# ") not in lead)
            return item._replace(lead=lead, passage="\n".join(lines))
    return item._replace(lead=lead)


def conclusion(memory: Memory) -> str:
    """The paragraph that is labelled as one, or else the first."""
    labelled = re.search(_LABELLED, memory.text)
    first = re.search(r"(?m)^[^#\s].*(?:\n[^\n#].*)*", memory.text)
    return shorten(labelled[1] if labelled else first[0] if first else "", _CONCLUSION)
