"""The `history` command, and the memories that have replaced one."""

from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.format.memory import Memory
from memtool.history import timeline
from memtool.history.lineage import Lineage, Thread
from memtool.history.lookup import at_head, find_thread
from memtool.history.timeline import Event
from memtool.index import changelog

RECENT = 50


def history(
    ctx: Context, ref: str | None = None, *, diff: bool = False, limit: int = RECENT
) -> list[Event]:
    """Return what happened to a memory, its predecessors and its replacements, oldest first.

    `ref` may also name a memory that was deleted, or be a name that it used to have. With no
    `ref`, it returns the last `limit` changes of every store.
    """
    if ref is None:
        return _recent(ctx, limit, diff=diff)
    with find_thread(ctx, ref, any_session=False) as (lineage, thread):
        return timeline.of_chain(lineage.repo, lineage.chain(thread), diff=diff)


def _recent(ctx: Context, limit: int, *, diff: bool) -> list[Event]:
    if limit < 1:
        raise MemtoolError("the limit must be at least 1", "give a larger one")

    def is_visible(memory: Memory) -> bool:
        return memory.visible_to(ctx.reader, ctx.session)

    events = []
    for store, repo in ctx.repos().items():
        with changelog.opened(repo, ctx.progress) as changes:
            lineage = Lineage(changes, store, ctx.settings["importance_default"], is_visible)
            numbers = changes.all_threads()  # the one that changed last comes first
            threads: list[Thread] = []
            while numbers and len(threads) < limit:  # some may be hidden from this user
                threads += lineage.threads(numbers[:limit])
                numbers = numbers[limit:]
            events += timeline.of_chain(repo, threads, diff=diff)[-limit:]
    events.sort(key=lambda event: event.date)
    return events[-limit:]


def replacements(ctx: Context, ref: str) -> list[Memory]:
    """Return the active memories that have taken this one's place."""
    with find_thread(ctx, ref, any_session=not ctx.session) as (lineage, thread):
        later = at_head(ctx, lineage, lineage.descendants(thread))
    return [memory for memory in later if memory.active]
