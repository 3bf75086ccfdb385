"""Which memories are stale in a checkout, from a cache that a prompt can afford to read.

What the cache lacks is worked out at once where that is cheap. Otherwise the result from an
earlier commit stands in, and `memtool stale --background` is started to fill the cache.
"""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from memtool import caches, dates, files, state
from memtool.errors import MemtoolError
from memtool.format.memory import PERSONAL, Memory
from memtool.git.repo import Repo
from memtool.index.library import Library
from memtool.inject.ageing import looks, renames
from memtool.inject.ageing.reasons import Reason
from memtool.inject.ageing.renames import Rename
from memtool.inject.checksums import name_for, wording_of
from memtool.store import checkouts

_FORMAT = 2
_QUICK_COMMITS = 30  # that a prompt can wait to have searched for renames

_parsed_shards = caches.Cache[Mapping[str, Sequence[Any]]](32)


class _Result(NamedTuple):
    """The reasons that were found for one version of a memory at one commit."""

    version: str
    commit: str
    reasons: Sequence[Sequence[Any]]


class Staleness:
    """Compares memories with the commit that a project's folder is at.

    With `blocking`, it takes as long as is needed, and starts nothing in the background.
    """

    def __init__(
        self, library: Library, checkout: checkouts.Checkout, *, blocking: bool = False
    ) -> None:
        self._library = library
        self._checkout = checkout
        self._blocking = blocking
        self._shards: dict[str, dict[str, Sequence[Any]]] = {}
        self._changed_shards: set[str] = set()
        self._has_work_left = False

    def cautions(self, memories: Sequence[Memory]) -> dict[str, str]:
        """Return the caution for each of these memories that has one, by id."""
        language = self._library.settings["language"]
        cautions = {}
        for memory_id, reasons in self.reasons(memories).items():
            cautions[memory_id] = reasons[0].caution(language)
        return cautions

    def reasons(self, memories: Sequence[Memory]) -> dict[str, list[Reason]]:
        """Return the reasons of each of these memories that is stale or broken, by id."""
        if not self.head:
            return {}
        about_code = [memory for memory in memories if memory.project or memory.paths]
        versions = {memory.id: self._version(memory) for memory in about_code}
        missing = []
        for memory in about_code:
            result = self._result_of(memory.id)
            if not result or (result.version, result.commit) != (versions[memory.id], self.head):
                missing.append(memory)
        if missing:
            self._examine(missing, versions)

        found = {}
        for memory_id, version in versions.items():
            result = self._result_of(memory_id)
            if result and result.version == version and result.reasons:
                found[memory_id] = [Reason(*row) for row in result.reasons]
        return found

    def following_renames(self, memories: Sequence[Memory]) -> list[Memory]:
        """Return the memories, with the new names of their renamed files added to `paths`."""
        with_paths = [memory for memory in memories if memory.paths]
        if not self.head or all(map(self._was_written_at_head, with_paths)):
            return list(memories)
        oldest = min(memory.created for memory in with_paths)
        known = self._renames_since(int(dates.timestamp(oldest)))
        root = self._checkout.root.as_posix()
        followed = []
        for memory in memories:
            if known and memory.paths:
                created = dates.timestamp(memory.created)
                later = [rename for rename in known if rename.time >= created]
                memory = memory._replace(paths=renames.extended(memory.paths, later, root))
            followed.append(memory)
        return followed

    def save_cache(self) -> None:
        """Keep the new results. Once for each commit, start the work that was too slow to do."""
        for name in self._changed_shards:
            files.write_json(self._cache_file(name), _FORMAT, self._shards[name])
        has_model = self._library.settings["capture.model"] != "none"
        if not self._blocking and (self._has_work_left or has_model):
            self._start_background_work()

    @cached_property
    def head(self) -> str | None:
        """The checkout's commit, if it has one."""
        return self._repo.head() if self._checkout.is_repository else None

    @cached_property
    def _repo(self) -> Repo:
        return Repo(self._checkout.root)

    @cached_property
    def _store(self) -> Repo:
        return self._library.view(PERSONAL).snapshot.repo

    def _was_written_at_head(self, memory: Memory) -> bool:
        """A memory that was only verified at this commit has a look, and may be much older."""
        return memory.verified_at == self.head and not looks.last(self._store, memory)

    def _result_of(self, memory_id: str) -> _Result | None:
        row = self._shard(_shard_name(memory_id)).get(memory_id)
        return _Result(*row) if row else None

    def _shard(self, name: str) -> dict[str, Sequence[Any]]:
        """Return one part of the cache: its memories' results, by id."""
        if name not in self._shards:
            self._shards[name] = dict(_read_shard(self._cache_file(name)))
        return self._shards[name]

    def _cache_file(self, kind: str) -> Path:
        name = name_for(str(self._checkout.root), kind)
        return state.CONVERSATIONS.of(self._store) / f"{name}.json"

    def _version(self, memory: Memory) -> str:
        """Return a checksum of everything but the code that a result depends on."""
        look = looks.last(self._store, memory)
        return name_for(wording_of(memory), memory.verified_at, memory.updated, look, *memory.paths)

    def _examine(self, memories: Sequence[Memory], versions: dict[str, str]) -> None:
        """Put the memories' reasons in the cache, as far as time allows."""
        # A prompt that finds everything in the cache does not load these.
        from memtool.inject.ageing.code import TooSlow
        from memtool.inject.ageing.examiner import Examiner

        quick = not self._blocking
        examiner = Examiner(self._library, self._checkout, str(self.head), memories, quick=quick)
        for memory in memories:
            try:
                reasons = examiner.reasons(memory)
            except TooSlow:
                self._has_work_left = True
                continue
            except MemtoolError:
                if self._blocking:
                    raise
                continue  # a repository that git cannot read must not cost the prompt its memories
            name = _shard_name(memory.id)
            self._shard(name)[memory.id] = _Result(versions[memory.id], examiner.code.head, reasons)
            if examiner.code.is_worth_caching:
                self._changed_shards.add(name)

    def _renames_since(self, time: int) -> list[Rename]:
        """Return the renames since this time, asking git only about commits that are new."""
        file = self._cache_file("renames")
        since, commit, rows = files.read_json(file, _FORMAT) or (time, None, [])
        known = [Rename(*row) for row in rows]
        if commit == self.head and since <= time:
            return known

        revisions = [str(self.head), f"--since=@{max(time, 1)} +0000"]
        if commit and since <= time:
            revisions += ["--ignore-missing", f"^{commit}"]
        if not self._blocking:
            limit = f"--max-count={_QUICK_COMMITS + 1}"
            count = self._repo.text("rev-list", "--count", limit, *revisions, "--", check=False)
            if not count or int(count) > _QUICK_COMMITS:
                self._has_work_left = True
                return known
        known = list(dict.fromkeys([*known, *renames.in_commits(self._repo, *revisions)]))
        known.sort(key=lambda rename: rename.time)
        files.write_json(file, _FORMAT, [min(since, time), self.head, known])
        return known

    def _start_background_work(self) -> None:
        if not self.head or os.environ.get("MEMTOOL_NESTED"):  # the model itself is asking
            return
        # A new hour retries what a failure or the daily cap left undone.
        occasion: list[str | None] = [self.head, dates.now()[:13]]
        if self._has_work_left:  # which may be due to new memories
            occasion += [other.snapshot.meta.head for other in self._library.views]
        marker = self._cache_file(f"started {self._has_work_left}")
        if files.read_json(marker, occasion):
            return
        files.write_json(marker, occasion, True)

        from memtool.store import detached

        with suppress(OSError):
            if marker.exists():  # or else every prompt would start one
                detached.start(self._store.root, "stale", "--background", cwd=self._checkout.root)


def _read_shard(file: Path) -> Mapping[str, Sequence[Any]]:
    """Return the results in a part of the cache. A server parses it only when it has changed."""
    version = files.version(file)
    if version is None:
        return {}
    return _parsed_shards.get((file, version), lambda: files.read_json(file, _FORMAT) or {})


def _shard_name(memory_id: str) -> str:
    """The cache is in 16 parts, so that a prompt reads little of a large store's."""
    return f"results {name_for(memory_id)[0]}"
