"""The `history` command, and finding a memory by a REF that it has or once had."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from memtool import dates
from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.format import refs
from memtool.format.memory import PERSONAL, Memory
from memtool.format.refs import NotFound
from memtool.git import log
from memtool.history import timeline
from memtool.history.lineage import Lineage, Thread
from memtool.history.timeline import Event
from memtool.index import changelog


def history(ctx: Context, ref: str, *, diff: bool = False) -> list[Event]:
    """What happened to a memory, its predecessors and its replacements, oldest first.

    `ref` may also name a memory that was deleted, or be a name that it used to have.
    """
    with find_thread(ctx, ref, any_session=False) as (lineage, thread):
        return timeline.of_chain(lineage.repo, lineage.chain(thread), diff=diff)


def replacements(ctx: Context, ref: str) -> list[Memory]:
    """The active memories that have taken this one's place."""
    with find_thread(ctx, ref, any_session=not ctx.session) as (lineage, thread):
        later = at_head(ctx, lineage, lineage.descendants(thread))
    return [memory for memory in later if memory.active]


def at_head(ctx: Context, lineage: Lineage, threads: list[Thread]) -> list[Memory]:
    """The current version of each of these memories that is still in HEAD."""
    ids = [thread.changes[-1].id for thread in threads]
    return ctx.read(lambda library: library.only(lineage.store).by_id(ids))


@contextmanager
def find_thread(ctx: Context, ref: str, *, any_session: bool) -> Iterator[tuple[Lineage, Thread]]:
    """The memory that a REF names now or, if there is none, the one that it used to name."""

    def visible(memory: Memory) -> bool:
        reader = ctx.reader if memory.user else None
        return memory.visible_to(reader, memory.session if any_session else ctx.session)

    with ExitStack() as stack:

        def lineage_of(store: str) -> Lineage:
            changes = stack.enter_context(changelog.opened(ctx.repo_of(store), ctx.progress))
            return Lineage(changes, store, ctx.settings["importance_default"], visible)

        absent = MemtoolError(f"{ref!r} has no history", "run `memtool reindex`")
        try:
            memory = ctx.read(lambda lib: lib.within(any_session=any_session).find(ref, ctx.cwd))
        except MemtoolError as error:
            if not (isinstance(error, NotFound) or error.path.startswith("memories/")):
                raise
            absent, lineages = error, {store: lineage_of(store) for store in ctx.repos()}
            wanted = refs.Ref(error.path or ref, ctx.cwd)
            targets = [target for each in lineages.values() for target in each.named(wanted)]
            found = [
                (lineages[target.store], thread)
                for target in refs.choose(wanted, targets, ctx.library().places)
                for thread in lineages[target.store].of(target.id)
            ]
            found = [*{(each.store, t.number): (each, t) for each, t in found}.values()]
            if len({thread.changes[-1].id for _, thread in found}) == 1 < len(found):
                found = [max(found, key=lambda pair: _last_held(*pair))]
            if len(found) > 1:
                refs.only(wanted, [thread.latest.memory for _, thread in found])
        else:
            lineage = lineage_of(memory.store)
            found = [(lineage, thread) for thread in lineage.of(memory.id)]
        if not found:
            raise absent
        yield found[0]


def _last_held(lineage: Lineage, thread: Thread) -> tuple[float, bool, bool]:
    """Greatest for the store that had a deleted memory last, if it was moved between several."""
    (last,) = log.details(lineage.repo, [thread.changes[-1].hash]).values()
    left = ("Action", "move") in last.trailers
    return dates.timestamp(last.date), not left, lineage.store == PERSONAL
