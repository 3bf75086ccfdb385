"""An entry: a rule, a record or a note that was read from a file, and is to become a memory."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from memtool.format import field_rules
from memtool.importers import markdown
from memtool.importers.source import SourceFile


@dataclass(eq=False)
class Entry:
    """The text and the fields of one future memory, and the place where they were read."""

    source: SourceFile
    # The first line of the body, from 1. It is 0 for an entry that stands for the whole file.
    line: int
    # The headings and lead-ins that the body needs in order to make sense alone.
    context: str
    body: str
    # The memory's header, with the schema's names. An empty value means that none was given.
    fields: dict[str, Any]
    last_line: int = 0
    # The names, titles or numbers of other files, as this one writes them.
    replaces: list[str] = field(default_factory=list)
    replaced_by: list[str] = field(default_factory=list)
    # For a rule, the smaller rules that it could have been cut into. See `splitter.Piece`.
    parts: dict[str, str] = field(default_factory=dict)
    # `pins.py` turns this off for the rules of a file that is too long to pin.
    has_room_for_pin: bool = True

    @classmethod
    def for_file(cls, source: SourceFile, body: str, fields: dict[str, Any]) -> Entry:
        """Make the entry that stands for a whole file."""
        return cls(source, 0, "", body, _file_fields(source) | {"title": source.title} | fields)

    @classmethod
    def at_line(
        cls, source: SourceFile, line: int, context: str, body: str, fields: dict[str, Any]
    ) -> Entry:
        """Make one of several entries from a file."""
        return cls(source, line, context, body, _file_fields(source) | fields)

    @property
    def is_whole_file(self) -> bool:
        return self.line == 0

    @property
    def text(self) -> str:
        """The memory's text."""
        return self.context + self.body

    @property
    def status(self) -> str:
        return self.fields.get("status") or "active"

    @property
    def asks_for_pin(self) -> bool:
        return bool(self.fields.get("pinned"))

    @property
    def pinned(self) -> bool:
        return self.asks_for_pin and self.has_room_for_pin

    @cached_property
    def paths(self) -> list[str]:
        return field_rules.split_list("paths", self.fields.get("paths") or ())

    @cached_property
    def plain_lines(self) -> set[str]:
        """The body's lines without their markers, for comparison with another text's."""
        return set(markdown.plain_lines(self.body))

    def send_to_review(self, unknown_status: str) -> None:
        """Make a decision a candidate. With an unknown status, it may not be in force."""
        self.fields["status"] = "candidate"
        self.fields["reason"] = f"Its status, `{unknown_status[:40]}`, could not be read."
        self.source.warn(
            f"the status `{unknown_status[:40]}` is not known, so it waits for `memtool review`"
        )


def _file_fields(source: SourceFile) -> dict[str, Any]:
    """Return the fields that every entry of a file starts with."""
    return {"created": source.dates.created, "updated": source.dates.updated, "tags": source.tags}
