"""Decision records: Nygard's form, MADR's and their kin, RFCs and PEPs."""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from memtool.errors import MemtoolError
from memtool.importers import (
    cleaning,
    notes,
    record_text,
    replacements,
    statements,
    statuses,
    written_dates,
)
from memtool.importers.source import Note, SourceFile
from memtool.importers.statements import SUPERSEDED, SUPERSEDES

# The words count at the start of a clause only: "may be superseded by" is prose.
_REPLACEMENT = re.compile(
    r"(?i)(?:^[\W\d]*|[,;.:(，；。：（→>–—-] ?|\b(?:and|but) )"
    r"(?:(?:this|it) (?:is |was |has been )?)?(?:now |fully |later )?"
    rf"(?:({SUPERSEDES})|{SUPERSEDED})(?![a-z])[:： ]*"
)
_CLAUSE_END = re.compile(r"(?i)[;；。]|(?<!\d)\. |\.$|(?<![\w/-])(amend|see |relat|extend|because)")
_PARTLY = re.compile(r"(?i)\b(part(ly|ially|ial|s)?|sections?|only)\b|部分|§")
_INDEX_NAME = re.compile(r"(?i)(0+[-_])?(readme|_?index|toc|summary|contents|目录)([._-]\w\w)*")
_UNNUMBERED = re.compile(r"(?i)(adr-)?(n{3,}|x{3,}|yyyy).*")
_PLACEHOLDER = re.compile(
    r"(?i)[\[{<](short |adr[ _-]|decision )?(title|number|标题|编号)|^(number\. )?title$"
    r"|^(adr|rfc)[ -]?(n{3,}|x{3,})\b"
)
_IN_BRACKETS = re.compile(r"[\[(（【]([^\[\]()（）【】]+)[\])）】]")
_NUMBERING = re.compile(r"(?i)^\[?(adr[ -]?\d+\W+|\d+[.:：、] ?(?!\d))(?=\w)")


def looks_like(source: SourceFile) -> bool:
    """Whether a numbered file, wherever it lies, has a record's parts."""
    names = (statements.heading_name(b) for b in source.blocks if b.kind == "heading")
    if any(map(record_text.DECISION.fullmatch, names)):
        return True
    return any(statuses.status_of(value) for key, value in statements.of(source) if key == "status")


def read(
    source: SourceFile, first_commit: Callable[[Path], str | None] = lambda file: None
) -> Note:
    """`first_commit` dates a record that does not date itself."""
    source.drop_comments()
    said = list(statements.of(source))
    stated = [value for key, value in said if key == "status" and value]
    title = _title(source, said)
    marks = (found[1] for found in _IN_BRACKETS.finditer(title))  # "[Deprecated] Use SOAP"
    stated += [mark for mark in marks if statuses.furthest(["", mark]) and " " not in mark.strip()]
    stem = source.file.stem
    is_form = notes.is_template(source) or _UNNUMBERED.fullmatch(stem) or _PLACEHOLDER.search(title)
    if is_form or _INDEX_NAME.fullmatch(stem):
        raise MemtoolError("a template or an index page", "", source.label)
    if not cleaning.has_words(source.body):
        raise MemtoolError("there is nothing in it", "", source.label)
    text = record_text.decision_first(source, title) or title
    note = source.whole(text, title=_NUMBERING.sub("", title), type="decision")
    note.fields["status"] = _status(source, stated)
    if not source.stated_date:
        dated = _date(source, said) or first_commit(source.file)
        note.fields["created"] = dated or note.fields["created"]
    lead = ""  # "Supersedes:", with the records on the lines below
    for key, line in said:
        if key == "status" or (key == "link" and (_REPLACEMENT.match(line) or line[:1] == "[")):
            if not re.match(r"(?i)\[|#?\d|adr", line):
                lead = ""
            _link(note, f"{lead} {line}".strip())
        lead = line if _REPLACEMENT.fullmatch(line) else lead if key in ("status", "link") else ""
    notes.link(source, note)
    if note.fields["status"] is None and stated and not note.replaced_by:
        _hold_if_unknown(note, stated[0])
    return note


def _title(source: SourceFile, said: list[tuple[str, str]]) -> str:
    heading = statements.title_heading(source)
    stated = (value for key, value in said if key == "title" and value)
    from_name = re.sub(r"^[\d_-]+(?=\w)", "", source.file.stem).replace("-", " ")
    title = source.header.text("title", "name") or next(stated, heading.text if heading else "")
    return " ".join((title or from_name).split())[:300].strip()


def _status(source: SourceFile, stated: list[str]) -> str | None:
    return None if stated and statuses.is_menu(stated[0]) else statuses.furthest(stated)


def _date(source: SourceFile, said: list[tuple[str, str]]) -> str | None:
    """The stated date, else the earliest one in its status, its change log or its file's name."""
    for key, value in said:
        if key == "date" and (date := source.date(value)):
            return date
    passing = [
        value
        for key, value in said
        if key == "changed" or (key == "status" and not _REPLACEMENT.search(value))
    ]
    found = []
    for text in [*passing, source.file.stem]:
        with suppress(ValueError):
            found.append(written_dates.first_in(text[:200]))
    return min(found, default=None)


def _hold_if_unknown(note: Note, stated: str) -> None:
    """A record that is only partly replaced, or that replaces another, is in force."""
    partly = _PARTLY.search(stated) and re.search(r"(?i)super[sc]eded|replaced|取代|替代", stated)
    if not (partly or note.replaces):
        notes.hold_for_review(note, stated)


def _link(note: Note, line: str) -> None:
    parts = _REPLACEMENT.split(re.sub(r"\[[^\[\]]*\](?=\()", replacements.number_only, line))
    for supersedes, rest in zip(parts[1::2], parts[2::2], strict=True):
        clause = _CLAUSE_END.split(rest)[0]
        if not _PARTLY.search(re.sub(r"\]\([^()]*\)|\[\[[^\[\]]*\]\]", "", clause)):
            (note.replaces if supersedes else note.replaced_by).extend(replacements.named(clause))
