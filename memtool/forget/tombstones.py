"""`forgotten/ID`: the committed record that tells every clone to erase a memory.

The file has one line for each time that the id was forgotten. Usually the line is just the id.
But a file typed by hand takes its id from its name, which another memory may share. Its line
therefore also lists a hash of each version (`RawFile.mark`), as in `ID:HASH,HASH`.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from memtool.format.refs import UUID
from memtool.format.unchecked import RawFile, is_derived
from memtool.git import objects
from memtool.git.log import Message
from memtool.git.repo import Entry, Repo
from memtool.store.forgotten import TOMBSTONE_FOLDER

# For each id, what follows the colon on each line of its tombstone; "" for a line without one.
Tombstones = Mapping[str, Sequence[str]]


class Line(NamedTuple):
    """A line of a tombstone, written by one `forget`. `repeat` numbers lines that are equal."""

    id: str
    marks: str
    repeat: int

    def covers(self, version: RawFile) -> bool:
        """Return whether this line means this version of a file with its id."""
        return not self.marks or version.mark in self.marks.split(",")


def lines(memory_id: str, marks_by_line: Sequence[str]) -> set[Line]:
    """Return the lines of one tombstone, in a form that can be compared between commits."""
    found = set()
    for marks, count in Counter(marks_by_line).items():
        for repeat in range(count):
            found.add(Line(memory_id, marks, repeat))
    return found


def extended(tombstones: Tombstones, versions: Iterable[RawFile]) -> Tombstones:
    """Return the tombstones with one more line for each id that these versions have."""
    marks_by_id: dict[str, set[str]] = {}
    for version in versions:
        marks = marks_by_id.setdefault(version.id, set())
        if is_derived(version.id):
            marks.add(version.mark)

    result = dict(tombstones)
    for memory_id, marks in marks_by_id.items():
        new_line = ",".join(sorted(marks))
        result[memory_id] = [*result.get(memory_id, ()), new_line]
    return result


def id_of(path: str) -> str | None:
    """Return the id of the tombstone at this path, or None if the path is not a tombstone's."""
    match = re.fullmatch(f"{TOMBSTONE_FOLDER}/({UUID})", path)
    if match is None:
        return None
    return match[1]


def parse(data: bytes) -> list[str]:
    """Return the marks on each line of a tombstone's file. An empty file counts as one line."""
    text_lines = data.decode(errors="replace").split()
    if not text_lines:
        return [""]
    return [line.partition(":")[2] for line in text_lines]


def read(repo: Repo, *commits: str) -> dict[str, list[str]]:
    """Return the tombstones of these commits. Each has every line that any commit gives it."""
    entries: set[Entry] = set()
    for commit in set(commits):
        entries.update(repo.tree(commit, TOMBSTONE_FOLDER))

    counted: dict[str, Counter[str]] = {}
    for entry, data in repo.read(entries).items():
        memory_id = id_of(entry.path)
        if memory_id:
            counted.setdefault(memory_id, Counter())
            counted[memory_id] |= Counter(parse(data))
    return {memory_id: sorted(marks.elements()) for memory_id, marks in counted.items()}


def lacking(repo: Repo, commit: str, wanted: Tombstones) -> list[str]:
    """Return the ids for which this commit lacks the wanted tombstone, or a line of it."""
    if not wanted:
        return []
    present = read(repo, commit)
    ids = []
    for memory_id, marks in wanted.items():
        if lines(memory_id, marks) - lines(memory_id, present.get(memory_id, ())):
            ids.append(memory_id)
    return sorted(ids)


def reconciled(repo: Repo, ours: str, theirs: str, wanted: Tombstones) -> tuple[str, str]:
    """Extend both commits until the tombstones that they share are equal, so that they merge."""
    if not wanted:
        return ours, theirs
    their_tombstones = read(repo, theirs)
    differing = {}
    for memory_id, marks in read(repo, ours).items():
        if memory_id in their_tombstones and their_tombstones[memory_id] != marks:
            differing[memory_id] = wanted[memory_id]
    return add(repo, ours, differing), add(repo, theirs, differing)


def add(repo: Repo, commit: str, wanted: Tombstones) -> str:
    """Commit the tombstones that this commit lacks. If it lacks none, return the same commit."""
    ids = lacking(repo, commit, wanted)
    if not ids:
        return commit
    contents = [_content(memory_id, wanted[memory_id]) for memory_id in ids]
    changes = {}
    for memory_id, blob in zip(ids, objects.blobs(repo, contents), strict=True):
        path = f"{TOMBSTONE_FOLDER}/{memory_id}"
        changes[path] = Entry(path, blob)
    tree = objects.tree(repo, commit, changes)
    title = ids[0][:8] if len(ids) == 1 else f"{len(ids)} memories"
    return objects.commit(repo, tree, [commit], Message("forget", title, ids))


def _content(memory_id: str, marks_by_line: Sequence[str]) -> bytes:
    text = ""
    for marks in sorted(marks_by_line):
        if marks:
            text += f"{memory_id}:{marks}\n"
        else:
            text += f"{memory_id}\n"
    return text.encode()
