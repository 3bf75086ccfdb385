"""The operations `search`, `list`, `show` and `similar`."""

from collections.abc import Sequence
from typing import TypedDict, Unpack

from memtool import dates
from memtool.context import Context
from memtool.format.memory import Memory
from memtool.index.library import Library
from memtool.search import lookup
from memtool.search import query as query_syntax
from memtool.search.hit import Hit
from memtool.store import usage

_MAX_CHECKED_FOR_EDITS = 200  # each check reads a file
_MAX_SIMILAR = 3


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
    """Return the best `k` or `limit` matches.

    The query may hold "phrases", -exclusions and filters such as tag:auth. `all` adds what is not
    live, `at` is a date or commit, and `explain` adds the best cue to each hit's signals.
    """
    query_syntax.check_length(query)
    if limit is None:
        limit = k

    def run(library: Library) -> list[Hit]:
        unfiltered = library.within(live=not all, all_projects=all_projects)

        def occurs(phrase: str) -> bool:
            return unfiltered.within(phrases=[phrase]).count() > 0

        text, scope = query_syntax.parse(query, filters, occurs)
        library = unfiltered.within(**scope)
        if text:
            hits = lookup.rank(library, text, limit, explain=explain)
        else:  # the query has only filters
            hits = [Hit(memory, 0, 0, memory.title, {}) for memory in _newest(library, limit)]
        memories = [hit.memory for hit in hits]
        ctx.mention_doubts(library)
        _warn_about(library, memories, at)
        authored = library.with_authors(memories)
        return [hit._replace(memory=memory) for hit, memory in zip(hits, authored, strict=True)]

    hits = ctx.read(run, at)
    if not at:
        # Only a relevant match counts as a use. A hit without signals was merely listed.
        relevant = [hit for hit in hits if hit.signals and not hit.dropped]
        usage.record(ctx.repo, [hit.memory.id for hit in relevant])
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
    """Return the live memories of the project and the global ones, the latest change first."""
    if limit is None:
        limit = k
    scope = {"live": not all, "all_projects": all_projects, **query_syntax.parse_filters(filters)}

    def run(library: Library) -> list[Memory]:
        memories = _newest(library.within(**scope), limit)
        ctx.mention_doubts(library)
        _warn_about(library, memories[:_MAX_CHECKED_FOR_EDITS], at)
        return library.with_authors(memories)

    return ctx.read(run, at)


def show(ctx: Context, ref: str, *, at: str | None = None) -> Memory:
    """Return the memory with this id, unique id prefix, name or path."""

    def run(library: Library) -> Memory:
        memory = library.find(ref, ctx.cwd)
        _warn_about(library, [memory], at)
        return memory

    memory = ctx.read(run, at)
    if not at:
        usage.record(ctx.repo, [memory.id])
    return memory


def similar(ctx: Context, memory: Memory | str) -> list[Memory]:
    """Return the live memories on the same subject, which this one might replace."""
    if isinstance(memory, str):
        text, own_id = memory, None
    else:
        text, own_id = memory.full_text, memory.id
    hits = ctx.read(lambda library: lookup.similar(library, text, _MAX_SIMILAR + 1))
    others = [hit.memory for hit in hits if hit.memory.id != own_id]
    return others[:_MAX_SIMILAR]


def _warn_about(library: Library, memories: list[Memory], at: str | None) -> None:
    if at:
        memories = []  # uncommitted edits have no bearing on the past
    library.warn_about(memories)


def _newest(library: Library, limit: int | None) -> list[Memory]:
    memories = library.select("newest", limit)
    if len(library.views) > 1:  # each store was sorted and limited on its own
        memories.sort(key=lambda memory: -dates.timestamp(memory.updated))
    return memories[:limit]
