"""`forgotten/ID`: the committed record that tells every clone to erase a memory.

The file has a line for each time that the id was forgotten. A file typed by hand takes its id from
its name, which another memory may share, so its line also has the marks of its versions: `ID:a,b`.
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

FOLDER = "forgotten"
Tombstones = Mapping[str, Sequence[str]]  # for each id, the marks on each of its lines


class Line(NamedTuple):
    """A line of a tombstone, written by one `forget`. `repeat` numbers lines that are equal."""

    id: str
    marks: str
    repeat: int

    def covers(self, note: RawFile) -> bool:
        return not self.marks or note.mark in self.marks.split(",")


def lines(memory_id: str, marks: Sequence[str]) -> set[Line]:
    return {Line(memory_id, m, n) for m, count in Counter(marks).items() for n in range(count)}


def extended(wanted: Tombstones, notes: Iterable[RawFile]) -> dict[str, Sequence[str]]:
    """These tombstones, with one more line for each id that these versions have."""
    marks: dict[str, set[str]] = {}
    for note in notes:
        marks.setdefault(note.id, set()).add(note.mark if is_derived(note.id) else "")
    return {**wanted, **{i: [*wanted.get(i, ()), ",".join(sorted(marks[i]))] for i in marks}}


def id_of(path: str) -> str | None:
    found = re.fullmatch(f"{FOLDER}/({UUID})", path)
    return found and found[1]


def parse(data: bytes) -> list[str]:
    """The marks on each line of a tombstone's file."""
    return [word.partition(":")[2] for word in data.decode(errors="replace").split()] or [""]


def read(repo: Repo, *commits: str) -> dict[str, list[str]]:
    """The tombstones that any of these commits has."""
    entries = {entry for commit in set(commits) for entry in repo.tree(commit, FOLDER)}
    found: dict[str, Counter[str]] = {}
    for entry, data in repo.read(entries).items():
        if memory_id := id_of(entry.path):
            found[memory_id] = found.get(memory_id, Counter()) | Counter(parse(data))
    return {memory_id: sorted(marks.elements()) for memory_id, marks in found.items()}


def lacking(repo: Repo, commit: str, wanted: Tombstones) -> list[str]:
    """The ids for which this commit lacks the wanted tombstone, or a line of it."""
    present = read(repo, commit) if wanted else {}
    return sorted(i for i in wanted if lines(i, wanted[i]) - lines(i, present.get(i, ())))


def reconciled(repo: Repo, ours: str, theirs: str, wanted: Tombstones) -> tuple[str, str]:
    """Extend both commits until the tombstones that they share are equal, so that they merge."""
    one, other = (read(repo, commit) if wanted else {} for commit in (ours, theirs))
    differing = {i: wanted[i] for i in one if one[i] != other.get(i, one[i])}
    return add(repo, ours, differing), add(repo, theirs, differing)


def add(repo: Repo, commit: str, wanted: Tombstones) -> str:
    """Commit the tombstones that this commit lacks. If it lacks none, give the same commit."""
    ids = lacking(repo, commit, wanted)
    if not ids:
        return commit
    texts = ("".join(f"{i}:{m}".rstrip(":") + "\n" for m in sorted(wanted[i])) for i in ids)
    made = objects.blobs(repo, [text.encode() for text in texts])
    entries = map(Entry, (f"{FOLDER}/{memory_id}" for memory_id in ids), made)
    tree = objects.tree(repo, commit, {entry.path: entry for entry in entries})
    title = ids[0][:8] if len(ids) == 1 else f"{len(ids)} memories"
    return objects.commit(repo, tree, [commit], Message("forget", title, ids))
