"""One version of a memory's file, read even if it would not validate."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

from memtool.errors import MemtoolError
from memtool.history import identity
from memtool.store import document, layout, refs, schema, yamltext

UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
BLANK = "(forgotten)"
LINK = re.compile(
    rb"\[\[([^\[\]|#\n]+)[^\[\]\n]*\]\]|\[[^\[\]\n]*\]\(<?([^()<>#\n]+\.md)[^()\n]*\)"
)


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

    @property
    def project(self) -> str | None:
        named = (
            layout.filed_under(self.path) if layout.is_memory(self.path) else self.field("project")
        )
        return None if named in ("", "global") else named

    @property
    def target(self) -> refs.Target:
        return refs.Target(self.id, self.path, self.project)

    @cached_property
    def mark(self) -> str:
        """Tells this version from another memory's under the same id. Erasing links keeps it."""
        text = LINK.sub(BLANK.encode(), self.body.encode(errors="replace"))
        words = [self.id.encode(), self.field("created").encode(errors="replace"), *text.split()]
        return hashlib.sha256(b" ".join(words)).hexdigest()[:8]

    def field(self, name: str) -> str:
        if name.partition("_")[0] not in self.outline.header.lower():  # spares reading the YAML
            return ""
        value = str(self._fields.get(name, "")).strip()
        return "" if value in ("~", "null") else value

    def links(self, name: str) -> list[str]:
        return re.findall(UUID, self.field(name).lower())

    def written(self, name: str) -> list[str]:
        """A list of links as it was typed: whole ids, short ids or names."""
        if not self.field(name):
            return []
        value = self._fields[name]
        return schema.split_list(name, value if isinstance(value, str) else list(_flat(value)))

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


def is_derived(memory_id: str) -> bool:
    """Whether an id was computed, as from a file's name, so that another memory may have it too."""
    return memory_id[14] == "5"


def _flat(value: object) -> Iterator[str]:
    """YAML reads an unquoted [[wikilink]] as a list inside a list."""
    if isinstance(value, list):
        yield from (text for item in value for text in _flat(item))
    else:
        yield str(value)


def pair(before: Iterable[Note], after: Iterable[Note]) -> dict[str, str]:
    """For each path after a change that continues a memory, the path that it had before."""
    return identity.pair(*({note.path: note.outline for note in side} for side in (before, after)))
