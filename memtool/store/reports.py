"""What background work had to say, kept until the user can be told.

A sync, capture or enrich that runs in the background has no terminal. Each of its messages is saved
here, shown once when the next conversation starts, and listed by `status` for a week after that.

Each report is one file, so that processes need no lock. Its name is a hash of its text, so that a
message that every run repeats is saved only once.
"""

import json
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from memtool import files, state
from memtool.git.repo import Repo
from memtool.progress import Notify
from memtool.text import digest, short_hash

_KEPT_SECONDS = 7 * 86400
_UNSEEN = ".unseen"
_SEEN = ".seen"


class Report(NamedTuple):
    """One message. `source` is the command that gave it, such as "sync"."""

    time: float
    source: str
    message: str
    file: Path
    quotes: Sequence[str] = ()

    def __str__(self) -> str:
        return f"{self.source}: {self.message}"


def save(
    repo: Repo,
    user: str | None,
    source: str,
    message: str,
    *,
    quotes: Sequence[str] = (),
    event: str = "",
) -> None:
    """Keep a message for this user, with its secrets masked. It never raises.

    `quotes` has the whole titles of the memories that it quotes in part, by which `forget` finds
    it. Equal messages are saved once, unless they are about a different `event`.
    """
    from memtool import secrets  # slow to import, and the hook only reads reports

    message = secrets.mask(message)
    name = f"{_owner(user)}-{short_hash(source + message + event)}"
    file = state.REPORTS.of(repo) / f"{name}{_UNSEEN}"
    with suppress(OSError):
        _delete_old(repo)
        if not file.with_suffix(_SEEN).exists():
            files.write(file, json.dumps([time.time(), source, message, *quotes]).encode())


@contextmanager
def collecting(repo: Repo, user: str | None, source: str) -> Iterator[Notify]:
    """Give a `notify` function whose messages are saved when the block ends, however it ends."""
    messages: list[str] = []
    try:
        yield messages.append
    finally:
        for message in messages:
            save(repo, user, source, message)


def unseen(repo: Repo, user: str | None) -> list[Report]:
    """The reports that no conversation has shown yet, oldest first."""
    return _read(repo, f"{_owner(user)}-*{_UNSEEN}")


def recent(repo: Repo, user: str | None) -> list[Report]:
    """The unseen reports and those of the last week, oldest first."""
    found = []
    for report in _read(repo, f"{_owner(user)}-*"):
        if not _is_old(report):
            found.append(report)
    return found


def claim(reports: Iterable[Report]) -> list[Report]:
    """Mark reports as seen, and give those that no other process marked first."""
    claimed = []
    for report in reports:
        with suppress(OSError):
            report.file.replace(report.file.with_suffix(_SEEN))
            claimed.append(report)
    return claimed


def discard(repo: Repo, is_unwanted: Callable[[str], bool]) -> None:
    """Delete every user's reports whose message is unwanted."""
    for report in _read(repo, "*"):
        if any(is_unwanted(text) for text in (report.message, *report.quotes)):
            report.file.unlink(missing_ok=True)


def _read(repo: Repo, pattern: str) -> list[Report]:
    found = []
    for file in state.REPORTS.of(repo).glob(pattern):
        with suppress(OSError, ValueError):  # another process may be renaming it
            saved_at, source, message, *quotes = json.loads(file.read_bytes())
            found.append(Report(saved_at, source, message, file, quotes))
    return sorted(found)


def _is_old(report: Report) -> bool:
    return report.file.suffix == _SEEN and report.time < time.time() - _KEPT_SECONDS


def _delete_old(repo: Repo) -> None:
    for report in _read(repo, f"*{_SEEN}"):
        if _is_old(report):
            report.file.unlink(missing_ok=True)


def _owner(user: str | None) -> str:
    """A report may name a private memory, so only the user whose work made it is shown it."""
    return digest(user) or "all"
