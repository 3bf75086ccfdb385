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
from memtool.store.forgotten import Forgotten, WasForgotten
from memtool.text import digest

# Header keys that only a candidate has: its evidence, the store it is for, and where it was said.
PRIVATE_KEYS = ("quotes", "store", "checkout")
ENRICH_SOURCE = "enrich:"  # the start of the `source` of what `enrich` proposes
EXPIRED = f"{layout.INBOX}/expired_"  # the start of the path of a candidate that was set aside
_LOCK_TIMEOUT = 30  # seconds


class Candidate(NamedTuple):
    """A proposed memory, the lines it came from, and the live memories that it might replace.

    `origin` is where it was said: the lines of `Checkout.described`, and then one for its project.
    That is `named NAME` if the user named the project, and `project NAME` if the checkout did.
    """

    memory: Memory
    quotes: Sequence[str] = ()
    similar: Sequence[Memory] = ()
    origin: Sequence[str] = ()

    @property
    def committed(self) -> bool:
        """Whether it is a committed file with `status: candidate`, and not a file in inbox/."""
        return not self.memory.path.startswith(f"{layout.INBOX}/")

    @property
    def is_handoff(self) -> bool:
        return self.memory.path.startswith(HANDOFF)

    @property
    def goes_to_team(self) -> bool:
        """Whether accepting it would send text to a team that does not have it yet."""
        return self.memory.store != PERSONAL and not self.committed

    def to_json(self) -> dict[str, Any]:
        similar = [memory.to_json() for memory in self.similar]
        return {**self.memory.to_json(), "quotes": list(self.quotes), "similar": similar}


def locked(repo: Repo) -> AbstractContextManager[None]:
    """Hold the lock that every write into the inbox takes."""
    return files.locked(state.lock(repo, "inbox"), _LOCK_TIMEOUT)


@lru_cache(maxsize=2000)  # each decision looks through the whole inbox
def parse(path: str, data: bytes, importance_default: str = "normal") -> Candidate:
    """Return the candidate in a file of the inbox, or raise if the file is invalid."""
    memory = document.parse(path, data, importance_default, stored=data)
    header = RawFile(path, data).values
    project = None if memory.project == "global" else memory.project
    store = str(header.get("store") or PERSONAL)
    memory = memory._replace(status="candidate", project=project, store=store)

    quotes = header.get("quotes")
    if not isinstance(quotes, list):
        quotes = [quotes]
    quotes = [str(quote) for quote in quotes if quote]
    return Candidate(memory, quotes, origin=_origin(header.get("checkout"), project or "global"))


def _origin(checkout: object, project: str) -> list[str]:
    if isinstance(checkout, list):
        return [str(line) for line in checkout]
    # Earlier releases stored only the folder. It counts if that project is still there.
    if checkout and isinstance(checkout, str):
        try:
            found = checkouts.inspect(Path(checkout), Repo(location.home()))
        except checkouts.BrokenRepository:
            return []
        if projects.has_name(found, project):
            return [*found.described(), f"project {project}"]
    return []


def read(repo: Repo, importance_default: str = "normal") -> Iterator[Candidate | MemtoolError]:
    """Yield every user's candidates. For a file that cannot be read, yield the error."""
    for path in location.inbox_paths(repo):
        if path.startswith(EXPIRED):
            continue
        try:
            data = validation.require_working(repo, path)
            if data is not None:
                yield parse(path, data, importance_default)
        except MemtoolError as error:
            yield error


def put(repo: Repo, text: str, fields: Mapping[str, Any], path: str | None = None) -> Memory:
    """Write a candidate. Keys of `fields` that the schema does not know go in the header too."""
    memory, data = lifecycle.draft(text, {**fields, "status": "candidate"})

    def is_taken(name: str) -> bool:
        return (repo.root / layout.INBOX / f"{name}.md").exists()

    with locked(repo):
        if path is None:
            name = layout.free_name(secrets.mask(memory.title), memory.id, is_taken)
            path = f"{layout.INBOX}/{name}.md"
        _write_checked(repo, path, data)
    return parse(path, data).memory


def put_handoff(repo: Repo, conversation: str, text: str, fields: Mapping[str, Any]) -> Memory:
    """Write a conversation's hand-off in place of its last, without any forgotten sentences."""
    text = Forgotten(repo).removed_from(text)
    if not text.strip():
        raise WasForgotten()
    path = f"{HANDOFF}{digest(conversation)}.md"
    return put(repo, text, {**fields, "type": "summary"}, path)


def write(repo: Repo, path: str, data: bytes) -> None:
    """Write a file into the inbox. Raise `WasForgotten` if it would bring back forgotten text."""
    with locked(repo):
        _write_checked(repo, path, data)


def _write_checked(repo: Repo, path: str, data: bytes) -> None:
    """The caller holds the lock, so that no `forget` can finish between the check and the write."""
    file = repo.root / path
    Forgotten(repo).refuse(path, data, {path: files.read(file)})
    files.write(file, data, durable=True)
