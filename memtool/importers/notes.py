"""Notes from Claude Code's memory folder, Obsidian and basic-memory."""

import re
from typing import Any

from memtool import secrets
from memtool.errors import MemtoolError
from memtool.format.memory import IMPORTANCES
from memtool.importers import cleaning, markdown, phrases, replacements
from memtool.importers.markdown import Block
from memtool.importers.source import Note, SourceFile
from memtool.importers.statuses import status_of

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

# A name that is numbered 0 or XXXX, or that says no more than `adr-template`.
_BLANK_NAME = re.compile(
    r"(?i).*(?<![a-z\d])(0+|n{3,}|x{3,})[\W_].*|([\W\d_]|m?adr|rfc|pep|decision|record"
    r"|architecture|template|bare|minimal|full|short|nygard|架构|决策|记录|模板)++"
)
_PLACEHOLDER = re.compile(r"(?i)\{\{ ?(title|date|time)\b|<%[ *_-]*tp\.")


def read(source: SourceFile) -> list[Note]:
    """The note itself, and a fact for each of its `- [category] text` lines."""
    if is_template(source):
        raise MemtoolError("a template", "", source.label)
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
        if cleaning.has_words(text):
            facts.append(source.piece(item.start + 1, f"{source.title}: ", text, **fields | own))
    text = re.sub(r"\n{3,}", "\n\n", "\n".join(lines)) if facts else source.body
    description = source.header.text("description", "summary")
    if description and description not in " ".join(text.split()):
        text = f"{secrets.mask(description)}\n\n{text.lstrip(chr(10))}"
    notes = [source.whole(text, **fields), *facts] if _says_something(text, facts) else facts
    if notes:
        link(source, notes[0])
    stated = source.header.text("status")
    if notes and stated and not (fields["status"] or notes[0].replaced_by):
        if fields["type"] == "decision":
            for note in notes:
                hold_for_review(note, stated)
        else:
            reason = f"the status `{stated[:40]}` is not known, so the note is live"
            source.report.warn(source.label, reason)
    return notes


def is_template(source: SourceFile) -> bool:
    """`0007-email-template.md` is none, unless it has blanks to fill in."""
    name = source.file.stem.lower()
    says_so = "template" in name or "模板" in name
    return says_so and bool(_BLANK_NAME.fullmatch(name) or _PLACEHOLDER.search(source.text))


def hold_for_review(note: Note, status: str) -> None:
    """A decision whose status is not understood may be no longer in force, or not yet."""
    note.fields["status"] = "candidate"
    reason = f"the status `{status[:40]}` is not known, so it waits for `memtool review`"
    note.source.report.warn(note.source.label, reason)


def is_basic_memory(source: SourceFile) -> bool:
    return bool(source.header.text("permalink") and _observations(source))


def _observations(source: SourceFile) -> list[tuple[Block, str, str]]:
    """basic-memory's facts, with their category and text.

    They stay in the note from the first lead-in or negating heading on, which may govern them.
    """
    facts, governed = [], False
    for block in _bracketed_blocks(source):
        if block.kind == "heading":
            governed |= phrases.negates(block.text) and block.text != source.title
        elif block.kind == "paragraph":
            governed |= phrases.leads(block.text)
            if phrases.refers_to_all_above(block.text):
                return []
        for item in block.items if block.kind == "bullet_list" else ():
            if not governed and (found := _OBSERVATION.fullmatch(item.text)):
                facts.append((item, found[1], found[2]))
            governed |= phrases.ends_in_colon(item.text)
    return facts


def link(source: SourceFile, note: Note) -> None:
    """Record replacements from the header, and from lines such as `- supersedes [[Title]]`."""
    note.replaces += replacements.named(source.header.text("supersedes", "supercedes", "replaces"))
    keys = ("superseded_by", "superceded_by", "supersededby", "replaced_by")
    note.replaced_by += replacements.named(source.header.text(*keys))
    lists = (block for block in _bracketed_blocks(source) if block.kind == "bullet_list")
    for item in (item for block in lists for item in block.items):
        if relation := _RELATION.fullmatch(item.text):
            if re.fullmatch(r"(?i)super[sc]edes|replaces|取代|替代", relation[1]):
                note.replaces += replacements.named(relation[2])
            elif re.fullmatch(r"(?i)(super[sc]eded|replaced)[ _-]by", relation[1]):
                note.replaced_by += replacements.named(relation[2])


def _bracketed_blocks(source: SourceFile) -> list[Block]:
    """Most notes have no list item with a bracket, and need no parsing."""
    return source.blocks if re.search(r"(?m)^ *[-*+][ \t].*\[", source.body) else []


def _fields(source: SourceFile) -> dict[str, Any]:
    header = source.header
    kind, importance = header.text("type").lower(), header.text("importance").lower()
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", source.body) if "#" in source.body else ""
    tags = [*source.common_fields["tags"], *([] if kind in _TYPES else [kind])]
    fields: dict[str, Any] = {
        "type": _TYPES.get(kind, "fact"),
        "status": status_of(header.text("status")),
        "importance": importance if importance in IMPORTANCES else None,
        "tags": tags + ([] if _observations(source) else _HASHTAG.findall(prose)[:20]),
        "cues": header.items("cues", "cues", "aliases", "alias"),
        "paths": header.items("paths", "paths", "globs"),
        "commands": header.items("commands", "commands"),
        "expires": source.date(header.text("expires")),
    }
    if header.text("status") and header.text("created"):  # a memory file keeps its audience
        fields |= {key: header.text(key) for key in ("user", "session")}
        fields |= {key: header.is_true(key) for key in ("pinned", "session_only")}
    return fields


def _says_something(text: str, facts: list[Note]) -> bool:
    """Once its facts are taken out, a note may be left with only headings and relations."""
    if not facts:
        return cleaning.has_words(text)
    parts = (part for block in markdown.blocks(text) for part in block.items or [block])
    return any(p.kind not in ("heading", "hr") and not _RELATION.fullmatch(p.text) for p in parts)
