"""A source file, and the would-be memories that are read from it."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from memtool import dates
from memtool.format import document, schema
from memtool.importers import header, markdown
from memtool.importers.report import Report

_STATUSES = {
    "candidate": r"propos(ed|al)|pending|draft|on[ -]hold|(in|under)[ -](review|discussion)"
    r"|candidate|deferred|postponed|提议|提案|草[稿案]|待[定审评确批]|暂[缓停]|搁置|(评审|讨论)中",
    "archived": r"rejected|declined|deprecated|obsolete|withdrawn|abandoned|retired|archived"
    r"|cancell?ed|not (accepted|approved)|已?(拒绝|否决|废弃|弃用|作废|撤[回销]|归档|过时)",
    "superseded": r"(super[sc]eded|replaced)(?!.{0,3}(in part|part|by))|已?被?(取代|替代)$",
    "active": r"accepted|approved|active|adopted|implemented|已?(接受|采纳|批准|通过)",
}


def status_of(text: str) -> str | None:
    """The memory status for a line that opens with a word such as `Accepted` or `on hold`."""
    text = re.sub(r"^[\W\d_]+", "", text.lower())
    return next(
        (s for s, words in _STATUSES.items() if re.match(rf"({words})(?![a-z])", text)), None
    )


class Source:
    """A Markdown file. `label` names it to the user; `body` has the file's line numbers."""

    def __init__(self, file: Path, label: str, text: str, report: Report) -> None:
        self.file, self.label, self.report = file, label, report
        # Some keyboards put a no-break or full-width space after a Markdown marker.
        text = re.sub(r"(?m)^( *(?:[-*+]|#{1,6}|\d+\.))[\xa0\u3000]", r"\1 ", text)
        self.header, self.body = header.split(text, label)

    @cached_property
    def blocks(self) -> list[markdown.Block]:
        return markdown.blocks(self.body)

    @cached_property
    def title(self) -> str:
        stated = self.header.text("title", "name") or markdown.first_heading(self.body)
        return " ".join((stated or self.file.stem).split())[:300].strip()

    @cached_property
    def common_fields(self) -> dict[str, Any]:
        """What every note from this file gets: its dates and tags."""
        modified = datetime.fromtimestamp(max(self.file.stat().st_mtime, 4e7)).astimezone()
        created = self.date(self.header.text("created", "date", "date_created", "created_at"))
        updated = self.date(self.header.text("updated", "modified", "date_modified"))
        tags = self.header.items("tags", "tags", "tag")
        if isinstance(self.header.values.get("tags"), str) and len(tags) == 1:
            tags = tags[0].split()
        return {
            "created": created or updated or modified.isoformat(timespec="seconds"),
            "updated": updated,
            "tags": tags,
        }

    def date(self, text: str) -> str | None:
        try:
            return dates.normalise(text) if text else None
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
    """`line` is 0 for a whole file. `replaces` and `replaced_by` name other files."""

    source: Source
    line: int
    context: str
    body: str
    fields: dict[str, Any]
    replaces: list[str] = field(default_factory=list)
    replaced_by: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return self.context + self.body

    @cached_property
    def title(self) -> str:
        return self.fields.get("title") or document.title_of(self.text)

    @property
    def status(self) -> str:
        return self.fields.get("status") or "active"

    @property
    def paths(self) -> list[str]:
        return schema.split_list("paths", self.fields.get("paths") or ())
