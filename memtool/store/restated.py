"""How often the user has had to say a memory again. Local to this machine, never committed.

Each time is an empty file named `ID.SECONDS-OCCASION`. So counting takes no lock, and a
conversation that is read twice counts once.
"""

import os
from collections import Counter
from contextlib import suppress

from memtool import files, state
from memtool.git.repo import Repo
from memtool.text import short_hash


def record(repo: Repo, memory_id: str, said_at: float, occasion: str, times: int) -> None:
    """Count that the user said a memory again. `occasion` identifies where they said it."""
    for number in range(times):
        mark = short_hash(f"{occasion} {number}")
        files.write(state.RESTATED.of(repo) / f"{memory_id}.{int(said_at)}-{mark}", b"")


def counts(repo: Repo) -> Counter[str]:
    """Return how often each memory was said again, by id."""
    found: Counter[str] = Counter()
    with suppress(OSError):
        for name in os.listdir(state.RESTATED.of(repo)):
            found[name.partition(".")[0]] += 1
    return found


def last_time(repo: Repo, memory_id: str) -> float:
    """Return when the user last said a memory again, or 0 if they never did."""
    latest = 0
    for file in state.RESTATED.of(repo).glob(f"{memory_id}.*-*"):
        seconds = file.suffix.removeprefix(".").rpartition("-")[0]
        latest = max(latest, int(seconds))
    return latest


def pass_on(repo: Repo, old_id: str, new_id: str) -> None:
    """Give a memory's count to the one that takes its place. The old one keeps it, for `undo`."""
    for file in list(state.RESTATED.of(repo).glob(f"{old_id}.*")):
        files.write(file.with_stem(new_id), b"")
