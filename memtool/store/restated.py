"""How often the user has had to say a memory again. Local to this machine, never committed.

Each time is an empty file named `ID.OCCASION`. So counting takes no lock, and a conversation that
is read twice counts once.
"""

import os
from collections import Counter
from contextlib import suppress

from memtool import files, state
from memtool.git.repo import Repo
from memtool.text import short_hash


def record(repo: Repo, memory_id: str, occasion: str, times: int = 1) -> None:
    """Count that the user said a memory again. `occasion` identifies where they said it."""
    for number in range(times):
        mark = short_hash(f"{occasion} {number}")
        files.write(state.RESTATED.of(repo) / f"{memory_id}.{mark}", b"")


def counts(repo: Repo) -> Counter[str]:
    """Return how often each memory was said again, by id."""
    found: Counter[str] = Counter()
    with suppress(OSError):
        for name in os.listdir(state.RESTATED.of(repo)):
            found[name.partition(".")[0]] += 1
    return found


def pass_on(repo: Repo, old_id: str, new_id: str) -> None:
    """Give a memory's count to the one that takes its place. The old one keeps it, for `undo`."""
    for file in list(state.RESTATED.of(repo).glob(f"{old_id}.*")):
        files.write(file.with_stem(new_id), b"")
