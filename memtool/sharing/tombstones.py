"""`forgotten/ID`: the committed record that tells every clone to erase a memory.

The file holds the id, on one line for each time that it was forgotten. A file typed by hand takes
its id from its name, so the id can return; what is committed on top of a tombstone is a new memory.
"""

from __future__ import annotations

import re
from collections.abc import Mapping

from memtool.sharing import objects
from memtool.sharing.notes import UUID
from memtool.store.git import Entry, Repo
from memtool.store.transaction import Message

FOLDER = "forgotten"
Tombstones = Mapping[str, int]  # how often each id was forgotten


def id_of(path: str) -> str | None:
    found = re.fullmatch(f"{FOLDER}/({UUID})", path)
    return found and found[1]


def times(data: bytes) -> int:
    return len(data.split()) or 1


def read(repo: Repo, *commits: str) -> dict[str, int]:
    """Those that any of these commits has."""
    entries = [entry for commit in set(commits) for entry in repo.tree(commit, FOLDER)]
    content = objects.read(repo, entries)
    found: dict[str, int] = {}
    for entry in entries:
        if memory_id := id_of(entry.path):
            found[memory_id] = max(found.get(memory_id, 0), times(content[entry.blob]))
    return found


def lacking(repo: Repo, commit: str, wanted: Tombstones) -> list[str]:
    present = read(repo, commit) if wanted else {}
    return sorted(
        memory_id for memory_id in wanted if present.get(memory_id, 0) < wanted[memory_id]
    )


def add(repo: Repo, commit: str, wanted: Tombstones) -> str:
    """A commit after this one with the tombstones that it lacks; itself if it lacks none."""
    ids = lacking(repo, commit, wanted)
    if not ids:
        return commit
    made = objects.blobs(repo, [f"{memory_id}\n".encode() * wanted[memory_id] for memory_id in ids])
    entries = map(Entry, (f"{FOLDER}/{memory_id}" for memory_id in ids), made)
    tree = objects.tree(repo, commit, {entry.path: entry for entry in entries})
    title = ids[0][:8] if len(ids) == 1 else f"{len(ids)} memories"
    return objects.commit(repo, tree, [commit], Message("forget", title, ids))
