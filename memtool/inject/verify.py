"""The `stale` and `verify` commands."""

from collections.abc import Iterable, Sequence

from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.format.memory import PERSONAL, Memory
from memtool.git.repo import Repo
from memtool.index.library import Library
from memtool.inject.ageing import looks
from memtool.inject.ageing.examiner import Examiner, Stale
from memtool.inject.stale import Staleness
from memtool.store import lifecycle
from memtool.write import commits

_FIX = "run it in the project's git repository"


def stale(ctx: Context, *, changed: bool = False) -> list[Stale]:
    """Return the live memories that are probably false by now, or that a commit has broken.

    `changed` adds those whose files merely changed.
    """
    checkout = ctx.checkout()
    if not checkout.is_repository:
        ctx.notify(f"there is no code here to compare with; {_FIX}")

    def run(library: Library) -> list[Stale]:
        staleness = Staleness(library, checkout, blocking=True)
        if not staleness.head:
            return []
        memories = library.select("oldest")
        reasons = staleness.reasons(memories)
        staleness.save_cache()
        examiner = Examiner(library, checkout, staleness.head, [])
        results = []
        for memory, followed in zip(memories, staleness.following_renames(memories), strict=True):
            if memory.id in reasons or (changed and memory.paths):
                result = examiner.examine(followed, reasons.get(memory.id, ()))
                if result:
                    results.append(result._replace(memory=memory))
        return results

    return ctx.read(run)


def verify(ctx: Context, ref: str, *, team: bool = False) -> Memory:
    """Record that a memory is still true at the project's current commit. See `verify_all`."""
    return verify_all(ctx, [ref], team=team)[0]


def verify_all(ctx: Context, refs: Iterable[str], *, team: bool = False) -> list[Memory]:
    """Record that memories are still true at the project's current commit.

    A team's memory is confirmed on this machine only, unless `team` is set.
    """
    commit = head_of(ctx)
    memories = {}
    for ref in refs:
        memory = ctx.find_live(ref)
        if memory.project not in (None, *ctx.library().view(memory.store).scope.projects):
            raise MemtoolError(f"{memory.short_id} belongs to {memory.project}", _FIX)
        memories[memory.store, memory.id] = memory
    return record(ctx, list(memories.values()), commit, team=team)


def head_of(ctx: Context) -> str:
    """Return the project's current commit, or raise if there is none."""
    checkout = ctx.checkout()
    commit = Repo(checkout.root).head() if checkout.is_repository else None
    if not commit:
        raise MemtoolError("there is no commit here to compare with", _FIX)
    return commit


def record(
    ctx: Context, memories: Sequence[Memory], commit: str, *, team: bool = False
) -> list[Memory]:
    """Record that these memories hold at a commit, in one commit for each store written."""
    stores = {memory.store for memory in memories if team or memory.store == PERSONAL}
    results = []
    with commits.writing_all(ctx, stores) as transactions:
        changed: dict[str, list[Memory]] = {}
        for memory in memories:
            if memory.store in stores and memory.verified_at != commit:
                changes = {"verified_at": commit, "updated": memory.updated}
                memory = lifecycle.amend(transactions[memory.store], memory, changes)
                changed.setdefault(memory.store, []).append(memory)
            looks.save(ctx.repo, memory, looks.confirmed(commit))
            results.append(memory._replace(verified_at=commit))
        for store, amended in changed.items():
            commits.commit_as(ctx, transactions[store], "verify", amended, None)
    return results
