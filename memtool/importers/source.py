"""A source file: one document to import, as a header and a Markdown body."""

import re
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from memtool.importers import cleaning, header, markdown, rst, written_dates
from memtool.importers.report import Report

MAX_TITLE = 300  # characters
# A file's time may be zero, and Windows cannot give a time zone to dates that early.
_EARLIEST_FILE_TIME = 40_000_000  # seconds; in 1971

# Some keyboards put a no-break or full-width space after a bullet, a number or a heading's `#`.
_MARKER_WITH_ODD_SPACE = re.compile(r"^( *(?:[-*+]|#{1,6}|\d+\.))[\xa0\u3000]", re.MULTILINE)


class FileDates(NamedTuple):
    created: str
    updated: str | None


class SourceFile:
    """A document, with its secrets masked. `label` is its name in the report.

    `text` is the whole file as it was written. `body` is the Markdown after the header, and has
    the file's line numbers unless the file is reStructuredText.
    """

    def __init__(self, file: Path, label: str, text: str, report: Report) -> None:
        self.file = file
        self.label = label
        self.report = report
        self.is_rules = False
        self.text = _MARKER_WITH_ODD_SPACE.sub(r"\1 ", text)
        self._blocks: list[markdown.Block] | None = None
        if file.suffix.lower() == ".rst":
            # Secrets go first here, while the report can still give the file's own line numbers.
            converted = rst.to_markdown(cleaning.without_secrets(text, label, report), label)
            for line in converted.comment_lines:
                report.skip(label, "a comment", line)
            self.header, self.body = header.split(converted.markdown, label)
        else:
            self.header, body = header.split(self.text, label)
            self.body = cleaning.without_secrets(body, label, report)

    def replace_body(self, body: str) -> None:
        if body != self.body:
            self.body = body
            self._blocks = None

    def drop_comments(self) -> None:
        self.replace_body(cleaning.without_comments(self.body, self.label, self.report))

    @property
    def blocks(self) -> list[markdown.Block]:
        """The body's blocks. They are parsed at first use, which most notes never come to."""
        if self._blocks is None:
            self._blocks = markdown.blocks(self.body)
        return self._blocks

    @cached_property
    def title(self) -> str:
        """The header's title, else the opening heading, else the file's name."""
        stated = self.header.text("title", "name") or markdown.first_heading(self.body)
        return as_title(stated or self.file.stem)

    @cached_property
    def tags(self) -> list[str]:
        tags = self.header.list_field("tags", "tag")
        if isinstance(self.header.values.get("tags"), str) and len(tags) == 1:
            return tags[0].split()  # `tags: one two`, with no commas
        return tags

    @cached_property
    def stated_date(self) -> str | None:
        """The date of creation that the header gives."""
        written = self.header.text("created", "date", "date_created", "created_at", "日期")
        return self.date_or_warn(written)

    @cached_property
    def file_time(self) -> str:
        """When the file was last changed on disk."""
        seconds = max(self.file.stat().st_mtime, _EARLIEST_FILE_TIME)
        return datetime.fromtimestamp(seconds).astimezone().isoformat(timespec="seconds")

    @cached_property
    def dates(self) -> FileDates:
        """The dates for this file's memories: the header's, or else the file's time."""
        updated = self.date_or_warn(self.header.text("updated", "modified", "date_modified"))
        return FileDates(self.stated_date or updated or self.file_time, updated)

    def date_or_warn(self, text: str) -> str | None:
        """Return the date in a text. If it cannot be read, add a warning and return None."""
        if not text:
            return None
        try:
            return written_dates.first_in(text)
        except ValueError as error:
            self.warn(f"the date `{text[:40]}` is not used: {error}")
            return None

    def warn(self, reason: str, line: int = 0) -> None:
        self.report.warn(self.label, reason, line)


def as_title(text: str) -> str:
    """Return the text on one line, cut to the length that a title may have."""
    return " ".join(text.split())[:MAX_TITLE].strip()
