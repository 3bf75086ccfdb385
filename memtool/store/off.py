"""Turning memtool off in a repository, and telling later whether it was off at some time.

What was said or written while memtool was off stays private after `project on`. So the repository
keeps a list of those periods beside the marker that `checkouts.is_off` looks for.
"""

import math
import os
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from memtool import files, state
from memtool.errors import MemtoolError
from memtool.git.repo import Repo
from memtool.store import checkouts, past_checkouts, projects
from memtool.text import short_hash


class Period(NamedTuple):
    """A span of time, in seconds since the epoch."""

    start: float
    end: float

    def includes(self, when: float) -> bool:
        # Transcripts and commits give whole seconds, so the second in which it began counts.
        return math.floor(self.start) <= when <= self.end


def turn_off(store: Repo, root: Path) -> None:
    """Turn memtool off in a repository. The marker's modification time says since when."""
    marker = checkouts.off_marker(root)
    if not marker.exists():
        marker.touch()
    past_checkouts.record(store, root)
    for worktree in Repo(root).common_dir().glob("worktrees/*/gitdir"):
        git_file = worktree.parent / os.fsdecode(worktree.read_bytes()).strip()
        past_checkouts.record(store, git_file.parent)


def turn_on(store: Repo, root: Path) -> None:
    """Turn memtool on again in a repository, and record the period for which it was off."""
    marker = checkouts.off_marker(root)
    if not marker.exists():
        return
    past_checkouts.record(store, root)
    periods = [*_ended_periods(root), Period(marker.stat().st_mtime, time.time())]
    lines = [f"{period.start} {period.end}\n" for period in periods]
    # The period is written first, so that a kill between the two steps leaves memtool off.
    files.write(_periods_file(root), "".join(lines).encode(), durable=True)
    marker.unlink()


def was_off(store: Repo, folder: Path, when: float) -> bool:
    """Return whether work that was done in a folder at this time must be left alone.

    That is so if memtool was off there then, and for all of a repository's past while it is off.
    """
    return covers(off_periods(store, folder), when)


def covers(periods: Iterable[Period], when: float) -> bool:
    """Return whether one of these periods includes a time."""
    return any(period.includes(when) for period in periods)


def note_session(store: Repo, session: str) -> None:
    """Record that a conversation went on while memtool was off. Some transcripts have no times."""
    file = _session_file(store, session)
    if store.git_dir.is_dir() and not file.exists():
        files.write(file, b"")


def was_off_in_session(store: Repo, session: str | None) -> bool:
    """Return whether `note_session` was called for this conversation."""
    return session is not None and _session_file(store, session).exists()


def off_periods(store: Repo, folder: Path) -> list[Period]:
    """Return the periods whose work in a folder must be left alone. The folder may be gone."""
    periods = _periods_around(folder)
    past = past_checkouts.find(store, folder)
    if past is None:
        return periods
    main = past.surviving_root()
    if main is not None and not os.path.isdir(folder):  # a worktree that was removed
        periods += _periods_around(main)
    if past.first_off is not None:
        periods += _periods_of_former_repository(folder, past.first_off, main)
    return periods


def periods_by_project(store: Repo, known: projects.Known) -> dict[str, list[Period]]:
    """Return `off_periods` for each of these projects that has a repository that was ever off."""
    found: dict[str, list[Period]] = {}
    for root in past_checkouts.roots_ever_off(store):
        for name in projects.matches(checkouts.inspect(root, store), known):
            found.setdefault(name, []).extend(_periods_around(root))
    return found


def _periods_of_former_repository(
    folder: Path, first_off: float, main: Path | None
) -> list[Period]:
    """A repository that was deleted took its list with it, so it counts as off until the end."""
    if main is not None and checkouts.created_at(main) <= first_off:
        return []  # it is still there, and has its own list
    root = checkouts.root_of(Path(os.path.realpath(folder)))
    if root is not None and checkouts.created_at(root) > first_off:
        return [Period(0, checkouts.created_at(root))]  # another one has taken its place
    if os.path.isdir(folder):
        return []
    return [Period(0, math.inf)]


def _periods_around(folder: Path) -> list[Period]:
    if checkouts.is_off(folder):
        return [Period(0, math.inf)]
    periods = []
    for root in checkouts.enclosing_roots(folder):
        periods += _ended_periods(root)
    return periods


def _ended_periods(root: Path) -> list[Period]:
    file = _periods_file(root)
    periods = []
    for number, line in enumerate((files.read(file) or b"").splitlines(), 1):
        try:
            start, end = line.split()
            periods.append(Period(float(start), float(end)))
        except ValueError:
            cause = "this is not the start and end of a period in which memtool was off"
            raise MemtoolError(cause, "correct or delete the line", str(file), number) from None
    return periods


def _session_file(store: Repo, session: str) -> Path:
    return state.CAPTURE.of(store) / f"off-{short_hash(session)}"


def _periods_file(root: Path) -> Path:
    return Repo(root).common_dir() / "memtool-was-off"
