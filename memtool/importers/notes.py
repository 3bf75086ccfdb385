"""Read a note from Claude Code's memory folder, Obsidian or basic-memory.

A note is one entry. basic-memory also writes single facts as `- [category] text`, which it calls
observations. Each of those is taken out of the note and becomes an entry of its own.
"""

import re
from typing import Any, NamedTuple

from memtool import fences, secrets
from memtool.errors import MemtoolError
from memtool.format.memory import IMPORTANCES
from memtool.importers import cleaning, markdown, replacements, statuses
from memtool.importers.entry import Entry
from memtool.importers.markdown import Block
from memtool.importers.source import SourceFile

# Other tools' types and categories, and the memory's type for each.
_TYPES = {
    "user": "preference",
    "feedback": "preference",
    "preference": "preference",
    "偏好": "preference",
    "decision": "decision",
    "adr": "decision",
    "决定": "decision",
    "决策": "decision",
    "summary": "summary",
    "总结": "summary",
    "fact": "fact",
    "note": "fact",
    "project": "fact",
}
_MAX_HASHTAGS = 20

_OBSERVATION_HEADINGS = ("observations", "观察")  # the section that basic-memory writes
_OBSERVATION = re.compile(
    r"""
    \[ (?P<category> [^\W\d_] [\w /-]{1,40} ) \]   # a word, so no checkbox, footnote or date
    (?! [(\[:] )                                   # and no link
    \s* (?P<text> \S .{0,2000} )
    """,
    re.VERBOSE | re.DOTALL,
)
_RELATION = re.compile(
    r"""
    (?P<verb> [\w -]{1,40}? ) :* [ ]?                                    # supersedes
    (?P<targets> (?: \[\[ [^\[\]]+ \]\] (?: ,[ ]? | [ ]and[ ] | [ ] )? )+ )  # [[A]] and [[B]]
    ( \( .* \) )?                                                        # (a remark)
    """,
    re.VERBOSE,
)
# The verbs of a relation that say which note replaces which.
_REPLACES = re.compile(r"super[sc]edes|replaces|取代|替代", re.IGNORECASE)
_REPLACED_BY = re.compile(r"(super[sc]eded|replaced)[ _-]by", re.IGNORECASE)
_BULLET_WITH_BRACKET = re.compile(r"^ *[-*+][ \t].*\[", re.MULTILINE)

# `#tag` at the start of a word. `#12` is an issue's number.
_HASHTAG = re.compile(r"(?<!\S)#([^\W\d][\w/-]*)")
_TRAILING_HASHTAGS = re.compile(
    r"""
    (?<![ ]) (?: [ ]+ \# [^\W\d] [\w/-]*+ ){1,50}+
    (?= [ ] \( .* \) $ | $ )   # at the end, or before a last remark in brackets
    """,
    re.VERBOSE,
)

_NAME_WITHOUT_SUBJECT = re.compile(
    r"""
      .* (?<![a-z\d]) ( 0+ | n{3,} | x{3,} ) [\W_] .*   # numbered 0, NNNN or XXXX
    | ( [\W\d_] | m?adr | rfc | pep | decision | record | architecture | template | bare
      | minimal | full | short | nygard | 架构 | 决策 | 记录 | 模板 )++   # only such words
    """,
    re.VERBOSE | re.IGNORECASE,
)
# A blank for Obsidian to fill in: `{{title}}`, or Templater's `<% tp.date.now() %>`.
_PLACEHOLDER = re.compile(r"\{\{ ?(title|date|time)\b|<%[ *_-]*tp\.", re.IGNORECASE)


class _Observation(NamedTuple):
    item: Block
    category: str
    text: str


def read(source: SourceFile) -> list[Entry]:
    """Return the entry for the note itself, if it says anything, and one for each observation."""
    if is_template(source):
        raise MemtoolError("a template", "", source.label)
    observations = _observations(source)
    fields = _fields(source, has_observations=bool(observations))

    entries = []
    for observation in observations:
        entry = _observation_entry(source, observation, fields)
        if cleaning.has_words(entry.body):
            entries.append(entry)

    if entries:
        rest = markdown.without_blocks(source.body, [each.item for each in observations])
        text = _with_description(source, rest)
        says_something = _has_prose(text)
    else:
        text = _with_description(source, source.body)
        says_something = cleaning.has_words(text)
    if says_something:
        entries.insert(0, Entry.for_file(source, text, fields))

    if entries:
        add_replacements(entries[0])
        if not fields["status"] and not entries[0].replaced_by:
            _handle_unknown_status(source, entries, fields["type"])
    return entries


def is_template(source: SourceFile) -> bool:
    """Return whether the file is a form to fill in.

    `adr-template.md` is one. `0007-email-template.md` is one only if it has blanks.
    """
    name = source.file.stem.lower()
    if "template" not in name and "模板" not in name:
        return False
    return bool(_NAME_WITHOUT_SUBJECT.fullmatch(name) or _PLACEHOLDER.search(source.text))


def is_basic_memory(source: SourceFile) -> bool:
    """Return whether basic-memory wrote the file, which is then a note in whatever folder."""
    return bool(source.header.text("permalink") and _observations(source))


def add_replacements(entry: Entry) -> None:
    """Add the replacements that the header names, and those in lines like `- supersedes [[A]]`."""
    header = entry.source.header
    replaces = header.text("supersedes", "supercedes", "replaces")
    replaced_by = header.text("superseded_by", "superceded_by", "supersededby", "replaced_by")
    entry.replaces += replacements.names_in(replaces)
    entry.replaced_by += replacements.names_in(replaced_by)

    for block in _blocks_if_bracketed(entry.source):
        if block.kind != "bullet_list":
            continue
        for item in block.items:
            relation = _RELATION.fullmatch(item.text)
            if not relation:
                continue
            if _REPLACES.fullmatch(relation["verb"]):
                entry.replaces += replacements.names_in(relation["targets"])
            elif _REPLACED_BY.fullmatch(relation["verb"]):
                entry.replaced_by += replacements.names_in(relation["targets"])


def _fields(source: SourceFile, *, has_observations: bool) -> dict[str, Any]:
    """Return the memory's fields for a note's header. Keys not named here are never copied."""
    header = source.header
    stated_type = header.text("type").lower()
    tags = list(source.tags)
    if stated_type and stated_type not in _TYPES:
        tags.append(stated_type)
    if not has_observations:  # otherwise each hashtag belongs to its own observation
        tags += _hashtags(source.body)
    importance = header.text("importance").lower()
    fields: dict[str, Any] = {
        "created": source.dates.created,
        "type": _TYPES.get(stated_type, "fact"),
        "status": statuses.status_of(header.text("status")),
        "importance": importance if importance in IMPORTANCES else None,
        "tags": tags,
        "cues": header.list_field("cues", "aliases", "alias"),
        "paths": header.globs("globs"),
        "commands": header.list_field("commands"),
        "expires": source.date_or_warn(header.text("expires")),
    }
    # A file with both of these keys is one of memtool's own, and keeps whom it is for.
    if header.text("status") and header.text("created"):
        fields["user"] = header.text("user")
        fields["session"] = header.text("session")
        fields["pinned"] = header.is_true("pinned")
        fields["session_only"] = header.is_true("session_only")
    return fields


def _hashtags(body: str) -> list[str]:
    if "#" not in body:
        return []
    return _HASHTAG.findall(fences.strip_code(body))[:_MAX_HASHTAGS]


def _observations(source: SourceFile) -> list[_Observation]:
    """Return the observations that can stand alone.

    The others stay in the note, as a heading of the writer's own, a lead-in above their list or a
    paragraph below it may govern them.
    """
    observations: list[_Observation] = []
    in_section: list[_Observation] = []
    governed = False
    for block in _blocks_if_bracketed(source):
        if block.kind == "heading":
            observations += in_section
            in_section = []
            governed = (
                block.text != source.title and block.text.lower() not in _OBSERVATION_HEADINGS
            )
        elif block.kind == "paragraph":
            in_section = []
            governed = governed or markdown.is_lead_in(block.text)
        elif block.kind == "bullet_list":
            for item in block.items:
                match = _OBSERVATION.fullmatch(item.text)
                if match and not governed:
                    in_section.append(_Observation(item, match["category"], match["text"]))
                if markdown.ends_in_colon(item.text):
                    governed = True
    return observations + in_section


def _blocks_if_bracketed(source: SourceFile) -> list[Block]:
    """Return the blocks, or none if no bullet has a bracket. That spares most notes the parser."""
    if not _BULLET_WITH_BRACKET.search(source.body):
        return []
    return source.blocks


def _observation_entry(
    source: SourceFile, observation: _Observation, note_fields: dict[str, Any]
) -> Entry:
    category = observation.category.lower()
    fields = note_fields | {
        "type": _TYPES.get(category, "fact"),
        "tags": [*note_fields["tags"], category, *_HASHTAG.findall(observation.text)],
        "cues": [],
    }
    text = observation.text
    if observation.category[0].isupper() and category not in _TYPES:
        text = observation.item.text  # in "[Redis] is the cache", the word is part of the sentence
    text = _TRAILING_HASHTAGS.sub("", text)
    return Entry.at_line(source, observation.item.start + 1, f"{source.title}: ", text, fields)


def _with_description(source: SourceFile, text: str) -> str:
    """Put the header's description before the text, unless the text has it already."""
    description = source.header.text("description", "summary")
    if not description or description in " ".join(text.split()):
        return text
    return secrets.mask(description) + "\n\n" + text.lstrip("\n")


def _has_prose(text: str) -> bool:
    """Return whether a note, less its observations, has more than headings and relations."""
    for block in markdown.blocks(text):
        for part in block.parts:
            if part.kind not in ("heading", "hr") and not _RELATION.fullmatch(part.text):
                return True
    return False


def _handle_unknown_status(source: SourceFile, entries: list[Entry], note_type: str) -> None:
    """Warn of the header's status, if it has one. Only a decision waits for review for that."""
    stated = source.header.text("status")
    if not stated:
        return
    if note_type == "decision":
        for entry in entries:
            entry.send_to_review(stated)
    else:
        source.warn(f"the status `{stated[:40]}` is not known, so the note is live")
