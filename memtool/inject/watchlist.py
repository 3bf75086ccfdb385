"""The globs of the memories in scope, cached so that most file events need not open the index."""

import os
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from memtool import files, state
from memtool.format.memory import Memory
from memtool.git.repo import Repo
from memtool.inject import globs, ledger
from memtool.store import checkouts, location

_SECONDS = 600  # a folder can change project without a commit, as when it gains a remote


class Watchlist:
    """Make it before reading the store, so that it is never newer than what it saves."""

    def __init__(
        self, repo: Repo, cwd: Path, project: str | None, user: str | None, touched: Sequence[str]
    ) -> None:
        self.repositories = checkouts.repositories_below(cwd, touched)
        name = ledger.name_for(str(cwd), project, user, *self.repositories)
        self._file = state.CONVERSATIONS.of(repo) / f"{name}.json"
        self._cwd, self._touched = cwd, touched
        self.heads = [store.head() for store in (repo, *location.teams(repo.root).values())]
        self._key = [*self.heads, time.time() // _SECONDS, "roots"]
        self._saved = files.recall(self._file, self._key)

    def may_concern(self, given: ledger.Ledger) -> bool:
        """False only if it is sure that no new memory is about these files."""
        if self._saved is None or not set(self.repositories) <= set(given.visited):
            return True
        return any(
            globs.matching(patterns, paths, root)
            for root, watched in self._saved.items()
            for paths in [relative(self._touched, self._cwd, Path(root))]
            for entry, patterns in watched.items()
            if not given.has_entry(entry)
        )

    def save(self, tied: Mapping[Path, Iterable[Memory]]) -> None:
        """`tied` has the memories whose globs start at each root."""
        if self._saved is None:
            watched = {
                root.as_posix(): {ledger.entry_for(memory): memory.paths for memory in memories}
                for root, memories in tied.items()
            }
            files.remember(self._file, self._key, watched)


def relative(touched: Iterable[str], cwd: Path, root: Path) -> list[str]:
    """Those of these files that are in the project, as git spells them."""
    whole = (Path(os.path.realpath(cwd / name)) for name in touched if "\0" not in name)
    return [path.relative_to(root).as_posix() for path in whole if path.is_relative_to(root)]
