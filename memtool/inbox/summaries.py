"""What a prompt needs to know of the inbox. It is cached, so that reading it needs no YAML."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from memtool import files, state
from memtool.dates import has_passed
from memtool.errors import MemtoolError
from memtool.git.repo import Repo
from memtool.store import location
from memtool.text import digest

if TYPE_CHECKING:
    from memtool.inbox.candidates import Candidate


class Summary(NamedTuple):
    """What is known of a candidate without YAML. It is cached, so it holds none of the text."""

    id: str
    handoff: str  # its path, if it is one
    project: str | None
    owner: str | None
    session: str | None
    created: str
    expires: str | None
    length: int
    origin: Sequence[str]


def summaries(repo: Repo) -> list[Summary]:
    """Every user's candidates, cheaply."""
    key = []
    for path in location.inbox_paths(repo):
        with suppress(FileNotFoundError):
            stat = (repo.root / path).stat()
            key.append([stat.st_ino, stat.st_mtime_ns, stat.st_size, digest(path)])
    if not key:
        return []
    key.append([len(Summary._fields)])
    rows = files.recall(state.INBOX_SUMMARY.of(repo), key)
    if rows is None:
        from memtool.inbox import candidates

        found = (item for item in candidates.read(repo) if not isinstance(item, MemtoolError))
        rows = [_summary(candidate) for candidate in found]
        files.remember(state.INBOX_SUMMARY.of(repo), key, rows)
    return [Summary(*row) for row in rows]


def _summary(candidate: Candidate) -> Summary:
    m, handoff = candidate.memory, candidate.memory.path if candidate.is_handoff else ""
    times = m.created, m.expires
    return Summary(
        m.id, handoff, m.project, digest(m.user), m.session, *times, len(m.text), candidate.origin
    )


def pending(repo: Repo, user: str | None) -> list[Summary]:
    """This user's unexpired candidates."""
    return [
        g for g in summaries(repo) if g.owner in (None, digest(user)) and not has_passed(g.expires)
    ]


def count_waiting(repo: Repo, user: str | None) -> int:
    """How many candidates need this user's decision. A hand-off needs none."""
    return sum(not found.handoff for found in pending(repo, user))
