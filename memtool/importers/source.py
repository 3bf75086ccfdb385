"""A source file, and the would-be memories that are read from it."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from memtool.format import document, schema
from memtool.importers import cleaning, header, markdown, rst, written_dates
from memtool.importers.report import Report

_MARKER = re.compile(r"^\s*(?:[-*+>]|#+|\d+[.)])(?:\s+|$)")


def plain_lines(text: str) -> list[str]:
    """The lines that say something, without their list markers and spacing."""
    lines = (" ".join(_MARKER.sub("", line).split()) for line in text.split("\n"))
    return [line for line in lines if line]


class SourceFile:
    """A file as Markdown, less its secrets. `label` names it to the user.

    `body` has the file's line numbers, unless the file is reStructuredText.
    """

    def __init__(self, file: Path, label: str, text: str, report: Report) -> None:
        self.file, self.label, self.report = file, label, report
        self.is_rules = False
        # Some keyboards put a no-break or full-width space after a Markdown marker.
        self.text = re.sub(r"(?m)^( *(?:[-*+]|#{1,6}|\d+\.))[\xa0\u3000]", r"\1 ", text)
        if file.suffix.lower() == ".rst":
            text, comments = rst.as_markdown(cleaning.without_secrets(text, label, report), label)
            for line in comments:
                report.skip(label, "a comment", line)
            self.header, self.body = header.split(text, label)
        else:
            self.header, body = header.split(self.text, label)
            self.body = cleaning.without_secrets(body, label, report)

    def drop_comments(self) -> None:
        if "<!--" in self.body:
            self.body = cleaning.without_comments(self.body, self.label, self.report)
            vars(self).pop("blocks", None)

    @cached_property
    def blocks(self) -> list[markdown.Block]:
        return markdown.blocks(self.body)

    @cached_property
    def title(self) -> str:
        stated = self.header.text("title", "name") or markdown.first_heading(self.body)
        return " ".join((stated or self.file.stem).split())[:300].strip()

    @cached_property
    def stated_date(self) -> str | None:
        return self.date(self.header.text("created", "date", "date_created", "created_at", "日期"))

    @cached_property
    def modified(self) -> str:
        moment = datetime.fromtimestamp(max(self.file.stat().st_mtime, 4e7))
        return moment.astimezone().isoformat(timespec="seconds")

    @cached_property
    def common_fields(self) -> dict[str, Any]:
        """What every note from this file gets: its dates and tags."""
        updated = self.date(self.header.text("updated", "modified", "date_modified"))
        tags = self.header.items("tags", "tags", "tag")
        if isinstance(self.header.values.get("tags"), str) and len(tags) == 1:
            tags = tags[0].split()
        return {
            "created": self.stated_date or updated or self.modified,
            "updated": updated,
            "tags": tags,
        }

    def date(self, text: str) -> str | None:
        try:
            return written_dates.first_in(text[:200]) if text else None
        except ValueError as error:
            self.report.warn(self.label, f"the date `{text[:40]}` is not used: {error}")
            return None

    def whole(self, text: str, **fields: Any) -> Note:
        """The note that stands for the file."""
        return Note(self, 0, "", text, {**self.common_fields, "title": self.title, **fields})

    def piece(self, line: int, context: str, text: str, **fields: Any) -> Note:
        """One of several conclusions in the file, led by the context that it needs."""
        return Note(self, line, context, text, {**self.common_fields, **fields})


@dataclass(eq=False)
class Note:
    """`line` is 0 for a whole file. `replaces` and `replaced_by` name other files.

    A rule has the `parts` that it was not cut into, as `pieces.Piece` describes them.
    """

    source: SourceFile
    line: int
    context: str
    body: str
    fields: dict[str, Any]
    replaces: list[str] = field(default_factory=list)
    replaced_by: list[str] = field(default_factory=list)
    parts: dict[str, str] = field(default_factory=dict)
    last_line: int = 0

    @property
    def text(self) -> str:
        return self.context + self.body

    @cached_property
    def title(self) -> str:
        return self.fields.get("title") or document.title_of(self.text)

    @cached_property
    def lines(self) -> set[str]:
        return set(plain_lines(self.body))

    @property
    def status(self) -> str:
        return self.fields.get("status") or "active"

    @cached_property
    def paths(self) -> list[str]:
        return schema.split_list("paths", self.fields.get("paths") or ())
