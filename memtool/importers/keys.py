"""Hash entries and their files, so that a later import recognises them.

The hashes are stored in memories, so what goes into them must never change.
"""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from memtool import secrets
from memtool.format import document
from memtool.format.memory import Memory
from memtool.importers.entry import Entry
from memtool.importers.location import Location
from memtool.text import shorten

_ORIGIN_DIGITS = 12
_CONTENT_DIGITS = 16
# ORIGIN-CONTENT-STATUS, and perhaps -PIN and -LINES.
_IMPORT_KEY = re.compile(
    r"([0-9a-f]{12})-([0-9a-f]{16})-([a-z]+)(?:-(pinned|unpinned)(?:-([0-9a-f.]+))?)?"
)

# These four are part of the stored hashes, through `_default_title`.
_FENCED_BLOCK = re.compile(r"^(```|~~~).*?(^\1|\Z)", re.MULTILINE | re.DOTALL)
_HEADING = re.compile(r"^#{1,6}[^\S\n]+(\S.*)", re.MULTILINE)
_CLOSING_HASHES = re.compile(r" #+$")
# A sentence's last mark, but not the stop in "e.g.", "i.e." or an opening "1.".
_SENTENCE_END = re.compile(r"[。！？]|(?<!\be\.g)(?<!\bi\.e)(?<!^\d)[.!?](?: |$)")


class ImportKey(NamedTuple):
    """What an import last wrote to a memory, kept in its header as `import_key`.

    A later import compares both the source and the memory with it. Whichever of the two differs
    is the one that was changed.
    """

    origin: str  # a hash of the file that the memory came from
    content: str  # a hash of the title, the text and the paths
    status: str
    pinned: bool | None  # None in a key from the first release, which did not record it
    # The source's `line_merge.line_hashes`, if its text was merged with the user's edits.
    lines: tuple[str, ...] = ()

    @classmethod
    def parse(cls, text: str) -> ImportKey | None:
        match = _IMPORT_KEY.match(text)
        if not match:
            return None
        origin, content, status, pin, lines = match.groups()
        if pin is None:
            return cls(origin, content, status, None)
        hashes = tuple(lines.split(".")) if lines else ()
        return cls(origin, content, status, pin == "pinned", hashes)

    @property
    def is_from_first_release(self) -> bool:
        return self.pinned is None

    def __str__(self) -> str:
        text = f"{self.origin}-{self.content}-{self.status}"
        if self.pinned is None:
            return text
        text += "-pinned" if self.pinned else "-unpinned"
        if self.lines:
            text += "-" + ".".join(self.lines)
        return text


class Keys:
    """Makes the hashes, and the `source` field, for one import.

    The project and the user go into each hash, so one file can be imported for several of them.
    `project_root` is the project's checkout, if it is known.
    """

    def __init__(
        self, location: Location, project_root: Path | None, project: str | None, user: str | None
    ) -> None:
        self.location = location
        self._project_root = project_root
        self._project = project
        self._user = (user or "").casefold()

    def for_memory(self, memory: Memory) -> Keys:
        """Return the keys with which a memory of another store, such as a team's, was imported."""
        return Keys(self.location, self._project_root, memory.project, memory.user)

    def key_of(self, entry: Entry) -> ImportKey:
        origin = self.origin_hash(entry.source.file, whole_file=entry.is_whole_file)
        content = self.content_hash(entry.fields.get("title"), entry.text, entry.paths)
        return ImportKey(origin, content, entry.status, entry.pinned)

    def origin_hash(self, file: Path, *, whole_file: bool) -> str:
        """Hash a file's identity. Its one whole entry and its pieces get different hashes."""
        is_piece = not whole_file
        return self._hash(self.location.identity(file), is_piece)[:_ORIGIN_DIGITS]

    def content_hash(self, title: str | None, text: str, paths: Sequence[str]) -> str:
        """Hash what a memory says. `title` is None if its header gives none."""
        return self._hash(title or _default_title(text), comparable(text, paths))[:_CONTENT_DIGITS]

    def has_content(self, memory: Memory, content_hash: str) -> bool:
        """Return whether a stored memory now says what this hash was made from."""
        if self.content_hash(memory.title, memory.text, memory.paths) == content_hash:
            return True
        may_have_no_title = memory.title == document.title_of(memory.text)
        if not may_have_no_title:
            return False
        return self.content_hash(None, memory.text, memory.paths) == content_hash

    def text_hash(self, text: str) -> str:
        return self._hash(comparable(text))

    def source_field(self, entry: Entry) -> str:
        source = entry.source
        field = self.location.source_field(
            source.file, is_rules=source.is_rules, project_root=self._project_root
        )
        return secrets.mask(field)

    def _hash(self, *parts: object) -> str:
        hashed = json.dumps([self._project, self._user, *parts])
        return hashlib.sha256(hashed.encode()).hexdigest()


def comparable(text: str, paths: Sequence[str] = ()) -> str:
    """Return a text and its paths as one string in which spacing and line breaks do not count."""
    one_line = " ".join(text.split())
    return "\n".join([one_line, *paths])


def _default_title(text: str) -> str:
    """Return the title that is hashed for a text which has none: its heading or first sentence.

    `document.title_of` is not used, as any change to it would make stored memories look edited.
    """
    prose = _FENCED_BLOCK.sub("", text).strip() or text.strip("`~ \n")
    heading = _HEADING.search(prose)
    if heading:
        title = _CLOSING_HASHES.sub("", heading[1].rstrip())
    else:
        first_line = " ".join(prose[:320].split("\n")[0].split())
        title = _SENTENCE_END.split(first_line)[0] or first_line
    return shorten(title, 80)
