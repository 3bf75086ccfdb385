"""What capture keeps on this machine: its spend, its last success, and where it stopped reading."""

import json
import tempfile
import time
from contextlib import AbstractContextManager
from datetime import date, datetime
from pathlib import Path
from typing import Any, NamedTuple

from memtool import files, secrets, state
from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.format import layout
from memtool.git.repo import Repo
from memtool.inbox import summaries
from memtool.store import failures

_VERSION = 1
PATIENCE = 300.0  # seconds to wait for another capture, and for one to work in the background


class Spend(NamedTuple):
    day: str = ""
    calls: int = 0
    tokens: int = 0


def locked(repo: Repo, timeout: float) -> AbstractContextManager[None]:
    """Captures run one at a time."""
    return files.locked(state.lock(repo, "capture"), timeout)


def spend(repo: Repo) -> Spend:
    """What has gone to the judging model today."""
    today = date.today().isoformat()
    kept = Spend(*load(repo, "spend") or ())
    return kept if kept.day == today else Spend(today)


def charge(repo: Repo, tokens: int, calls: int = 0) -> None:
    so_far = spend(repo)
    save(repo, "spend", Spend(so_far.day, so_far.calls + calls, so_far.tokens + tokens))


def note_success(repo: Repo) -> None:
    save(repo, "success", time.time())


def inbox_problem(repo: Repo) -> str | None:
    """Why no candidate could be written, if that is so."""
    folder = repo.root / layout.INBOX
    try:
        tempfile.TemporaryFile(dir=folder if folder.exists() else repo.root).close()
    except OSError as error:
        return f"{folder} cannot be written: {error.strerror}"
    return None


def note_failure(repo: Repo, error: MemtoolError) -> None:
    """Log a failure, once for as long as it lasts: the user is told of each entry."""
    last, message = load(repo, "success") or 0, secrets.mask(str(error))
    if all(entry.message != message for entry in failures.recent(repo, last)):
        failures.log(repo, "capture", message)


def last_success(repo: Repo) -> str | None:
    moment = load(repo, "success")
    if not moment:
        return None
    return datetime.fromtimestamp(moment).astimezone().isoformat(timespec="seconds")


def file(repo: Repo, name: str) -> Path:
    return state.CAPTURE.of(repo) / f"{name}.json"


def load(repo: Repo, name: str) -> Any:
    return files.recall(file(repo, name), _VERSION)


def save(repo: Repo, name: str, value: object) -> None:
    """Unlike a cache, this fails aloud: a spend that is not recorded would lift the cap."""
    content = json.dumps({"key": _VERSION, "value": value})
    files.write(file(repo, name), content.encode())


def capture_status(ctx: Context) -> dict[str, Any]:
    """Today's spend on the judging model, the last success, and the state of the inbox."""
    today, problem = spend(ctx.repo), inbox_problem(ctx.repo)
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
