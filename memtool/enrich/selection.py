"""Choose the memories that are sent to the model, and remember which it has seen."""

from collections.abc import Iterable, Sequence

from memtool.capture import accounts
from memtool.capture.privacy import Privacy
from memtool.context import Context
from memtool.format.memory import PERSONAL, Memory
from memtool.text import short_hash

_SEEN_RECORD = "enriched"
_MAX_IDS_IN_REPORT = 10


def named(ctx: Context, refs: Iterable[str]) -> list[Memory]:
    """Return the live memories that the user named, each once, except those with a secret."""
    found = {}
    for ref in refs:
        memory = ctx.find_live(ref)
        if not memory.allow_secret:
            found[memory.id] = memory
    return list(found.values())


def unseen_here(ctx: Context) -> list[Memory]:
    """Return this project's and the global personal memories that the model has yet to see."""
    return _unseen(ctx, ctx.read(lambda library: library.only(PERSONAL).select()))


def unseen_among(ctx: Context, ids: Sequence[str]) -> list[Memory]:
    """Return those of these personal memories, of any project, that the model has yet to see."""
    found = ctx.read(lambda library: library.only(PERSONAL).within(all_projects=True).with_ids(ids))
    return _unseen(ctx, found)


def unchanged(ctx: Context, memories: Sequence[Memory]) -> list[Memory]:
    """Return the present form of those memories that are still live, with the same text.

    A model is slow, and the user may meanwhile edit, replace or forget any of them.
    """
    ids = [memory.id for memory in memories]
    present = {}
    for memory in ctx.read(lambda library: library.within(all_projects=True).with_ids(ids)):
        present[memory.store, memory.id, memory.text] = memory
    keys = [(memory.store, memory.id, memory.text) for memory in memories]
    return [present[key] for key in keys if key in present]


def short_ids(memories: Sequence[Memory]) -> str:
    """Return the first few ids, for a report."""
    ids = [memory.short_id for memory in memories[:_MAX_IDS_IN_REPORT]]
    if len(memories) > _MAX_IDS_IN_REPORT:
        ids.append("…")
    return ", ".join(ids)


def record_seen(ctx: Context, memories: Iterable[Memory]) -> None:
    seen = _seen(ctx) | {_fingerprint(memory) for memory in memories}
    accounts.save(ctx.repo, _SEEN_RECORD, sorted(seen))


def _unseen(ctx: Context, memories: Iterable[Memory]) -> list[Memory]:
    seen = _seen(ctx)
    privacy = Privacy(ctx)
    found = []
    for memory in memories:
        if memory.type == "summary" or _fingerprint(memory) in seen:
            continue
        if privacy.allows(memory):
            found.append(memory)
    return found


def _seen(ctx: Context) -> set[str]:
    return set(accounts.load(ctx.repo, _SEEN_RECORD) or ())


def _fingerprint(memory: Memory) -> str:
    return short_hash(f"{memory.id} {memory.text}")
