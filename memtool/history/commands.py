"""The `history` command, and the memories that have replaced one."""

from memtool.context import Context
from memtool.format.memory import Memory
from memtool.history import timeline
from memtool.history.lookup import at_head, find_thread
from memtool.history.timeline import Event


def history(ctx: Context, ref: str, *, diff: bool = False) -> list[Event]:
    """Return what happened to a memory, its predecessors and its replacements, oldest first.

    `ref` may also name a memory that was deleted, or be a name that it used to have.
    """
    with find_thread(ctx, ref, any_session=False) as (lineage, thread):
        return timeline.of_chain(lineage.repo, lineage.chain(thread), diff=diff)


def replacements(ctx: Context, ref: str) -> list[Memory]:
    """Return the active memories that have taken this one's place."""
    with find_thread(ctx, ref, any_session=not ctx.session) as (lineage, thread):
        later = at_head(ctx, lineage, lineage.descendants(thread))
    return [memory for memory in later if memory.active]
