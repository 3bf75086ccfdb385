"""One version of a memory's file, read even if it would not validate."""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from typing import Any

from memtool.errors import MemtoolError
from memtool.history import identity
from memtool.store import document, layout, schema, yamltext

UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"


class Note:
    def __init__(self, path: str, data: bytes) -> None:
        self.path, self.name, self.data = path, layout.name_of(path), data
        outline = identity.outline(path, data)
        if not outline.header:  # it is unclosed, or not UTF-8: its lines may still say whose it is
            text = data.decode(errors="replace")
            outline = outline._replace(header=text[:2000], body=text)
        self.outline, self.body = outline, outline.body.strip()
        if not outline.stated and (stated := self.links("id")):
            self.outline = outline._replace(id=stated[0], stated=True)
        self.id, self.stated = self.outline.id, self.outline.stated

    @property
    def is_memory(self) -> bool:
        """Elsewhere than under memories/, only a stated id makes it one."""
        return self.stated or layout.is_memory(self.path)

    @cached_property
    def title(self) -> str:
        return self.field("title") or document.title_of(self.body)

    def field(self, name: str) -> str:
        if name.partition("_")[0] not in self.outline.header.lower():  # spares reading the YAML
            return ""
        value = str(self._fields.get(name, "")).strip()
        return "" if value in ("~", "null") else value

    def links(self, name: str) -> list[str]:
        return re.findall(UUID, self.field(name).lower())

    def belongs_to(self, user: str | None) -> bool:
        return self.field("user").casefold() == (user or "").casefold()

    def visible_to(self, user: str | None) -> bool:
        return self.belongs_to(None) or self.belongs_to(user)

    @cached_property
    def _fields(self) -> dict[str, Any]:
        header, values = self.outline.header, {}
        try:
            values = yamltext.Parsed(header, self.path).values
        except MemtoolError:  # one broken line must not hide the others
            for line in header.splitlines():
                with suppress(MemtoolError):
                    values = yamltext.Parsed(line, self.path).values | values
        return {schema.canonical(key): value for key, value in values.items()}


def pair(before: Iterable[Note], after: Iterable[Note]) -> dict[str, str]:
    """For each path after a change that continues a memory, the path that it had before."""
    return identity.pair(*({note.path: note.outline for note in side} for side in (before, after)))
