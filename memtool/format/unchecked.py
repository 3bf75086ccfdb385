"""A memory's file, read even if it would not validate. This is the one tolerant reader."""

import hashlib
import re
import uuid
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, cached_property
from operator import attrgetter
from typing import Any

from memtool import files, likeness
from memtool.errors import MemtoolError
from memtool.format import document, field_rules, layout, refs, yamltext

ALIKE = 0.6  # the share of words that a renamed and edited file keeps
MAX_COMPARISONS = 10_000
BLANK = "(forgotten)"  # what `forget` leaves in place of a link to an erased memory
_MARKDOWN_LINK = r"\[[^\[\]\n]*\]\(<?([^()<>#\n]+\.md)[^()\n]*\)"  # the group is the file
LINK = re.compile(f"{refs.WIKILINK}|{_MARKDOWN_LINK}".encode())


class RawFile:
    """One version of a file. Each part is read at its first use, as `forget` opens thousands."""

    def __init__(self, path: str, data: bytes | MemtoolError) -> None:
        self.path = path
        self.name = layout.name_of(path)
        self.data = data if isinstance(data, bytes) else b""

    @property
    def header(self) -> str:
        header, _ = self._parts
        return header

    @property
    def body(self) -> str:
        _, body = self._parts
        return body

    @cached_property
    def id(self) -> str:
        return self._stated_id or _derived_id(self.path)

    @property
    def stated(self) -> bool:
        """Whether the id is written in the file."""
        return bool(self._stated_id)

    @property
    def is_memory(self) -> bool:
        """Outside memories/, only a stated id makes a file a memory."""
        return layout.is_memory(self.path) or self.stated

    @cached_property
    def title(self) -> str:
        return self.field("title") or document.title_of(self.body)

    @property
    def project(self) -> str | None:
        if layout.is_memory(self.path):
            project = layout.filed_under(self.path)
        else:
            project = self.field("project")
        return None if project in ("", "global") else project

    @property
    def target(self) -> refs.Target:
        return refs.Target(self.id, self.path, self.project)

    @cached_property
    def mark(self) -> str:
        """A hash of the id, date and text, which tells apart two memories with one derived id.

        It stays the same when links in the text are erased. Tombstones store it, so the way that
        it is computed must never change.
        """
        text = LINK.sub(BLANK.encode(), self.body.encode(errors="replace"))
        words = [self.id.encode(), self.field("created").encode(errors="replace"), *text.split()]
        return hashlib.sha256(b" ".join(words)).hexdigest()[:8]

    def field(self, name: str) -> str:
        """Return a field as text, or an empty string if the header lacks it."""
        # Most fields are absent or one plain word. Neither needs the YAML parser, which is slow.
        first_word = name.partition("_")[0]  # `session_only` may be spelled `Session-Only`
        if not _whole_word(first_word).search(self.header.lower()):
            return ""
        plain = re.search(rf"(?m)^{name}: (\w[\w@.:+-]*\w)$(?!\n\s)", self.header)
        value = plain[1] if plain else str(self._fields.get(name, "")).strip()
        return "" if value in ("~", "null") else value

    def links(self, name: str) -> list[str]:
        """Return a list of links as it was typed: whole ids, short ids or names."""
        if not self.field(name):
            return []
        return field_rules.split_list(name, yamltext.strings(self._fields.get(name)))

    def belongs_to(self, user: str | None) -> bool:
        return self.field("user").casefold() == (user or "").casefold()

    def visible_to(self, user: str | None) -> bool:
        return self.belongs_to(None) or self.belongs_to(user)

    @cached_property
    def values(self) -> dict[str, Any]:
        """The whole header, with its keys as they were written."""
        with suppress(MemtoolError):
            return yamltext.Parsed(self.header, self.path).values
        # One broken line must not hide the others. Of a repeated key, the first counts.
        found: dict[str, Any] = {}
        for line in self.header.splitlines():
            with suppress(MemtoolError):
                found = yamltext.Parsed(line, self.path).values | found
        return found

    @cached_property
    def _parts(self) -> tuple[str, str]:
        return _header_and_body(self.path, self.data)

    @cached_property
    def _stated_id(self) -> str:
        try:
            return str(uuid.UUID(self.field("id")))
        except ValueError:
            return ""

    @cached_property
    def _fields(self) -> dict[str, Any]:
        return {yamltext.canonical(key): value for key, value in self.values.items()}


@cache
def _whole_word(word: str) -> re.Pattern[str]:
    """Return a pattern for the word alone. One that starts with plain text is much the quickest."""
    return re.compile(rf"{word}(?![a-z])(?<![a-z]{word})")


def _header_and_body(path: str, data: bytes) -> tuple[str, str]:
    try:
        parts = document.split(files.decode(data, path), path)
    except MemtoolError:
        # The header is not closed, or not UTF-8. Its first lines may still say whose file it is.
        text = data.decode(errors="replace")
        return text[:2000], text.strip()
    return parts.header, parts.body.strip()


def _derived_id(path: str) -> str:
    try:
        project = layout.project_of(path)
    except MemtoolError:  # the file is misplaced
        project = None
    return document.derived_id(project, layout.name_of(path))


def is_derived(memory_id: str) -> bool:
    """Return whether an id was derived from a file's name, so that another memory may have it too.

    Such an id is a UUID of version 5, even once it is written down. Other ids are random.
    """
    version_digit = memory_id[14]
    return version_digit == "5"


def pair(before: Iterable[RawFile], after: Iterable[RawFile]) -> dict[str, str]:
    """Match the files after a change with the files before it, as {new path: old path}.

    Git's own rename detection would pair any two short memories, as their headers are alike.
    """
    unpaired_old = {file.path: file for file in before}
    unpaired_new = {file.path: file for file in after}
    pairs = {}

    def join(new: RawFile, old: RawFile) -> None:
        if new.path not in unpaired_new or old.path not in unpaired_old:
            return
        if new.stated and old.stated and new.id != old.id:
            return
        pairs[new.path] = old.path
        del unpaired_new[new.path]
        del unpaired_old[old.path]

    # Try what the two versions may have in common, the strongest evidence first.
    for attributes in (("path", "id"), ("id",), ("path",), ("header", "body")):
        key = attrgetter(*attributes)
        old_by_key = {key(file): file for file in unpaired_old.values()}
        for new in list(unpaired_new.values()):
            if key(new) in old_by_key:
                join(new, old_by_key[key(new)])

    comparisons = len(unpaired_old) * len(unpaired_new)
    if 0 < comparisons <= MAX_COMPARISONS:
        for new, old in _alike(list(unpaired_new.values()), list(unpaired_old.values())):
            join(new, old)
    return pairs


def _alike(news: list[RawFile], olds: list[RawFile]) -> list[tuple[RawFile, RawFile]]:
    """Return the pairs with the same `created` and most words in common, the most alike first."""
    words = {}
    created = {}
    for file in [*olds, *news]:
        # A word is a run of ASCII letters and digits, or one character of another script.
        words[file] = Counter(re.findall(r"[a-z0-9]+|\w", file.body.lower()))
        created[file] = file.field("created")

    found = {}
    for new in news:
        for old in olds:
            if created[new] != created[old]:
                continue
            share = likeness.dice(words[new], words[old])
            if share >= ALIKE:
                found[share, new.path, old.path] = (new, old)
    return [found[rank] for rank in sorted(found, reverse=True)]
