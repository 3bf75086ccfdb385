"""The log of failures that happen where nobody is watching: hooks and background work."""

from __future__ import annotations

import json
import time
from contextlib import suppress
from typing import NamedTuple

from memtool import files
from memtool.store.git import Repo

FILE = "failures.jsonl"
KEPT = 200


class Failure(NamedTuple):
    time: float
    source: str
    message: str


def log(repo: Repo, source: str, message: str) -> None:
    """Record a failure, secrets masked. Never raises."""
    from memtool.store import secrets

    entries = [*recent(repo)[-KEPT:], Failure(time.time(), source, secrets.mask(message)[:2000])]
    with suppress(OSError):
        if repo.git_dir.is_dir():
            files.write(repo.state / FILE, "".join(f"{json.dumps(e)}\n" for e in entries).encode())


def recent(repo: Repo, since: float = 0) -> list[Failure]:
    """Failures after a moment, oldest first."""
    with suppress(OSError, ValueError, TypeError):
        lines = (files.read(repo.state / FILE) or b"").splitlines()
        return [entry for line in lines if (entry := Failure(*json.loads(line))).time > since]
    return []
