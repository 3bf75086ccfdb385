"""Read a decision record: Nygard's form, MADR and their like, an RFC or a PEP.

A record is one entry. `record_metadata.py` finds the lines that give its status, dates and links,
and `record_text.py` moves its decision to the top.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from memtool.errors import MemtoolError
from memtool.importers import (
    cleaning,
    notes,
    record_metadata,
    record_text,
    replacements,
    statuses,
    written_dates,
)
from memtool.importers.entry import Entry
from memtool.importers.record_metadata import SUPERSEDED_BY, SUPERSEDES, MetadataLine
from memtool.importers.source import SourceFile, as_title

# The words count only at the start of a clause: "may be superseded by" is prose.
_REPLACEMENT = re.compile(
    rf"""
    (?: ^[\W\d]* | [,;.:(，；。：（→>–—-][ ]? | \b(?:and|but)[ ] )   # a clause starts
    (?: (?:this|it)[ ] (?: is[ ] | was[ ] | has[ ]been[ ] )? )?
    (?: now[ ] | fully[ ] | later[ ] )?
    (?: ({SUPERSEDES}) | {SUPERSEDED_BY} )   # the group tells which way it goes
    (?![a-z]) [:： ]*
    """,
    re.VERBOSE | re.IGNORECASE,
)
_CLAUSE_END = re.compile(
    r"""
      [;；。] | (?<!\d)\.[ ] | \.$                          # but not the stop in "12. Use REST"
    | (?<![\w/-]) (amend|see[ ]|relat|extend|because)     # another kind of link follows
    """,
    re.VERBOSE | re.IGNORECASE,
)
# Words that limit a replacement to a part of the record.
_PARTLY = re.compile(r"\b(part(ly|ially|ial|s)?|sections?|only)\b|部分|§", re.IGNORECASE)
_REPLACED_WORD = re.compile(r"super[sc]eded|replaced|取代|替代", re.IGNORECASE)
# A line that starts with a link, a number or "ADR".
_STARTS_WITH_REFERENCE = re.compile(r"\[|#?\d|adr", re.IGNORECASE)
# The `[text]` of a Markdown link; and the `](target)` of one, or a whole `[[wikilink]]`.
_LINK_TEXT = re.compile(r"\[[^\[\]]*\](?=\()")
_LINK_TARGET = re.compile(r"\]\([^()]*\)|\[\[[^\[\]]*\]\]")

_KNOWN_FORM = re.compile(r"(decision|summary|abstract)\b|决[策定]")

# File names: `README`, `000-index` or `toc.zh`; and `adr-NNNN-title` or `YYYY-MM-DD-title`.
_INDEX_NAME = re.compile(
    r"(0+[-_])?(readme|_?index|toc|summary|contents|目录)([._-]\w\w)*", re.IGNORECASE
)
_PLACEHOLDER_NAME = re.compile(r"(adr-)?(n{3,}|x{3,}|yyyy).*", re.IGNORECASE)
_PLACEHOLDER_TITLE = re.compile(
    r"""
      [\[{<] (short[ ]|adr[ _-]|decision[ ])? (title|number|标题|编号)   # {short title of …}
    | ^ (number\.[ ])? title $                                          # NUMBER. TITLE
    | ^ (adr|rfc) [ -]? (n{3,}|x{3,}) \b                                # ADR-NNNN
    """,
    re.VERBOSE | re.IGNORECASE,
)
# The text inside square, round or full-width brackets.
_IN_BRACKETS = re.compile(r"[\[(（【]([^\[\]()（）【】]+)[\])）】]")
# The number before a title: `ADR-12: ` or `12. `, but not the start of `3.5 million rows`.
_TITLE_NUMBER = re.compile(r"^\[?(adr[ -]?\d+\W+|\d+[.:：、] ?(?!\d))(?=\w)", re.IGNORECASE)
# The number or date before a file's name.
_NAME_NUMBER = re.compile(r"^[\d_-]+(?=\w)")


def is_record(source: SourceFile) -> bool:
    """Return whether a file has a Decision section or a known status, wherever it lies."""
    for block in source.blocks:
        if block.kind == "heading" and record_text.is_decision_heading(block):
            return True
    stated = _values(record_metadata.read(source), "status")
    return any(statuses.status_of(value) for value in stated)


def read(
    source: SourceFile, first_commit: Callable[[Path], str | None] = lambda file: None
) -> Entry:
    """Return the entry for a record. `first_commit` dates one that gives no date itself."""
    source.drop_comments()
    metadata = record_metadata.read(source)
    title = _title(source, metadata)
    if _is_template_or_index(source, title):
        raise MemtoolError("a template or an index page", "", source.label)
    if not cleaning.has_words(source.body):
        raise MemtoolError("there is nothing in it", "", source.label)

    stated_statuses = _values(metadata, "status") + _statuses_in_title(title)
    unread = []
    if not stated_statuses:
        unread = record_metadata.possible_statuses(source, with_pairs=not _has_known_form(source))
        # The label may be in one language and the status in another.
        stated_statuses = [value for _, value in unread if statuses.in_prose(value)]
    text = record_text.decision_first(source, title) or title
    fields = {
        "title": _TITLE_NUMBER.sub("", title),
        "type": "decision",
        "status": _status(stated_statuses),
    }
    entry = Entry.for_file(source, text, fields)
    if not source.stated_date:
        created = _date_in_text(source, metadata) or first_commit(source.file)
        if created:
            entry.fields["created"] = created

    for line in _replacement_lines(metadata):
        _add_replacements(entry, line)
    notes.add_replacements(entry)

    has_unknown_status = stated_statuses and fields["status"] is None
    if has_unknown_status and not _is_about_replacement(entry, stated_statuses[0]):
        entry.send_to_review(stated_statuses[0])
    elif unread and not stated_statuses:
        label, value = unread[0]
        entry.send_to_review(f"{label}: {value}")
    return entry


def _has_known_form(source: SourceFile) -> bool:
    """Return whether a record has English or Chinese headings, in which a status would be found."""
    for block in source.blocks:
        if block.kind == "heading" and _KNOWN_FORM.match(record_metadata.heading_name(block)):
            return True
    return False


def _values(metadata: list[MetadataLine], key: str) -> list[str]:
    return [line.value for line in metadata if line.key == key and line.value]


def _title(source: SourceFile, metadata: list[MetadataLine]) -> str:
    """Return the title from the header, a `Title:` line, the first heading or the file's name."""
    choices = [source.header.text("title", "name"), *_values(metadata, "title")]
    heading = record_metadata.title_heading(source)
    if heading:
        choices.append(heading.text)
    for title in choices:
        if title:
            return as_title(title)
    return as_title(_NAME_NUMBER.sub("", source.file.stem).replace("-", " "))


def _is_template_or_index(source: SourceFile, title: str) -> bool:
    name = source.file.stem
    if _INDEX_NAME.fullmatch(name) or _PLACEHOLDER_NAME.fullmatch(name):
        return True
    return notes.is_template(source) or bool(_PLACEHOLDER_TITLE.search(title))


def _statuses_in_title(title: str) -> list[str]:
    """Return the single words in brackets that give a status, as in `[Deprecated] Use SOAP`."""
    found = []
    for words in _IN_BRACKETS.findall(title):
        if " " not in words.strip() and statuses.in_prose(words):
            found.append(words)
    return found


def _status(stated: list[str]) -> str | None:
    if stated and statuses.is_menu(stated[0]):
        return None
    return statuses.latest(stated)


def _is_about_replacement(entry: Entry, status: str) -> bool:
    """Return whether a status with no known word is explained by a replacement.

    A record that replaces another, or that is only partly replaced, is in force.
    """
    if entry.replaces or entry.replaced_by:
        return True
    return bool(_PARTLY.search(status) and _REPLACED_WORD.search(status))


def _date_in_text(source: SourceFile, metadata: list[MetadataLine]) -> str | None:
    """Return the record's `Date:`, else the earliest date in its status, change log or name."""
    for value in _values(metadata, "date"):
        date = source.date_or_warn(value)
        if date:
            return date

    texts = [source.file.stem, *_values(metadata, "changed")]
    for status in _values(metadata, "status"):
        if not _REPLACEMENT.search(status):  # the date of a replacement is the other record's
            texts.append(status)
    found = []
    for text in texts:
        with suppress(ValueError):
            found.append(written_dates.first_in(text))
    return min(found, default=None)


def _replacement_lines(metadata: list[MetadataLine]) -> list[str]:
    """Return the lines that may name a replacement.

    Where `Supersedes:` stands alone above a list of records, it is put before each of them.
    """
    lines = []
    lead_in = ""
    for key, line in metadata:
        is_link = key == "link" and (line.startswith("[") or _REPLACEMENT.match(line))
        if key == "status" or is_link:
            if not _STARTS_WITH_REFERENCE.match(line):
                lead_in = ""
            lines.append(f"{lead_in} {line}".strip())
        if _REPLACEMENT.fullmatch(line):
            lead_in = line
        elif key not in ("status", "link"):
            lead_in = ""
    return lines


def _add_replacements(entry: Entry, line: str) -> None:
    """Add the records that a line names after `supersedes` or `superseded by`."""
    line = _LINK_TEXT.sub(_number_only, line)
    # After the text before the first match, `split` gives each match's group and what follows it.
    parts = _REPLACEMENT.split(line)
    for supersedes, following in zip(parts[1::2], parts[2::2], strict=True):
        clause = _CLAUSE_END.split(following)[0]
        if _PARTLY.search(_LINK_TARGET.sub("", clause)):
            continue
        if supersedes:
            entry.replaces += replacements.names_in(clause)
        else:
            entry.replaced_by += replacements.names_in(clause)


def _number_only(link_text: re.Match[str]) -> str:
    """Drop the title from a link's text, as its words could be taken for the sentence's own."""
    number = replacements.record_number(link_text[0].removeprefix("["))
    return f"[{number or ''}]"
