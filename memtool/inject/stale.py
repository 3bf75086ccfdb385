"""Whether the code that a memory is about has changed since the memory was last true."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from memtool import dates, files, state
from memtool.format.memory import PERSONAL, Memory
from memtool.git.repo import Repo, nul_split
from memtool.index.library import Library
from memtool.inject import globs, ledger
from memtool.store import checkouts, projects

MAX_COMMITS = 50
_NAMED_FILES = 500  # past this, git is slow to pick out their commits


class Stale(NamedTuple):
    """A memory, those of its files that changed or went, and the commits that did it."""

    memory: Memory
    changed: list[str]
    gone: list[str]
    commits: list[dict[str, str]]

    def to_json(self) -> dict[str, Any]:
        evidence = {"changed": self.changed, "gone": self.gone, "commits": self.commits}
        return self.memory.to_json() | evidence


class Staleness:
    """Compares memories with the commit that a project's folder is at."""

    def __init__(self, library: Library, checkout: checkouts.Checkout) -> None:
        self._library, self._checkout, self._repo = library, checkout, Repo(checkout.root)
        self._head = self._repo.head() if checkout.is_repository else None
        self._diffs: dict[str, dict[str, bool]] = {}

    def stale_ids(self, memories: Iterable[Memory]) -> set[str]:
        """Cached until the project's next commit, so that most prompts need no git."""
        folder = state.CONVERSATIONS.of(self._library.view(PERSONAL).snapshot.repo)
        cache = folder / f"{ledger.name_for(str(self._checkout.root))}.json"
        known = files.recall(cache, self._head) or {}
        keys = {ledger.name_for(m.id, m.verified_at, m.updated, m.paths): m for m in memories}
        if new := {key: bool(self.examine(m, 1)) for key, m in keys.items() if key not in known}:
            files.remember(cache, self._head, known := known | new)
        return {memory.id for key, memory in keys.items() if known[key]}

    def examine(self, memory: Memory, limit: int = MAX_COMMITS) -> Stale | None:
        base = self._head and memory.verified_at != self._head and self._base(memory)
        if not base:
            return None
        if base not in self._diffs:
            changes = self._repo.changes(base, str(self._head))
            self._diffs[base] = {path: entry is not None for path, entry in changes.items()}
        exists = self._diffs[base]
        touched = globs.matching(memory.paths, exists, self._checkout.root.as_posix())
        # With no commit to blame, the folder is merely at an older one.
        if not (commits := touched and self._commits(base, touched, limit)):
            return None
        gone = [path for path in touched if not exists[path]]
        return Stale(memory, [path for path in touched if exists[path]], gone, commits)

    def _base(self, memory: Memory) -> str:
        """`verified_at`; else, in the memory's own project, the last commit before its date."""
        if memory.verified_at in self._diffs:
            return str(memory.verified_at)
        if memory.verified_at and memory.verified_at.isprintable():
            named = ("--end-of-options", f"{memory.verified_at}^{{commit}}")
            if commit := self._repo.text("rev-parse", "--verify", "-q", *named, check=False):
                return commit
        own = projects.of_checkout(self._checkout, self._library.projects)
        if memory.project not in own[memory.store]:
            return ""
        before = f"--before=@{dates.timestamp(memory.updated, end_of_day=True):.0f} +0000"
        return self._repo.text("rev-list", "-1", "--first-parent", before, str(self._head))

    def _commits(self, base: str, paths: list[str], limit: int) -> list[dict[str, str]]:
        named = [path for path in paths[:_NAMED_FILES] if "\n" not in path]
        request = "\n".join([str(self._head), f"^{base}", "--", *named, ""]).encode()
        options = ("--no-show-signature", "--format=%H %cs %s", f"--max-count={limit}", "--stdin")
        rows = nul_split(self._repo.query("log", "-z", *options, stdin=request))
        names = ("commit", "date", "subject")
        return [dict(zip(names, row.split(" ", 2), strict=True)) for row in rows]
