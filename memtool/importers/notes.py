"""Notes from Claude Code's memory folder, Obsidian and basic-memory."""

import re
from typing import Any

from memtool.format.memory import IMPORTANCES
from memtool.importers import markdown, replacements
from memtool.importers.markdown import Block
from memtool.importers.source import Note, Source, status_of

_TYPES = {
    **dict.fromkeys(("user", "feedback", "preference", "偏好"), "preference"),
    **dict.fromkeys(("decision", "adr", "决定", "决策"), "decision"),
    **dict.fromkeys(("summary", "总结"), "summary"),
    **dict.fromkeys(("fact", "note", "project", ""), "fact"),
}
# Not a checkbox, a link, a footnote or a date.
_OBSERVATION = re.compile(r"(?s)\[([^\W\d_][\w /-]{1,40})\](?![(\[:])\s*(\S.{0,2000})")
_RELATION = re.compile(r"([\w -]{1,40}?):* ?((?:\[\[[^\[\]]+\]\](?:, ?| and | )?)+)(\(.*\))?")
_HASHTAG = re.compile(r"(?<!\S)#([^\W\d][\w/-]*)")


def read(source: Source) -> list[Note]:
    """The note itself, and a fact for each of its `- [category] text` lines."""
    fields = _fields(source)
    lines = source.body.split("\n")
    facts = []
    for item, category, text in _observations(source):
        lines[item.start : item.end] = [""] * (item.end - item.start)
        own = {
            "type": _TYPES.get(category.lower(), "fact"),
            "tags": [*fields["tags"], category.lower(), *_HASHTAG.findall(text)],
            "cues": [],
        }
        if category[0].isupper() and category.lower() not in _TYPES:
            text = item.text  # in "[Redis] is the cache", the word is part of the sentence
        text = re.sub(r"(?<! )(?: +#[^\W\d][\w/-]*+){1,50}+(?= \(.*\)$|$)", "", text)
        facts.append(source.piece(item.start + 1, f"{source.title}: ", text, **fields | own))
    text = re.sub(r"\n{3,}", "\n\n", "\n".join(lines)) if facts else source.body
    description = source.header.text("description", "summary")
    if description not in " ".join(text.split()):
        text = f"{description}\n\n{text.lstrip(chr(10))}"
    notes = [source.whole(text, **fields), *facts] if _says_something(text, facts) else facts
    if notes:
        link(source, notes[0])
    return notes


def is_basic_memory(source: Source) -> bool:
    return bool(source.header.text("permalink") and _observations(source))


def _observations(source: Source) -> list[tuple[Block, str, str]]:
    """basic-memory's facts, with their category and text."""
    matches = ((item, _OBSERVATION.fullmatch(item.text)) for item in _bracketed_items(source))
    return [(item, found[1], found[2]) for item, found in matches if found]


def link(source: Source, note: Note) -> None:
    """Record replacements from the header, and from lines such as `- supersedes [[Title]]`."""
    note.replaces += replacements.named(source.header.text("supersedes", "supercedes", "replaces"))
    keys = ("superseded_by", "superceded_by", "supersededby", "replaced_by")
    note.replaced_by += replacements.named(source.header.text(*keys))
    for item in _bracketed_items(source):
        if relation := _RELATION.fullmatch(item.text):
            if re.fullmatch(r"(?i)super[sc]edes|replaces|取代|替代", relation[1]):
                note.replaces += replacements.named(relation[2])
            elif re.fullmatch(r"(?i)(super[sc]eded|replaced)[ _-]by", relation[1]):
                note.replaced_by += replacements.named(relation[2])


def _bracketed_items(source: Source) -> list[Block]:
    blocks = source.blocks if "[" in source.body else []  # most notes need no parsing
    return [item for block in blocks if block.kind == "bullet_list" for item in block.items]


def _fields(source: Source) -> dict[str, Any]:
    header = source.header
    kind, importance = header.text("type").lower(), header.text("importance").lower()
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", source.body)
    tags = [*source.common_fields["tags"], *([] if kind in _TYPES else [kind])]
    fields: dict[str, Any] = {
        "type": _TYPES.get(kind, "fact"),
        "status": status_of(header.text("status")),
        "importance": importance if importance in IMPORTANCES else None,
        "tags": tags + ([] if _observations(source) else _HASHTAG.findall(prose)[:20]),
        "cues": header.items("cues", "cues", "aliases", "alias"),
        "paths": header.items("paths", "paths", "globs"),
        "expires": source.date(header.text("expires")),
    }
    if header.text("status") and header.text("created"):  # a memory file keeps its audience
        fields |= {key: header.text(key) for key in ("user", "session")}
        fields |= {key: header.is_true(key) for key in ("pinned", "session_only")}
    return fields


def _says_something(text: str, facts: list[Note]) -> bool:
    """Once its facts are taken out, a note may be left with only headings and relations."""
    if not facts:
        return bool(text.strip())
    parts = (part for block in markdown.blocks(text) for part in block.items or [block])
    return any(p.kind not in ("heading", "hr") and not _RELATION.fullmatch(p.text) for p in parts)
