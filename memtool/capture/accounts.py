"""What capture keeps on this machine: its spend, its last success, and where it stopped reading."""

import json
import math
import tempfile
import time
from contextlib import AbstractContextManager
from datetime import date, datetime
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

from memtool import files, secrets, state
from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.format import layout
from memtool.git.repo import Repo
from memtool.inbox import summaries
from memtool.store import failures

_VERSION = 1
LOCK_TIMEOUT = 300.0  # seconds to wait for another capture, and for one to work in the background


class CaptureStatus(TypedDict):
    """`waiting` counts the candidates, and `inbox_problem` says why none could be written."""

    model: str
    calls_today: int
    tokens_today: int
    daily_tokens: int
    last_success: str | None
    waiting: int
    inbox_writable: bool
    inbox_problem: str | None


class Spend(NamedTuple):
    """What went to the language model on one day."""

    day: str = ""
    calls: int = 0
    tokens: int = 0


def deadline(*, background: bool) -> float:
    """Return when work must stop, by `time.monotonic`. A background process is ended in time."""
    if background:
        return time.monotonic() + LOCK_TIMEOUT
    return math.inf


def locked(repo: Repo, timeout: float) -> AbstractContextManager[None]:
    """Hold the lock that makes captures run one at a time."""
    return files.locked(state.lock(repo, "capture"), timeout)


def spend(repo: Repo) -> Spend:
    """Return what has gone to the language model today."""
    today = date.today().isoformat()
    row = load(repo, "spend")
    if row and Spend(*row).day == today:
        return Spend(*row)
    return Spend(today)


def charge(repo: Repo, tokens: int, calls: int = 0) -> None:
    """Add to today's spend."""
    so_far = spend(repo)
    save(repo, "spend", Spend(so_far.day, so_far.calls + calls, so_far.tokens + tokens))


def note_success(repo: Repo) -> None:
    save(repo, "success", time.time())


def inbox_problem(repo: Repo) -> str | None:
    """Return why no candidate could be written, or None if one could."""
    folder = repo.root / layout.INBOX
    try:
        if folder.exists():
            tempfile.TemporaryFile(dir=folder).close()
        else:  # it will be made there
            tempfile.TemporaryFile(dir=repo.root).close()
    except OSError as error:
        return f"{folder} cannot be written: {error.strerror}"
    return None


def note_failure(repo: Repo, error: MemtoolError) -> None:
    """Log a failure, once for as long as it lasts: the user is told of each entry."""
    since_last_success = failures.recent(repo, load(repo, "success") or 0)
    message = secrets.mask(str(error))
    if all(entry.message != message for entry in since_last_success):
        failures.log(repo, "capture", message)


def last_success(repo: Repo) -> str | None:
    """Return the time of the last capture in which nothing failed."""
    seconds = load(repo, "success")
    if not seconds:
        return None
    return datetime.fromtimestamp(seconds).astimezone().isoformat(timespec="seconds")


def file(repo: Repo, name: str) -> Path:
    return state.CAPTURE.of(repo) / f"{name}.json"


def load(repo: Repo, name: str) -> Any:
    """Return what `save` stored under this name, or None."""
    return files.read_json(file(repo, name), _VERSION)


def save(repo: Repo, name: str, value: object) -> None:
    """Store a JSON value. Unlike a cache it raises on failure, as a lost spend lifts the cap."""
    content = json.dumps({"key": _VERSION, "value": value})
    files.write(file(repo, name), content.encode())


def capture_status(ctx: Context) -> CaptureStatus:
    """Return today's spend on the language model, the last success, and the state of the inbox."""
    today = spend(ctx.repo)
    problem = inbox_problem(ctx.repo)
    return {
        "model": ctx.settings["capture.model"],
        "calls_today": today.calls,
        "tokens_today": today.tokens,
        "daily_tokens": ctx.settings["capture.daily_tokens"],
        "last_success": last_success(ctx.repo),
        "waiting": summaries.count_waiting(ctx.repo, ctx.reader),
        "inbox_writable": problem is None,
        "inbox_problem": problem,
    }
