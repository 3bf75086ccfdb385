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
    """One act of forgetting. `repeat` tells equal lines apart."""

    id: str
    marks: str
    repeat: int

    def covers(self, note: RawFile) -> bool:
        return not self.marks or note.mark in self.marks.split(",")


def lines(memory_id: str, marks: Sequence[str]) -> set[Line]:
    return {Line(memory_id, m, n) for m, count in Counter(marks).items() for n in range(count)}


def extended(wanted: Tombstones, notes: Iterable[RawFile]) -> dict[str, Sequence[str]]:
    """With one more line for each id that these versions have."""
    marks: dict[str, set[str]] = {}
    for note in notes:
        marks.setdefault(note.id, set()).add(note.mark if is_derived(note.id) else "")
    return {**wanted, **{i: [*wanted.get(i, ()), ",".join(sorted(marks[i]))] for i in marks}}


def id_of(path: str) -> str | None:
    found = re.fullmatch(f"{FOLDER}/({UUID})", path)
    return found and found[1]


def parse(data: bytes) -> list[str]:
    return [word.partition(":")[2] for word in data.decode(errors="replace").split()] or [""]


def read(repo: Repo, *commits: str) -> dict[str, list[str]]:
    """Those that any of these commits has."""
    entries = {entry for commit in set(commits) for entry in repo.tree(commit, FOLDER)}
    content = repo.read(entries)
    found: dict[str, Counter[str]] = {}
    for entry in entries:
        if memory_id := id_of(entry.path):
            found[memory_id] = found.get(memory_id, Counter()) | Counter(parse(content[entry.blob]))
    return {memory_id: sorted(marks.elements()) for memory_id, marks in found.items()}


def lacking(repo: Repo, commit: str, wanted: Tombstones) -> list[str]:
    present = read(repo, commit) if wanted else {}
    return sorted(i for i in wanted if lines(i, wanted[i]) - lines(i, present.get(i, ())))


def reconciled(repo: Repo, ours: str, theirs: str, wanted: Tombstones) -> tuple[str, str]:
    """Two commits that agree on each tombstone that both have, so that they merge cleanly."""
    one, other = (read(repo, commit) if wanted else {} for commit in (ours, theirs))
    differing = {i: wanted[i] for i in one if one[i] != other.get(i, one[i])}
    return add(repo, ours, differing), add(repo, theirs, differing)


def add(repo: Repo, commit: str, wanted: Tombstones) -> str:
    """A commit after this one with the tombstones that it lacks; itself if it lacks none."""
    ids = lacking(repo, commit, wanted)
    if not ids:
        return commit
    texts = ("".join(f"{i}:{m}".rstrip(":") + "\n" for m in sorted(wanted[i])) for i in ids)
    made = objects.blobs(repo, [text.encode() for text in texts])
    entries = map(Entry, (f"{FOLDER}/{memory_id}" for memory_id in ids), made)
    tree = objects.tree(repo, commit, {entry.path: entry for entry in entries})
    title = ids[0][:8] if len(ids) == 1 else f"{len(ids)} memories"
    return objects.commit(repo, tree, [commit], Message("forget", title, ids))
