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


@contextmanager
def writing(
    ctx: Context, store: str = PERSONAL, *, index: bool = True, typed: bool = False
) -> Iterator[Transaction]:
    """Hold a store's write lock, and yield a transaction.

    With `index`, the index is updated afterwards, so that no prompt has to do it. `typed` says
    that the text comes from the caller, and not from a file, a candidate or a model.
    """
    repo = ctx.repo_of(store)
    # Loading the settings refuses a store of a newer format.
    _ = ctx.settings if store == PERSONAL else settings.load(repo)
    with document.parse_cache():
        with transaction.begin(repo) as tx:
            # An assistant's server names itself as the actor.
            tx.typed_by_user = typed and not ctx.actor
            yield tx
        if index:
            indexing.after_commit(ctx)


@contextmanager
def writing_all(
    ctx: Context, stores: Iterable[str], *, typed: bool = False
) -> Iterator[dict[str, Transaction]]:
    """Lock several stores. They are locked in order of name, so two writers cannot deadlock."""
    with ExitStack() as stack:
        transactions = {}
        for store in sorted(stores):
            transactions[store] = stack.enter_context(writing(ctx, store, typed=typed))
        yield transactions


def message(ctx: Context, action: str, memory: Memory, **details: Any) -> Message:
    """Return the commit message for a change to one memory. `details` are further trailers."""
    session = ctx.session
    if not session and action in ("add", "supersede"):
        session = memory.session
    return Message(action, memory.title, [memory.id], session=session, actor=ctx.author, **details)


def commit_as(
    ctx: Context,
    tx: Transaction,
    action: str,
    memories: Sequence[Memory],
    reason: str | None,
    otherwise: str = "",
) -> None:
    """Commit a change to these memories. With none, `otherwise` is the commit's title."""
    if not memories:
        title = otherwise
    elif len(memories) == 1:
        title = memories[0].title
    else:
        title = f"{len(memories)} memories"
    ids = [memory.id for memory in memories]
    tx.commit(Message(action, title, ids, reason=reason, session=ctx.session, actor=ctx.author))


def verification(ctx: Context, fields: Mapping[str, Any]) -> dict[str, Any]:
    """Return the `verified_at` field for a project's memory, or one with `paths`: HEAD's commit."""
    checkout = ctx.checkout()
    is_about_code = fields.get("paths") or fields.get("project") not in (None, "global")
    if not is_about_code or fields.get("verified_at") or not checkout.is_repository:
        return {}
    return {"verified_at": Repo(checkout.root).head()}
