"""The `forget` command: choose the memories, erase them, and report what still holds their text."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import cache
from itertools import chain
from typing import Any

from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.forget import cleanup, targets
from memtool.forget.traces import Traces
from memtool.format.refs import InSeveralStores, Named, NearMiss, NotFound, Ref
from memtool.format.unchecked import RawFile
from memtool.git import remote, urls


def forget(
    ctx: Context, ref: str | None = None, *, user: str | None = None, dry_run: bool = False
) -> dict[str, Any]:
    """Erase a memory, or all of a user's, from this machine and its history, for good.

    Gives the ids `forgotten`, those `memories` by title, project and store, the `remotes` that
    hold them until `sync(rewrite_remote=True)`, and the other files that repeat the text, as
    `mentions`. `dry_run` erases nothing, and gives the `memories` and inbox `candidates` that
    would go.
    """
    if bool(ref) == bool(user and user.strip()):
        raise MemtoolError("name what to forget", "give either a REF or --user USER")
    with ExitStack() as locks:
        for repo in ctx.repos().values():
            locks.enter_context(cleanup.exclusive(ctx, repo))
        chosen = _choose(ctx, ref) if ref else _choose_all_of(ctx, str(user).strip())
        memories = [row for s, traces in chosen.items() for row in described(s, _latest(traces))]
        reader = user or ctx.reader
        if dry_run:
            quoting = (cleanup.quoting_candidates(ctx.repo, t, reader) for t in chosen.values())
            candidates = sorted(set(chain(*quoting)) - {row["path"] for row in memories})
            remotes = _holders(ctx, chosen)
            return {"memories": memories, "candidates": candidates, "remotes": remotes}
        for store, traces in chosen.items():
            targets.erase(ctx.repo_of(store), traces)
            cleanup.finish(ctx, ctx.repo_of(store), traces)
    mentions = (cleanup.mentions(ctx.repo, ctx.repo_of(s), t, reader) for s, t in chosen.items())
    return {
        "forgotten": sorted({note.id for traces in chosen.values() for note in traces.notes}),
        "memories": memories,
        "remotes": _holders(ctx, chosen),
        "mentions": sorted(set(chain(*mentions))),
    }


def _choose(ctx: Context, ref: str) -> dict[str, Traces]:
    """A memory that was moved is also erased from the history of the stores that it left."""
    inventory = cache(lambda store: targets.Inventory(ctx.repo_of(store)))
    try:
        found = _named(ctx, ref, inventory)
    except InSeveralStores as error:
        found = error.copies[0]
        if not _was_moved(ctx, found.id):
            raise
    stores = ctx.repos() if _was_moved(ctx, found.id) else [found.store]
    chosen = {store: inventory(store).traces({found.id}) for store in stores}
    return {s: traces for s, traces in chosen.items() if s == found.store or traces.erased}


def _named(ctx: Context, ref: str, inventory: Callable[[str], targets.Inventory]) -> Named:
    try:
        return ctx.find(ref)
    except MemtoolError as error:  # it may be deleted, invalid, uncommitted or in the inbox
        if not (isinstance(error, NotFound) or error.path):
            raise
        missing = error
    inventories = {store: inventory(store) for store in ctx.repos()}
    try:
        return targets.find(Ref(ref, ctx.cwd), inventories, ctx.library().places, ctx.reader)
    except NotFound:
        if isinstance(missing, NearMiss):
            raise missing from None
        raise


def _was_moved(ctx: Context, memory_id: str) -> bool:
    trailers = ("--grep=Memtool-Action: move", f"--grep=Memtool-Id: {memory_id}")
    search = ("rev-list", "-1", "--fixed-strings", "--all-match", *trailers, "HEAD", "--")
    repos = ctx.repos().values()
    return len(repos) > 1 and any(repo.text(*search) for repo in repos)


def _choose_all_of(ctx: Context, user: str) -> dict[str, Traces]:
    inventories = {store: targets.Inventory(repo) for store, repo in ctx.repos().items()}
    return {s: found.traces(ids) for s, found in inventories.items() if (ids := found.owned(user))}


def _holders(ctx: Context, chosen: dict[str, Traces]) -> list[dict[str, str]]:
    found = {s: remote.url_of(ctx.repo_of(s)) for s, traces in chosen.items() if traces.erased}
    return [{"store": store, "url": urls.shown(url)} for store, url in found.items() if url]


def described(store: str, notes: Iterable[RawFile]) -> list[dict[str, Any]]:
    """A row for each memory, as `forget` and `sync` report what they erased."""
    return [
        {"id": n.id, "store": store, "project": n.project, "path": n.path, "title": n.title}
        for n in notes
    ]


def one_line(row: dict[str, Any]) -> str:
    """A row from `described` as one line of a message."""
    place = f"project {row['project']}" if row["project"] else "global"
    return f"{row['id']:.8}  {row['title']}  ({place}, in the store {row['store']})"


def _latest(traces: Traces) -> Iterable[RawFile]:
    versions = [*traces.erased.values(), *traces.at_head.values(), *traces.loose]
    return {note.id: note for note in versions}.values()
