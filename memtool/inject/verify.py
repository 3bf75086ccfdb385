"""stale and verify."""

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
    """Live memories whose files the project's commits have changed or removed since."""

    def run(library: Library) -> list[Stale]:
        drift = Staleness(library, checkout)
        tied = library.within(with_paths=True).select("oldest")
        return [found for memory in tied if (found := drift.examine(memory))]

    if not (checkout := ctx.checkout()).is_repository:
        ctx.notify(f"there is no code here to compare with; {_FIX}")
    return ctx.read(run)


def verify(ctx: Context, ref: str) -> Memory:
    """Record that a memory is still true at the project's current commit."""
    checkout = ctx.checkout()
    if not (commit := checkout.is_repository and Repo(checkout.root).head()):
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
