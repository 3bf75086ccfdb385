"""The log of failures that happen where nobody is watching: hooks and background work."""

import json
import time
from contextlib import suppress
from typing import NamedTuple

from memtool import files, state
from memtool.git.repo import Repo

KEPT = 200


class Failure(NamedTuple):
    time: float
    source: str
    message: str


def log(repo: Repo, source: str, message: str) -> None:
    """Record a failure, secrets masked. Never raises."""
    from memtool import secrets

    entries = [*recent(repo)[-KEPT:], Failure(time.time(), source, secrets.mask(message)[:2000])]
    lines = "".join(f"{json.dumps(entry)}\n" for entry in entries)
    with suppress(OSError):
        if repo.git_dir.is_dir():
            files.write(state.FAILURES.of(repo), lines.encode())


def recent(repo: Repo, since: float = 0) -> list[Failure]:
    """Failures after a moment, oldest first."""
    try:
        lines = (files.read(state.FAILURES.of(repo)) or b"").splitlines()
        entries = [Failure(*json.loads(line)) for line in lines]
        return [entry for entry in entries if entry.time > since]
    except (OSError, ValueError, TypeError):  # a damaged log must not cause another failure
        return []
