"""What capture keeps on this machine: its spend, its last success, and where it stopped reading."""

from __future__ import annotations

import json
import tempfile
from datetime import date
from typing import Any, NamedTuple

from memtool import files
from memtool.store import dates, layout
from memtool.store.git import Repo

FOLDER = "capture"
_VERSION = 1


class Spend(NamedTuple):
    day: str = ""
    calls: int = 0
    tokens: int = 0


def spend(repo: Repo) -> Spend:
    """What has gone to the judging model today."""
    today = date.today().isoformat()
    kept = Spend(*load(repo, "spend") or ())
    return kept if kept.day == today else Spend(today)


def charge(repo: Repo, tokens: int, calls: int = 0) -> None:
    so_far = spend(repo)
    save(repo, "spend", Spend(so_far.day, so_far.calls + calls, so_far.tokens + tokens))


def note_success(repo: Repo) -> None:
    save(repo, "success", dates.now())


def inbox_problem(repo: Repo) -> str | None:
    """Why no candidate could be written, if that is so."""
    folder = repo.root / layout.INBOX
    try:
        tempfile.TemporaryFile(dir=folder if folder.exists() else repo.root).close()
    except OSError as error:
        return f"{folder} cannot be written: {error.strerror}"
    return None


def load(repo: Repo, name: str) -> Any:
    return files.recall(repo.state / FOLDER / f"{name}.json", _VERSION)


def save(repo: Repo, name: str, value: object) -> None:
    """Unlike a cache, this fails aloud: a spend that is not recorded would lift the cap."""
    content = json.dumps({"key": _VERSION, "value": value})
    files.write(repo.state / FOLDER / f"{name}.json", content.encode())
