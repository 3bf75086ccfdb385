"""The globs of the memories in scope, cached so that most file events need not open the index."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

from memtool import files
from memtool.inject import globs, ledger
from memtool.store import location
from memtool.store.git import Repo

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memtool.store.memory import Memory

_SECONDS = 600  # a folder can change project without a commit, as when it gains a remote


class Watchlist:
    """Make it before reading the store, so that it is never newer than what it saves."""

    def __init__(self, repo: Repo, cwd: Path, project: str | None, user: str | None) -> None:
        self._file = repo.state / ledger.FOLDER / f"{ledger.name_for(str(cwd), project, user)}.json"
        self._cwd = cwd
        self.heads = [store.head() for store in (repo, *location.teams(repo.root).values())]
        self._key = [*self.heads, time.time() // _SECONDS]
        self._saved = files.recall(self._file, self._key)

    def may_concern(self, touched: Sequence[str], given: ledger.Ledger) -> bool:
        """False only if it is sure that no new memory is about these files."""
        if self._saved is None:
            return True
        root, watched = self._saved
        paths = relative(touched, self._cwd, Path(root))
        return any(
            globs.matching(patterns, paths, root)
            for entry, patterns in watched.items()
            if not given.has_entry(entry)
        )

    def save(self, root: Path, memories: Iterable[Memory]) -> None:
        if self._saved is None:
            watched = {ledger.entry_for(memory): memory.paths for memory in memories}
            files.remember(self._file, self._key, [root.as_posix(), watched])


def relative(touched: Iterable[str], cwd: Path, root: Path) -> list[str]:
    """Those of these files that are in the project, as git spells them."""
    whole = (Path(os.path.realpath(cwd / name)) for name in touched if "\0" not in name)
    return [path.relative_to(root).as_posix() for path in whole if path.is_relative_to(root)]
