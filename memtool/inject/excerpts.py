"""How much of a long memory is given: its title, its conclusion, and the passage that matched."""

import re

from memtool.format.memory import Memory
from memtool.index import passages, terms
from memtool.inject.block import Item
from memtool.text import shorten

# In characters.
_LONG_MEMORY = 2000
_LONGEST_CONCLUSION = 500
_SHORTEST_EXCERPT = 60

_LABELLED_CONCLUSION = (
    r"(?im)^[#*_ ]*(?:conclusion|decision(?: outcome)?|tl;dr|结论|决定|决策|最终方案)"
    r"[*_ ]*(?:[:：][*_ ]*\s*|\n\s*)(\S.*(?:\n[^\n#].*)*)"
)
_PARAGRAPH = r"(?m)^[^#\s].*(?:\n[^\n#].*)*"
_TEXT_THEN_HEADING = r"(?m)^[^#\n].*\n+#{2,6} "


def is_too_long(memory: Memory) -> bool:
    """Return whether the memory is given as an excerpt even when there is room for all of it."""
    if memory.pinned:
        return False
    # The later sections of a decision hold rejected options, which could be taken for advice.
    if memory.type == "decision" and re.search(_TEXT_THEN_HEADING, memory.text):
        return True
    return len(memory.text) > _LONG_MEMORY


def is_section(memory: Memory) -> bool:
    """Return whether a memory is several lines of rules, of which one may reverse another."""
    if "\n" not in memory.text:
        return False
    source = (memory.source or "").lower()
    if memory.type != "preference":
        return memory.type == "fact" and source.endswith("memory.md")
    # A team's copy may have no source. An import writes the headings as the first line.
    has_headings = memory.text.partition("\n\n")[0].endswith(":")
    return has_headings or source.endswith((".md", ".mdc", "rules"))


def excerpt(item: Item) -> Item:
    """Return the item as its title and conclusion, with the passage that matched."""
    memory = item.memory
    if is_section(memory):
        from memtool.inject import framing  # few prompts need it

        passage = item.hit.passage if item.hit else passages.shown(memory)[0]
        return item._replace(lead=memory.title, passage=framing.framed(memory.text, passage))
    lead = _conclusion(memory)
    if memory.title.rstrip("…") not in lead:
        lead = f"{memory.title}\n{lead}".strip()
    if item.hit is None:
        return item._replace(lead=lead)

    passage = item.hit.passage
    if passage == passages.shown(memory)[0]:
        # The lead sums up the first passage, unless that has matching terms which the lead lacks.
        missing_terms = _matched_terms(item) - set(terms.of_text(lead))
        if missing_terms.isdisjoint(terms.of_text(passage)):
            return item._replace(lead=lead)
    lines = [line for line in passage.splitlines() if line.strip("# ") not in lead]
    return item._replace(lead=lead, passage="\n".join(lines))


def cut_further(item: Item) -> Item | None:
    """Cut a quarter off an excerpt's longer part. Return None if both are too short to cut."""
    lead = item.lead or ""
    passage = item.passage
    if is_section(item.memory):
        # Part of a frame could say the opposite of the whole, so only the title is left.
        return item._replace(passage="") if passage else None
    if max(len(lead), len(passage)) <= _SHORTEST_EXCERPT:
        return None
    if len(lead) > len(passage):
        return item._replace(lead=shorten(lead, len(lead) * 3 // 4))

    # Keep the end of the passage that has more of the matching terms.
    size = len(passage) * 3 // 4
    matched = _matched_terms(item)
    ends = [passage[:size], passage[-size:]]
    best = max(ends, key=lambda end: len(matched.intersection(terms.of_text(end))))
    return item._replace(passage=best.strip())


def _matched_terms(item: Item) -> set[str]:
    return set(item.hit.signals.get("terms", ())) if item.hit else set()


def _conclusion(memory: Memory) -> str:
    """Return the paragraph that is labelled as the conclusion, or else the first."""
    labelled = re.search(_LABELLED_CONCLUSION, memory.text)
    if labelled:
        return shorten(labelled[1], _LONGEST_CONCLUSION)
    first = re.search(_PARAGRAPH, memory.text)
    if first:
        return shorten(first[0], _LONGEST_CONCLUSION)
    return ""
