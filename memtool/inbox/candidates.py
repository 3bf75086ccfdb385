"""Candidates waiting for review: memory files in inbox/, which git ignores."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from memtool import files, secrets, state
from memtool.errors import MemtoolError
from memtool.format import document, layout
from memtool.format.layout import HANDOFF
from memtool.format.memory import PERSONAL, Memory
from memtool.format.unchecked import RawFile
from memtool.git.repo import Repo
from memtool.store import checkouts, lifecycle, location, projects, validation
from memtool.store.location import inbox_paths
from memtool.text import digest

# Header keys that only a candidate has: its evidence, the store it is for, and where it was said.
PRIVATE_KEYS = ("quotes", "store", "checkout")
ENRICH_SOURCE = "enrich:"  # leads the `source` of what `enrich` proposes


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


def locked(repo: Repo) -> AbstractContextManager[None]:
    return files.locked(state.lock(repo, "inbox"), 30)


@lru_cache(maxsize=2000)  # each decision looks through the whole inbox
def parse(path: str, data: bytes, importance_default: str = "normal") -> Candidate:
    memory = document.parse(path, data, importance_default, stored=data)
    header = RawFile(path, data).values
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
    for path in inbox_paths(repo):
        data = validation.read_working(repo, path)
        try:
            if isinstance(data, MemtoolError):
                raise data
            if data is not None:
                yield parse(path, data, importance_default)
        except MemtoolError as error:
            yield error


def put(repo: Repo, text: str, fields: Mapping[str, Any], path: str | None = None) -> Memory:
    """Write a candidate. Keys of `fields` that the schema does not know go in the header too."""
    memory, data = lifecycle.draft(text, {**fields, "status": "candidate"})
    folder = repo.root / layout.INBOX
    with locked(repo):
        if path is None:
            title = secrets.mask(memory.title)
            name = layout.free_name(title, memory.id, lambda n: (folder / f"{n}.md").exists())
            path = f"{layout.INBOX}/{name}.md"
        files.write(repo.root / path, data, durable=True)
    return parse(path, data).memory


def put_handoff(repo: Repo, conversation: str, text: str, fields: Mapping[str, Any]) -> Memory:
    """Write a conversation's hand-off in place of its last."""
    path = f"{HANDOFF}{digest(conversation)}.md"
    return put(repo, text, {**fields, "type": "summary"}, path)
