"""Holding a store's write lock, and describing the commit."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from memtool.context import Context
from memtool.format import document
from memtool.format.memory import PERSONAL, Memory
from memtool.git.log import Message
from memtool.git.repo import Repo
from memtool.store import settings, transaction
from memtool.store.transaction import Transaction
from memtool.write import indexing


def verification(ctx: Context, fields: Mapping[str, Any]) -> dict[str, Any]:
    """The `verified_at` field for a memory with `paths`: the project's current commit."""
    checkout = ctx.checkout()
    if not fields.get("paths") or fields.get("verified_at") or not checkout.is_repository:
        return {}
    return {"verified_at": Repo(checkout.root).head()}


def message(ctx: Context, action: str, memory: Memory, **details: Any) -> Message:
    session = ctx.session or (memory.session if action in ("add", "supersede") else None)
    details |= {"session": session, "actor": ctx.author}
    return Message(action, memory.title, [memory.id], **details)


@contextmanager
def writing_all(ctx: Context, stores: Iterable[str]) -> Iterator[dict[str, Transaction]]:
    """Lock several stores, in order of name, so that two writers never wait for each other."""
    with ExitStack() as stack:
        yield {store: stack.enter_context(writing(ctx, store)) for store in sorted(stores)}


def commit_as(
    ctx: Context,
    tx: Transaction,
    action: str,
    memories: Sequence[Memory],
    reason: str | None,
    otherwise: str = "",
) -> None:
    """Commit a change to these memories. With none, `otherwise` is the commit's title."""
    title = memories[0].title if len(memories) == 1 else f"{len(memories)} memories"
    title, ids = title if memories else otherwise, [memory.id for memory in memories]
    tx.commit(Message(action, title, ids, reason=reason, session=ctx.session, actor=ctx.author))


@contextmanager
def writing(ctx: Context, store: str = PERSONAL, *, index: bool = True) -> Iterator[Transaction]:
    """Hold a store's write lock. Afterwards the `index` catches up, so that no prompt has to."""
    repo = ctx.repo_of(store)
    _ = ctx.settings if store == PERSONAL else settings.load(repo)  # refuses a newer format
    with document.reading_once():
        with transaction.begin(repo) as tx:
            yield tx
        if index and ctx.indexes_writes:
            indexing.after_commit(ctx)
