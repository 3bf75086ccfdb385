"""The `paths` and `commands` in scope, cached so that most tool events need not open the index."""

import math
import os
import time
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

from memtool import files, state
from memtool.format.memory import Memory
from memtool.git.repo import Repo
from memtool.inject import globs, shell
from memtool.inject.checksums import name_for, wording_of
from memtool.inject.moment import Moment
from memtool.store import checkouts, location
from memtool.store.triggers import Trigger

_FORMAT = 2
_CACHE_SECONDS = 600  # a folder can change project without a commit, as when it gains a remote


class Match(NamedTuple):
    """A memory whose glob or command matches the moment."""

    id: str
    trigger: Trigger
    pattern: str
    share: float  # 1 if no other memory matches, and lower the more that do
    wording: str  # the memory's `wording_of`


class _Table(TypedDict):
    # Memory ids by project root, then by `globs.keys`, then by the memory's globs, one a line.
    paths: dict[str, dict[str, dict[str, list[str]]]]
    commands: dict[str, list[str]]  # memory ids by command
    guards: list[str]
    wordings: dict[str, str]


class Watchlist:
    """Finds the memories whose globs or commands match one moment.

    `visited` has the repositories that the conversation has worked in before. Create the
    watchlist before reading the store, so that old memories are never cached under a newer HEAD.
    """

    def __init__(
        self,
        repo: Repo,
        cwd: Path,
        project: str | None,
        user: str | None,
        moment: Moment,
        visited: Sequence[Path],
    ) -> None:
        self._cwd = cwd
        self._moment = moment
        self._table: _Table | None = None

        touched = checkouts.repositories_below(cwd, moment.files) if moment.files else []
        self.new_repositories = [root for root in touched if root not in visited]
        self.repositories = list(dict.fromkeys([*touched, *visited]))

        self._is_needed = bool(moment.files or moment.command)
        if self._is_needed:
            name = name_for(str(cwd), project, user, *sorted(self.repositories))
            self._file = state.CONVERSATIONS.of(repo) / f"{name}.json"
            stores = [repo, *location.teams(repo.root).values()]
            self._heads = [store.head() for store in stores]
            self._key = [*self._heads, time.time() // _CACHE_SECONDS, _FORMAT]
            self._table = _read_cache(self._file, _file_version(self._file), tuple(self._key))

    @property
    def needs_filling(self) -> bool:
        """Whether the cache is missing or old, so that `fill` must come before `matches`."""
        return self._is_needed and self._table is None

    def fill(self, by_root: Mapping[Path, Iterable[Memory]], heads: list[str | None]) -> None:
        """Build and cache the table from each project root's memories, as read at `heads`."""
        table = _Table(paths={}, commands={}, guards=[], wordings={})
        for root, memories in by_root.items():
            by_key = table["paths"].setdefault(root.as_posix(), {})
            for memory in memories:
                for key in globs.keys(memory.paths, root.as_posix()):
                    by_globs = by_key.setdefault(key, {})
                    by_globs.setdefault("\n".join(memory.paths), []).append(memory.id)
                for command in memory.commands:
                    table["commands"].setdefault(command, []).append(memory.id)
                if memory.guard:
                    table["guards"].append(memory.id)
                table["wordings"][memory.id] = wording_of(memory)
        self._table = table
        if heads == self._heads:  # the index may still be catching up
            files.write_json(self._file, self._key, table)

    def matches(self) -> list[Match]:
        if self._table is None:
            return []
        return self._file_matches + self._command_matches

    def guards(self) -> list[Match]:
        """Return the matches whose memory is a guard on the moment's command."""
        if self._table is None:
            return []
        return [match for match in self._command_matches if match.id in self._table["guards"]]

    @cached_property
    def _file_matches(self) -> list[Match]:
        assert self._table
        if not self._moment.files:
            return []
        glob_by_id = {}
        for root, by_key in self._table["paths"].items():
            paths = _relative_paths(self._moment.files, self._cwd, Path(root))
            for key in globs.keys_of(paths):
                for joined, ids in by_key.get(key, {}).items():
                    glob = globs.narrowest_match(joined.splitlines(), paths, root)
                    if glob:
                        glob_by_id.update(dict.fromkeys(ids, glob))

        # A memory shares a file only with those whose globs are at least as narrow as its own.
        levels = sorted(map(globs.narrowness, glob_by_id.values()), reverse=True)
        at_least_as_narrow = {level: count for count, level in enumerate(levels, 1)}
        matches = []
        for memory_id, glob in glob_by_id.items():
            sharing = at_least_as_narrow[globs.narrowness(glob)]
            matches.append(self._match(memory_id, Trigger.FILE, glob, sharing))
        return matches

    @cached_property
    def _command_matches(self) -> list[Match]:
        assert self._table
        if not self._moment.command:
            return []
        command_by_id = {}
        for command, ids in self._table["commands"].items():
            if shell.runs(self._moment.command, command):
                command_by_id.update(dict.fromkeys(ids, command))
        matches = []
        for memory_id, command in command_by_id.items():
            matches.append(self._match(memory_id, Trigger.COMMAND, command, len(command_by_id)))
        return matches

    def _match(self, memory_id: str, trigger: Trigger, pattern: str, sharing: int) -> Match:
        assert self._table
        wording = self._table["wordings"][memory_id]
        return Match(memory_id, trigger, pattern, 1 / math.sqrt(sharing), wording)


def _relative_paths(names: Iterable[str], cwd: Path, root: Path) -> list[str]:
    """Return those of the files that are under `root`, spelled as git spells them."""
    paths = []
    for name in names:
        if "\0" in name:  # no file has such a name, and `realpath` would raise
            continue
        path = Path(os.path.realpath(cwd / name))
        if path.is_relative_to(root):
            paths.append(path.relative_to(root).as_posix())
    return paths


def _file_version(file: Path) -> tuple[int, int] | None:
    try:
        stat = file.stat()
    except OSError:
        return None
    return stat.st_ino, stat.st_mtime_ns


@lru_cache(maxsize=4)
def _read_cache(file: Path, _file_version: object, key: tuple[object, ...]) -> Any:
    """Return the cached table. With `_file_version`, a server parses each version only once."""
    return files.read_json(file, list(key))
