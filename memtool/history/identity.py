"""Which file is which memory, across an edit, a move or a rename. The files may be invalid."""

from __future__ import annotations

import re
import uuid
from collections import Counter
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from typing import NamedTuple

from memtool import files
from memtool.errors import MemtoolError
from memtool.store import document, layout

ALIKE = 0.6  # the share of words that a renamed and edited file keeps
MAX_COMPARISONS = 10_000


class Outline(NamedTuple):
    """A file, read only as far as needed to tell which memory it is."""

    id: str
    stated: bool  # whether the id is written in the file
    header: str
    body: str


def outline(path: str, data: bytes | MemtoolError) -> Outline:
    header, body, project = "", "", None
    with suppress(MemtoolError):
        if isinstance(data, bytes):
            _, header, _, body = document.split(files.decode(data, path), path)
    with suppress(ValueError):
        return Outline(str(uuid.UUID(_value("id", header))), True, header, body)
    with suppress(MemtoolError):
        project = layout.project_of(path)
    return Outline(document.derived_id(project, layout.name_of(path)), False, header, body)


def pair(before: Mapping[str, Outline], after: Mapping[str, Outline]) -> dict[str, str]:
    """For each file after a change that continues a file before it, that file's path.

    Git's own rename detection would pair any two short memories, as their headers are alike.
    """
    old, new, pairs = dict(before), dict(after), {}

    def join(path: str, source: str) -> None:
        if path in new and source in old:
            one, other = new[path], old[source]
            if one.id == other.id or not (one.stated and other.stated):
                pairs[path] = source
                del new[path], old[source]

    keys: list[Callable[[str, Outline], Hashable]] = [
        lambda path, file: (path, file.id),
        lambda path, file: file.id,
        lambda path, file: path,
        lambda path, file: (file.header, file.body.strip()),
    ]
    for key in keys:
        sources = {key(path, file): path for path, file in old.items()}
        for path, file in list(new.items()):
            join(path, sources.get(key(path, file), ""))
    if 0 < len(old) * len(new) <= MAX_COMPARISONS:
        for _, path, source in sorted(_alike(old, new), reverse=True):
            join(path, source)
    return pairs


def _alike(old: Mapping[str, Outline], new: Mapping[str, Outline]) -> list[tuple[float, str, str]]:
    """Files that were created at the same moment and have most words in common."""
    words = {
        file: Counter(re.findall(r"[a-z0-9]+|\w", file.body.lower()))
        for file in (*old.values(), *new.values())
    }
    created = {file: _value("created", file.header) for file in words}
    return [
        (share, path, source)
        for path, one in new.items()
        for source, other in old.items()
        if created[one] == created[other]
        for total in [words[one].total() + words[other].total()]
        if total and (share := 2 * (words[one] & words[other]).total() / total) >= ALIKE
    ]


def _value(key: str, header: str) -> str:
    found = re.search(rf"""(?im)^["']?{key}["']?[ \t]*:\s*["']?([^\s"'#]+)""", header)
    return found[1] if found else ""
