"""A memory's file, read even if it would not validate. This is the one tolerant reader."""

import hashlib
import re
import uuid
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from operator import attrgetter
from typing import Any

from memtool import files
from memtool.errors import MemtoolError
from memtool.format import document, layout, refs, schema, yamltext

ALIKE = 0.6  # the share of words that a renamed and edited file keeps
MAX_COMPARISONS = 10_000
BLANK = "(forgotten)"
LINK = re.compile(rf"{refs.WIKILINK}|\[[^\[\]\n]*\]\(<?([^()<>#\n]+\.md)[^()\n]*\)".encode())


class RawFile:
    """One version of a file. `stated` says whether its id is written in it."""

    def __init__(self, path: str, data: bytes | MemtoolError) -> None:
        self.path, self.name = path, layout.name_of(path)
        self.data = data if isinstance(data, bytes) else b""
        try:
            _, self.header, _, body = document.split(files.decode(self.data, path), path)
        except MemtoolError:  # it is unclosed, or not UTF-8: its lines may still say whose it is
            body = self.data.decode(errors="replace")
            self.header = body[:2000]
        self.body, self.stated, project = body.strip(), True, None
        try:
            self.id = str(uuid.UUID(self.field("id")))
        except ValueError:
            with suppress(MemtoolError):
                project = layout.project_of(path)
            self.id, self.stated = document.derived_id(project, self.name), False

    @property
    def is_memory(self) -> bool:
        """Outside memories/, only a stated id makes a file a memory."""
        return self.stated or layout.is_memory(self.path)

    @cached_property
    def title(self) -> str:
        return self.field("title") or document.title_of(self.body)

    @property
    def project(self) -> str | None:
        filed = layout.is_memory(self.path)
        named = layout.filed_under(self.path) if filed else self.field("project")
        return None if named in ("", "global") else named

    @property
    def target(self) -> refs.Target:
        return refs.Target(self.id, self.path, self.project)

    @cached_property
    def mark(self) -> str:
        """A hash that identifies this version. It stays the same when links in it are erased."""
        text = LINK.sub(BLANK.encode(), self.body.encode(errors="replace"))
        words = [self.id.encode(), self.field("created").encode(errors="replace"), *text.split()]
        return hashlib.sha256(b" ".join(words)).hexdigest()[:8]

    def field(self, name: str) -> str:
        """A field as text. Most are absent or one plain word, which needs no YAML to read."""
        if not re.search(rf"(?i)(?<![a-z]){name.partition('_')[0]}(?![a-z])", self.header):
            return ""
        plain = re.search(rf"(?m)^{name}: (\w[\w@.:+-]*\w)$(?!\n\s)", self.header)
        value = plain[1] if plain else str(self._fields.get(name, "")).strip()
        return "" if value in ("~", "null") else value

    def links(self, name: str) -> list[str]:
        """A list of links as it was typed: whole ids, short ids or names."""
        value = self._fields.get(name, "") if self.field(name) else ""
        return schema.split_list(name, yamltext.strings(value))

    def belongs_to(self, user: str | None) -> bool:
        return self.field("user").casefold() == (user or "").casefold()

    def visible_to(self, user: str | None) -> bool:
        return self.belongs_to(None) or self.belongs_to(user)

    @cached_property
    def values(self) -> dict[str, Any]:
        """The whole header, with its keys as they were written."""
        try:
            return yamltext.Parsed(self.header, self.path).values
        except MemtoolError:  # one broken line must not hide the others
            found: dict[str, Any] = {}
            for line in self.header.splitlines():
                with suppress(MemtoolError):
                    found = yamltext.Parsed(line, self.path).values | found
            return found

    @cached_property
    def _fields(self) -> dict[str, Any]:
        return {schema.canonical(key): value for key, value in self.values.items()}


def is_derived(memory_id: str) -> bool:
    """Whether an id was computed, as from a file's name, so that another memory may have it too."""
    return memory_id[14] == "5"


def pair(before: Iterable[RawFile], after: Iterable[RawFile]) -> dict[str, str]:
    """Match the files after a change with the files before it, as {new path: old path}.

    Git's own rename detection would pair any two short memories, as their headers are alike.
    """
    old, new = ({file.path: file for file in side} for side in (before, after))
    pairs = {}

    def join(path: str, source: str) -> None:
        if path in new and source in old:
            one, other = new[path], old[source]
            if one.id == other.id or not (one.stated and other.stated):
                pairs[path] = source
                del new[path], old[source]

    for names in (("path", "id"), ("id",), ("path",), ("header", "body")):
        key = attrgetter(*names)
        sources = {key(file): path for path, file in old.items()}
        for path, file in list(new.items()):
            join(path, sources.get(key(file), ""))
    if 0 < len(old) * len(new) <= MAX_COMPARISONS:
        for _, path, source in sorted(_alike([*old.values()], [*new.values()]), reverse=True):
            join(path, source)
    return pairs


def _alike(old: list[RawFile], new: list[RawFile]) -> list[tuple[float, str, str]]:
    """Files that were created at the same moment and have most words in common."""
    words = {f: Counter(re.findall(r"[a-z0-9]+|\w", f.body.lower())) for f in (*old, *new)}
    created = {file: file.field("created") for file in words}
    return [
        (share, one.path, other.path)
        for one in new
        for other in old
        if created[one] == created[other]
        for total in [words[one].total() + words[other].total()]
        if total and (share := 2 * (words[one] & words[other]).total() / total) >= ALIKE
    ]
