"""Find a memory's thread by a REF that it has, or once had."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from memtool import dates
from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.format import refs
from memtool.format.memory import PERSONAL, Memory
from memtool.format.refs import NotFound
from memtool.git import log
from memtool.history.lineage import Lineage, Thread
from memtool.index import changelog


class Found(NamedTuple):
    """A memory's thread, with the lineage of the store that has it."""

    lineage: Lineage
    thread: Thread


def at_head(ctx: Context, lineage: Lineage, threads: Sequence[Thread]) -> list[Memory]:
    """Return the current version of each of these memories that is still in HEAD."""
    ids = [thread.last_id for thread in threads]
    return ctx.read(lambda library: library.only(lineage.store).by_id(ids))


@contextmanager
def find_thread(ctx: Context, ref: str, *, any_session: bool) -> Iterator[Found]:
    """Find the memory that a REF names now or, if there is none, the one that it used to name.

    The lineage can be used until the block ends.
    """

    def is_visible(memory: Memory) -> bool:
        reader = ctx.reader if memory.user else None  # finding the reader may start git
        session = memory.session if any_session else ctx.session
        return memory.visible_to(reader, session)

    with ExitStack() as stack:

        def open_lineage(store: str) -> Lineage:
            changes = stack.enter_context(changelog.opened(ctx.repo_of(store), ctx.progress))
            return Lineage(changes, store, ctx.settings["importance_default"], is_visible)

        try:
            memory = ctx.read(lambda lib: lib.within(any_session=any_session).find(ref, ctx.cwd))
        except MemtoolError as error:
            names_invalid_file = error.path.startswith("memories/")
            if not isinstance(error, NotFound) and not names_invalid_file:
                raise
            lineages = {store: open_lineage(store) for store in ctx.repos()}
            found = _find_in_past(ctx, lineages, refs.Ref(error.path or ref, ctx.cwd))
            if not found:
                raise
        else:
            lineage = open_lineage(memory.store)
            thread = lineage.thread_of(memory.id)
            if not thread:
                raise MemtoolError(f"{ref!r} has no history", "run `memtool reindex`")
            found = Found(lineage, thread)
        yield found


def _find_in_past(ctx: Context, lineages: Mapping[str, Lineage], ref: refs.Ref) -> Found | None:
    """Return the memory that a REF once named in any store. Raise if it named several."""
    targets = []
    for lineage in lineages.values():
        targets += lineage.named(ref)
    matches = []
    for target in refs.choose(ref, targets, ctx.library().places):
        lineage = lineages[target.store]
        thread = lineage.thread_of(target.id)
        if thread and Found(lineage, thread) not in matches:
            matches.append(Found(lineage, thread))
    if not matches:
        return None
    if len(matches) == 1:
        return matches[0]
    if len({match.thread.last_id for match in matches}) == 1:  # one memory, moved between stores
        return max(matches, key=_recency)
    refs.only(ref, [match.thread.latest.memory for match in matches])  # it refuses, with a list
    return matches[0]


def _recency(found: Found) -> tuple[float, bool, bool]:
    """Return a sort key that is greatest for the store that had a moved memory last."""
    commit = found.thread.changes[-1].hash
    last = log.details(found.lineage.repo, [commit])[commit]
    return dates.timestamp(last.date), last.action != "move", found.lineage.store == PERSONAL
