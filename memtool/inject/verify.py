"""The `stale` and `verify` commands."""

from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.format.memory import Memory
from memtool.git.repo import Repo
from memtool.index.library import Library
from memtool.inject.stale import Stale, Staleness
from memtool.store import lifecycle
from memtool.write import commits

_FIX = "run it in the project's git repository"


def stale(ctx: Context) -> list[Stale]:
    """Return the live memories whose files have been changed or removed by later commits."""
    checkout = ctx.checkout()
    if not checkout.is_repository:
        ctx.notify(f"there is no code here to compare with; {_FIX}")

    def run(library: Library) -> list[Stale]:
        staleness = Staleness(library, checkout)
        results = []
        for memory in library.within(with_paths=True).select("oldest"):
            result = staleness.examine(memory)
            if result:
                results.append(result)
        return results

    return ctx.read(run)


def verify(ctx: Context, ref: str) -> Memory:
    """Record that a memory is still true at the project's current commit."""
    checkout = ctx.checkout()
    commit = Repo(checkout.root).head() if checkout.is_repository else None
    if not commit:
        raise MemtoolError("there is no commit here to verify against", _FIX)
    with commits.writing(ctx, ctx.find(ref).store) as tx:
        memory = ctx.find_live(ref)
        here = ctx.read(lambda library: library.view(memory.store).scope.projects)
        if memory.project not in (None, *here):
            raise MemtoolError(f"{memory.short_id} belongs to {memory.project}", _FIX)
        if memory.verified_at != commit:
            memory = lifecycle.amend(tx, memory, {"verified_at": commit})
            tx.commit(commits.message(ctx, "verify", memory))
    return memory
