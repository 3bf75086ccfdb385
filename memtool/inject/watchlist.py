"""The `paths` and `commands` in scope, cached so that most tool events need not open the index."""

import math
import os
import time
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from memtool import files, state
from memtool.format.memory import Memory
from memtool.git.repo import Repo
from memtool.inject import globs, ledger, shell
from memtool.inject.moment import Moment
from memtool.store import checkouts, location

_FORMAT = 2
_SECONDS = 600  # a folder can change project without a commit, as when it gains a remote


class Match(NamedTuple):
    """A memory's glob or command that fits the moment. The more that fit, the lower `share` is."""

    id: str
    trigger: str
    pattern: str
    share: float
    wording: str  # changes when the memory is reworded


class Watchlist:
    """Make it before reading the store, so that it is never newer than what it saves."""

    def __init__(
        self, repo: Repo, cwd: Path, project: str | None, user: str | None, moment: Moment
    ) -> None:
        self.repositories = checkouts.repositories_below(cwd, moment.files) if moment.files else []
        self._cwd, self._moment = cwd, moment
        self._watched: Any = None
        if moment.files or moment.command:
            name = ledger.name_for(str(cwd), project, user, *self.repositories)
            self._file = state.CONVERSATIONS.of(repo) / f"{name}.json"
            self.heads = [store.head() for store in (repo, *location.teams(repo.root).values())]
            self._key = [*self.heads, time.time() // _SECONDS, _FORMAT]
            self._watched = _recall(self._file, _version(self._file), *self._key)

    @property
    def is_known(self) -> bool:
        """Whether `matches` can be asked without `fill`."""
        return self._watched is not None or not (self._moment.files or self._moment.command)

    def fill(self, tied: Mapping[Path, Iterable[Memory]], *, current: bool) -> None:
        """`tied` has the memories whose globs start at each root. It is kept if `current`."""
        paths: dict[str, dict[str, dict[str, list[str]]]] = {root.as_posix(): {} for root in tied}
        commands: dict[str, list[str]] = {}
        guards, wordings = [], {}
        for root, memories in tied.items():
            for memory in memories:
                for key in globs.keys(memory.paths, root.as_posix()):
                    filed = paths[root.as_posix()].setdefault(key, {})
                    filed.setdefault("\n".join(memory.paths), []).append(memory.id)
                for command in memory.commands:
                    commands.setdefault(command, []).append(memory.id)
                guards += [memory.id] * memory.guard
                wordings[memory.id] = ledger.wording_of(memory)
        self._watched = {
            "paths": paths,
            "commands": commands,
            "guards": guards,
            "wordings": wordings,
        }
        if current:
            files.remember(self._file, self._key, self._watched)

    def matches(self) -> list[Match]:
        return [*self._on_files(), *self._on_command] if self._watched else []

    def guards(self) -> list[Match]:
        """Those matches whose memory holds this command."""
        return [match for match in self._on_command if match.id in self._watched["guards"]]

    def _on_files(self) -> Iterator[Match]:
        found: dict[str, str] = {}
        for root, watched in self._watched["paths"].items():
            paths = relative(self._moment.files, self._cwd, Path(root))
            near = (pair for key in globs.keys_of(paths) for pair in watched.get(key, {}).items())
            for joined, ids in near:
                if covered := globs.matching(joined.splitlines(), paths, root):
                    fitting = (g for g in joined.splitlines() if globs.matching([g], covered, root))
                    found |= dict.fromkeys(ids, max(fitting, key=globs.narrowness))
        # A memory about one file does not share it with those about the whole folder.
        ranks = sorted(map(globs.narrowness, found.values()), reverse=True)
        sharing = {rank: count for count, rank in enumerate(ranks, 1)}
        for memory_id, glob in found.items():
            yield self._match(memory_id, "file", glob, sharing[globs.narrowness(glob)])

    @cached_property
    def _on_command(self) -> list[Match]:
        line = self._moment.command
        watched = self._watched["commands"].items() if line else ()
        found = {i: command for command, ids in watched if shell.runs(line, command) for i in ids}
        return [self._match(i, "command", command, len(found)) for i, command in found.items()]

    def _match(self, memory_id: str, trigger: str, pattern: str, sharing: int) -> Match:
        wording = self._watched["wordings"][memory_id]
        return Match(memory_id, trigger, pattern, 1 / math.sqrt(sharing), wording)


def relative(touched: Iterable[str], cwd: Path, root: Path) -> list[str]:
    """Those of these files that are in the project, as git spells them."""
    whole = (Path(os.path.realpath(cwd / name)) for name in touched if "\0" not in name)
    return [path.relative_to(root).as_posix() for path in whole if path.is_relative_to(root)]


def _version(file: Path) -> tuple[int, int] | None:
    try:
        return file.stat().st_ino, file.stat().st_mtime_ns
    except OSError:
        return None


@lru_cache(maxsize=4)
def _recall(file: Path, version: object, *key: object) -> Any:
    """A server that answers many events parses each version of the file once."""
    return files.recall(file, [*key])
