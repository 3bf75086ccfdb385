"""What a prompt needs to know of the inbox. It is cached, so that reading it needs no YAML."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from memtool import files, state
from memtool.dates import has_passed
from memtool.errors import MemtoolError
from memtool.git.repo import Repo
from memtool.store import location
from memtool.text import digest


class Summary(NamedTuple):
    """What is known of a candidate without YAML. It is cached, so it holds none of the text."""

    id: str
    handoff: str  # its path, if it is one
    project: str | None
    owner: str | None  # a hash of its user
    session: str | None
    created: str
    expires: str | None
    length: int  # of its text
    origin: Sequence[str]


def summaries(repo: Repo) -> list[Summary]:
    """Return a summary of every user's candidates. The files are read only if one has changed."""
    key = []
    for path in location.inbox_paths(repo):
        with suppress(FileNotFoundError):
            stat = (repo.root / path).stat()
            key.append([stat.st_ino, stat.st_mtime_ns, stat.st_size, digest(path)])
    if not key:
        return []
    key.append([len(Summary._fields)])  # a release with other fields must not use this cache
    cache_file = state.INBOX_SUMMARY.of(repo)
    rows = files.read_json(cache_file, key)
    if rows is None:
        rows = _read_all(repo)
        files.write_json(cache_file, key, rows)
    return [Summary(*row) for row in rows]


def _read_all(repo: Repo) -> list[Summary]:
    from memtool.inbox import candidates  # it loads YAML

    found = []
    for candidate in candidates.read(repo):
        if isinstance(candidate, MemtoolError):
            continue
        memory = candidate.memory
        summary = Summary(
            id=memory.id,
            handoff=memory.path if candidate.is_handoff else "",
            project=memory.project,
            owner=digest(memory.user),
            session=memory.session,
            created=memory.created,
            expires=memory.expires,
            length=len(memory.text),
            origin=candidate.origin,
        )
        found.append(summary)
    return found


def pending(repo: Repo, user: str | None) -> list[Summary]:
    """Return the summaries of the unexpired candidates that this user can see."""
    found = []
    for summary in summaries(repo):
        if summary.owner in (None, digest(user)) and not has_passed(summary.expires):
            found.append(summary)
    return found


def count_waiting(repo: Repo, user: str | None) -> int:
    """Return how many candidates need this user's decision. A hand-off needs none."""
    return len([summary for summary in pending(repo, user) if not summary.handoff])
