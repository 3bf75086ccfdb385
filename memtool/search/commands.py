"""search, list and show."""

from collections.abc import Sequence
from typing import TypedDict, Unpack

from memtool import dates
from memtool.context import Context
from memtool.format.memory import Memory
from memtool.index.library import Library
from memtool.search import lookup
from memtool.search import query as query_syntax
from memtool.search.hit import Hit
from memtool.search.query import check_length
from memtool.store import usage


class Filters(TypedDict, total=False):
    """A memory needs every `tag`, and any one of the other values. Dates are of its last change."""

    tag: str | Sequence[str]
    tags: str | Sequence[str]
    type: str | Sequence[str]
    importance: str | Sequence[str]
    status: str | Sequence[str]
    since: str | None
    until: str | None


def search(
    ctx: Context,
    query: str,
    k: int = 10,
    *,
    all: bool = False,
    all_projects: bool = False,
    at: str | None = None,
    limit: int | None = None,
    explain: bool = False,
    **filters: Unpack[Filters],
) -> list[Hit]:
    """The best `k` or `limit` matches. `all` adds what is not live; `at` is a date or commit.

    The query may hold "phrases", -exclusions and filters such as tag:auth. `explain` adds the
    best cue to each hit's signals.
    """
    check_length(query)
    k = k if limit is None else limit

    def run(library: Library) -> list[Hit]:
        whole = library.within(live=not all, all_projects=all_projects)
        text, scope = query_syntax.parse(
            query, filters, lambda p: whole.within(phrases=[p]).count()
        )
        library = whole.within(**scope)
        if text:
            hits = lookup.rank(library, text, k, explain=explain)
        else:
            hits = [Hit(m, 0, 0, m.title, {}) for m in _newest(library, k)]
        ctx.mention_doubts(library)
        library.warn_about([] if at else [hit.memory for hit in hits])
        authored = library.with_authors([hit.memory for hit in hits])
        return [hit._replace(memory=memory) for hit, memory in zip(hits, authored, strict=True)]

    hits = ctx.read(run, at)
    if not at:
        usage.record(ctx.repo, [h.memory.id for h in hits if h.signals and not h.dropped])
    return hits


def list_memories(
    ctx: Context,
    *,
    all: bool = False,
    all_projects: bool = False,
    at: str | None = None,
    limit: int | None = None,
    k: int | None = None,
    **filters: Unpack[Filters],
) -> list[Memory]:
    """Live memories of the project and global, the latest change first."""
    scope = {"live": not all, "all_projects": all_projects, **query_syntax.parse("", filters)[1]}

    def run(library: Library) -> list[Memory]:
        memories = _newest(library.within(**scope), k if limit is None else limit)
        ctx.mention_doubts(library)
        library.warn_about([] if at else memories[:200])
        return library.with_authors(memories)

    return ctx.read(run, at)


def show(ctx: Context, ref: str, *, at: str | None = None) -> Memory:
    """The memory with this id, unique id prefix, name or path."""

    def run(library: Library) -> Memory:
        memory = library.find(ref, ctx.cwd)
        library.warn_about([] if at else [memory])
        return memory

    memory = ctx.read(run, at)
    if not at:
        usage.record(ctx.repo, [memory.id])
    return memory


def similar(ctx: Context, memory: Memory | str) -> list[Memory]:
    """Live memories on the same subject, which this one might replace."""
    text, own = (memory, "") if isinstance(memory, str) else (memory.full_text, memory.id)
    hits = ctx.read(lambda library: lookup.similar(library, text, 4))
    return [hit.memory for hit in hits if hit.memory.id != own][:3]


def _newest(library: Library, limit: int | None) -> list[Memory]:
    memories = library.select("newest", limit)
    if len(library.views) > 1:
        memories.sort(key=lambda memory: -dates.timestamp(memory.updated))
    return memories[:limit]
