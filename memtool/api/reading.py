"""search, list and show."""

from __future__ import annotations

import builtins
from collections.abc import Sequence
from typing import TypedDict, Unpack

from memtool.api.base import Base
from memtool.errors import MemtoolError
from memtool.retrieval.library import Library
from memtool.retrieval.results import Hit
from memtool.store import usage
from memtool.store.memory import Memory

MAX_PROMPT = 1_000_000  # characters


class Filters(TypedDict, total=False):
    """A memory needs every `tag`, and any one of the other values. Dates are of its last change."""

    tag: str | Sequence[str]
    tags: str | Sequence[str]
    type: str | Sequence[str]
    importance: str | Sequence[str]
    status: str | Sequence[str]
    since: str | None
    until: str | None


def check_length(text: str) -> None:
    if len(text) > MAX_PROMPT:
        raise MemtoolError(f"a prompt may hold at most {MAX_PROMPT:,} characters", "shorten it")


class Reading(Base):
    def search(
        self,
        query: str,
        k: int = 10,
        *,
        all: bool = False,
        all_projects: bool = False,
        at: str | None = None,
        limit: int | None = None,
        **filters: Unpack[Filters],
    ) -> builtins.list[Hit]:
        """The best `k` or `limit` matches. `all` adds what is not live; `at` is a date or commit.

        The query may hold "phrases", -exclusions and filters such as tag:auth.
        """
        from memtool.retrieval import query as syntax

        check_length(query)
        k = k if limit is None else limit
        text, scope = syntax.parse(query, filters)

        def run(library: Library) -> builtins.list[Hit]:
            library = library.within(**{"live": not all, "all_projects": all_projects, **scope})
            if text:
                hits = library.rank(text, k)
            else:
                hits = [Hit(m, 0, 0, m.title, (), {}) for m in _newest(library, k)]
            self._mention_doubts(library)
            library.warn_about([] if at else [hit.memory for hit in hits])
            return hits

        hits = self._read(run, at)
        if text and not at:
            usage.record(self._repo, [h.memory.id for h in hits if not h.dropped], injected=False)
        return hits

    def list(
        self,
        *,
        all: bool = False,
        all_projects: bool = False,
        at: str | None = None,
        limit: int | None = None,
        k: int | None = None,
        **filters: Unpack[Filters],
    ) -> builtins.list[Memory]:
        """Live memories of the project and global, the latest change first."""
        from memtool.retrieval import query as syntax

        scope = {"live": not all, "all_projects": all_projects, **syntax.parse("", filters)[1]}

        def run(library: Library) -> builtins.list[Memory]:
            memories = _newest(library.within(**scope), k if limit is None else limit)
            self._mention_doubts(library)
            library.warn_about([] if at else memories[:200])
            return memories

        return self._read(run, at)

    def show(self, ref: str, *, at: str | None = None) -> Memory:
        """The memory with this id, unique id prefix, name or path."""

        def run(library: Library) -> Memory:
            memory = library.find(ref, self.cwd)
            library.warn_about([] if at else [memory])
            return memory

        memory = self._read(run, at)
        if not at:
            usage.record(self._repo, [memory.id], injected=False)
        return memory

    def similar(self, memory: Memory | str) -> builtins.list[Memory]:
        """Live memories on the same subject, which this one might replace."""
        text, own = (memory, "") if isinstance(memory, str) else (memory.full_text, memory.id)
        hits = self._read(lambda library: library.similar(text, 4))
        return [hit.memory for hit in hits if hit.memory.id != own][:3]


def _newest(library: Library, limit: int | None) -> list[Memory]:
    from memtool.store import dates

    memories = library.select(f"ORDER BY updated DESC, row DESC LIMIT {min(limit or -1, 2**62):d}")
    if len(library.views) > 1:
        memories.sort(key=lambda memory: -dates.timestamp(memory.updated))
    return memories[:limit]
