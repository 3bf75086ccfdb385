"""Candidates waiting for review: memory files in inbox/, which git ignores."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from memtool import files
from memtool.errors import MemtoolError
from memtool.store import checkouts, dates, layout, location, projects
from memtool.store.git import Repo
from memtool.store.memory import PERSONAL, Memory

# Header keys that only a candidate has: its evidence, the store it is for, and where it was said.
PRIVATE_KEYS = ("quotes", "store", "checkout")
HANDOFF = f"{layout.INBOX}/handoff_"
GLANCES = "inbox.json"


class Candidate(NamedTuple):
    """A proposed memory, the lines it came from, and the live memories that it might replace."""

    memory: Memory
    quotes: Sequence[str] = ()
    similar: Sequence[Memory] = ()
    origin: Sequence[str] = ()  # where it was said, as `Checkout.described` has it

    @property
    def committed(self) -> bool:
        return not self.memory.path.startswith(f"{layout.INBOX}/")

    @property
    def is_handoff(self) -> bool:
        return self.memory.path.startswith(HANDOFF)

    def to_json(self) -> dict[str, Any]:
        similar = [memory.to_json() for memory in self.similar]
        return {**self.memory.to_json(), "quotes": list(self.quotes), "similar": similar}


class Glance(NamedTuple):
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


def paths(repo: Repo) -> list[str]:
    found = (file for file in (repo.root / layout.INBOX).glob("*.md") if file.is_file())
    return sorted(f"{layout.INBOX}/{file.name}" for file in found if file.name[0] != ".")


def locked(repo: Repo) -> AbstractContextManager[None]:
    return files.locked(repo.state / "inbox.lock", 30)


@lru_cache(maxsize=2000)  # each decision looks through the whole inbox
def parse(path: str, data: bytes, importance_default: str = "normal") -> Candidate:
    from memtool.store import document, yamltext

    memory = document.parse(path, data, importance_default)
    header = yamltext.Parsed(document.split(files.decode(data, path), path).header, path).values
    quotes, store, checkout = (header.get(key) for key in PRIVATE_KEYS)
    quotes = quotes if isinstance(quotes, list) else [quotes]
    project = None if memory.project == "global" else memory.project
    memory = memory._replace(status="candidate", project=project, store=str(store or PERSONAL))
    origin = checkout if isinstance(checkout, list) else []
    if checkout and isinstance(checkout, str):  # a bare folder, which must still be there
        found = checkouts.inspect(Path(checkout), Repo(location.home()))
        if projects.has_name(found, project or "global"):
            origin = [*found.described(), f"project {project or 'global'}"]
    return Candidate(memory, [str(q) for q in quotes if q], origin=[*map(str, origin)])


def read(repo: Repo, importance_default: str = "normal") -> Iterator[Candidate | MemtoolError]:
    """Every user's candidates, or for a file that cannot be read what is wrong with it."""
    from memtool.store import validation

    for path in paths(repo):
        data = validation.read_working(repo, path)
        try:
            if isinstance(data, MemtoolError):
                raise data
            if data is not None:
                yield parse(path, data, importance_default)
        except MemtoolError as error:
            yield error


def load(repo: Repo, importance_default: str = "normal") -> tuple[list[Memory], list[MemtoolError]]:
    """Every user's candidates, and what is wrong with those that cannot be read."""
    found = list(read(repo, importance_default))
    memories = [item.memory for item in found if isinstance(item, Candidate)]
    return memories, [item for item in found if isinstance(item, MemtoolError)]


def put(repo: Repo, text: str, fields: Mapping[str, Any], path: str | None = None) -> Memory:
    """Write a candidate. Keys of `fields` that the schema does not know go in the header too."""
    from memtool.store import lifecycle, secrets

    memory, data = lifecycle.draft(text, {**fields, "status": "candidate"})
    folder = repo.root / layout.INBOX
    with locked(repo):
        if path is None:
            title = secrets.mask(memory.title)
            name = layout.free_name(title, memory.id, lambda n: (folder / f"{n}.md").exists())
            path = f"{layout.INBOX}/{name}.md"
        files.write(repo.root / path, data, durable=True)
    return parse(path, data).memory


def expired(expires: str | None) -> bool:
    return bool(expires and dates.timestamp(expires, end_of_day=True) <= time.time())


def glances(repo: Repo) -> list[Glance]:
    """Every user's candidates, cheaply."""
    key = []
    for path in paths(repo):
        with suppress(FileNotFoundError):
            stat = (repo.root / path).stat()
            key.append([stat.st_ino, stat.st_mtime_ns, stat.st_size, digest(path)])
    if not key:
        return []
    key.append([len(Glance._fields)])
    rows = files.recall(repo.state / GLANCES, key)
    if rows is None:
        rows = [_glance(found) for found in read(repo) if isinstance(found, Candidate)]
        files.remember(repo.state / GLANCES, key, rows)
    return [Glance(*row) for row in rows]


def _glance(candidate: Candidate) -> Glance:
    m, handoff = candidate.memory, candidate.memory.path if candidate.is_handoff else ""
    times = m.created, m.expires
    return Glance(
        m.id, handoff, m.project, digest(m.user), m.session, *times, len(m.text), candidate.origin
    )


def pending(repo: Repo, user: str | None) -> list[Glance]:
    """This user's unexpired candidates."""
    return [g for g in glances(repo) if g.owner in (None, digest(user)) and not expired(g.expires)]


def waiting(repo: Repo, user: str | None) -> int:
    """How many candidates need this user's decision. A hand-off needs none."""
    return sum(not found.handoff for found in pending(repo, user))


def digest(name: str | None) -> str | None:
    """Stands for a name in local records, which must hold nothing that is to be forgotten."""
    import hashlib

    if not name:
        return None
    return hashlib.sha256(name.casefold().encode(errors="replace")).hexdigest()[:20]
