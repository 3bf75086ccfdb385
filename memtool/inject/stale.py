"""Whether the code that a memory is about has changed since the memory was last true."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

from memtool import dates, files, state
from memtool.format.memory import PERSONAL, Memory
from memtool.git import revisions
from memtool.git.repo import Repo, nul_split
from memtool.index.library import Library
from memtool.inject import globs
from memtool.inject.checksums import name_for
from memtool.store import checkouts, projects

MAX_COMMITS = 50
_MOST_FILES = 500  # past this, git is slow to pick out their commits


class Commit(TypedDict):
    commit: str
    date: str
    subject: str


class Stale(NamedTuple):
    """A memory, those of its files that were changed or removed, and the commits that did it."""

    memory: Memory
    changed: list[str]
    gone: list[str]
    commits: list[Commit]

    def to_json(self) -> dict[str, Any]:
        evidence = {"changed": self.changed, "gone": self.gone, "commits": self.commits}
        return {**self.memory.to_json(), **evidence}


class Staleness:
    """Compares memories with the commit that a project's folder is at."""

    def __init__(self, library: Library, checkout: checkouts.Checkout) -> None:
        self._library = library
        self._checkout = checkout
        self._diffs: dict[str, dict[str, bool]] = {}
        self._has_new_results = False

    def stale_ids(self, memories: Sequence[Memory]) -> set[str]:
        """Return the ids of the stale memories. Git is asked only about those not in the cache."""
        ids = set()
        for memory in memories:
            key = name_for(memory.id, memory.verified_at, memory.updated, memory.paths)
            if key not in self._results:
                self._results[key] = self.examine(memory, most_commits=1) is not None
                self._has_new_results = True
            if self._results[key]:
                ids.add(memory.id)
        return ids

    def save_cache(self) -> None:
        """Keep the results of `stale_ids` until the project's next commit."""
        if self._has_new_results:
            files.write_json(self._cache_file(), self._head, self._results)

    def examine(self, memory: Memory, most_commits: int = MAX_COMMITS) -> Stale | None:
        """Return what has made the memory stale, or None if it is not."""
        if not self._head or memory.verified_at == self._head:
            return None
        base = self._base_commit(memory)
        if not base:
            return None
        still_exists = self._changes_since(base)
        touched = globs.matching(memory.paths, still_exists, self._checkout.root.as_posix())
        if not touched:
            return None
        commits = self._commits(base, touched, most_commits)
        if not commits:  # the folder is merely at an older commit
            return None
        changed = [path for path in touched if still_exists[path]]
        gone = [path for path in touched if not still_exists[path]]
        return Stale(memory, changed, gone, commits)

    @cached_property
    def _repo(self) -> Repo:
        return Repo(self._checkout.root)

    @cached_property
    def _head(self) -> str | None:
        return self._repo.head() if self._checkout.is_repository else None

    @cached_property
    def _results(self) -> dict[str, bool]:
        return files.read_json(self._cache_file(), self._head) or {}

    def _cache_file(self) -> Path:
        folder = state.CONVERSATIONS.of(self._library.view(PERSONAL).snapshot.repo)
        return folder / f"{name_for(str(self._checkout.root))}.json"

    def _base_commit(self, memory: Memory) -> str | None:
        """Return the commit at which the memory was last true, or None if that is unknown."""
        verified_at = memory.verified_at
        if verified_at and verified_at in self._diffs:
            return verified_at
        if verified_at:
            commit = self._repo.find_commit(verified_at)
            if commit:
                return commit

        # The memory's date stands in, but it says nothing about another project's commits.
        own = projects.of_checkout(self._checkout, self._library.projects)
        if memory.project not in own[memory.store]:
            return None
        updated = dates.timestamp(memory.updated, end_of_day=True)
        return revisions.last_before(self._repo, updated, str(self._head))

    def _changes_since(self, base: str) -> dict[str, bool]:
        """Return each path that differs between `base` and HEAD, with whether it still exists."""
        if base not in self._diffs:
            changes = self._repo.changes(base, str(self._head))
            self._diffs[base] = {path: entry is not None for path, entry in changes.items()}
        return self._diffs[base]

    def _commits(self, base: str, paths: list[str], limit: int) -> list[Commit]:
        """Return the newest commits since `base` that touch these paths."""
        # The paths go on stdin, one a line, as a command line may be too short for them.
        named = [path for path in paths[:_MOST_FILES] if "\n" not in path]
        request = "\n".join([str(self._head), f"^{base}", "--", *named, ""]).encode()
        options = ["--no-show-signature", "--format=%H %cs %s", f"--max-count={limit}", "--stdin"]
        commits = []
        for row in nul_split(self._repo.query("log", "-z", *options, stdin=request)):
            commit, date, subject = row.split(" ", 2)
            commits.append(Commit(commit=commit, date=date, subject=subject))
        return commits
