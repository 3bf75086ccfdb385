"""forget."""

from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any

from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.forget import cleanup, targets
from memtool.forget.traces import Traces
from memtool.format.refs import NotFound, Ref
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
        if dry_run:
            return _preview(ctx, chosen, user or ctx.reader)
        for store, traces in chosen.items():
            targets.erase(ctx.repo_of(store), traces)
            cleanup.finish(ctx, ctx.repo_of(store), traces)
    mentions = (
        cleanup.mentions(ctx.repo, ctx.repo_of(store), traces, user or ctx.reader)
        for store, traces in chosen.items()
    )
    return {
        "forgotten": sorted({note.id for traces in chosen.values() for note in traces.notes}),
        "memories": [row for s, t in chosen.items() for row in described(s, _latest(t))],
        "remotes": _holders(ctx, chosen),
        "mentions": sorted({path for paths in mentions for path in paths}),
    }


def _choose(ctx: Context, ref: str) -> dict[str, Traces]:
    try:
        memory = ctx.find(ref)
        return {memory.store: targets.Search(ctx.repo_of(memory.store)).traces({memory.id})}
    except MemtoolError as error:  # it may be deleted, invalid, uncommitted or in the inbox
        if not (isinstance(error, NotFound) or error.path):
            raise
    searches = {store: targets.Search(repo) for store, repo in ctx.repos().items()}
    places = ctx.library().places
    found = targets.find(Ref(ref, ctx.cwd), searches, places, ctx.reader)
    return {found.store: searches[found.store].traces({found.id})}


def _choose_all_of(ctx: Context, user: str) -> dict[str, Traces]:
    searches = {store: targets.Search(repo) for store, repo in ctx.repos().items()}
    return {s: found.traces(ids) for s, found in searches.items() if (ids := found.owned(user))}


def _preview(ctx: Context, chosen: dict[str, Traces], reader: str | None) -> dict[str, Any]:
    memories = [row for s, t in chosen.items() for row in described(s, _latest(t))]
    quoting = {p for t in chosen.values() for p in cleanup.quoting_candidates(ctx.repo, t, reader)}
    return {
        "memories": memories,
        "candidates": sorted(quoting - {row["path"] for row in memories}),
        "remotes": _holders(ctx, chosen),
    }


def _holders(ctx: Context, chosen: dict[str, Traces]) -> list[dict[str, str]]:
    found = {s: remote.url_of(ctx.repo_of(s)) for s, traces in chosen.items() if traces.doomed}
    return [{"store": store, "url": urls.shown(url)} for store, url in found.items() if url]


def described(store: str, notes: Iterable[RawFile]) -> list[dict[str, Any]]:
    return [
        {"id": n.id, "store": store, "project": n.project, "path": n.path, "title": n.title}
        for n in notes
    ]


def one_line(row: dict[str, Any]) -> str:
    """A row of `described`, for a message."""
    return "{id:.8}  {title}  ({place}, in the store {store})".format(
        **row, place=f"project {row['project']}" if row["project"] else "global"
    )


def _latest(traces: Traces) -> Iterable[RawFile]:
    return {
        n.id: n for n in [*traces.doomed.values(), *traces.held.values(), *traces.loose]
    }.values()
