"""The `forget` command: choose the memories, erase them, and report what still holds their text."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from typing import NotRequired, TypedDict

from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.forget import bridges, cleanup, fingerprints, leftovers
from memtool.forget.targets import Chooser, has_missing_store
from memtool.forget.traces import Traces
from memtool.format.unchecked import RawFile
from memtool.git import remote, urls


class ErasedMemory(TypedDict):
    """A memory as `forget` and `sync` report it. `project` is None for a global one."""

    id: str
    store: str
    project: str | None
    path: str
    title: str


class Remote(TypedDict):
    store: str
    url: str


class ForgetResult(TypedDict):
    """What `forget` did. A dry run has `candidates` in place of `forgotten` and `mentions`."""

    forgotten: NotRequired[list[str]]
    memories: list[ErasedMemory]
    candidates: NotRequired[list[str]]
    remotes: list[Remote]
    mentions: NotRequired[list[str]]


def forget(
    ctx: Context, ref: str | None = None, *, user: str | None = None, dry_run: bool = False
) -> ForgetResult:
    """Erase a memory, or all of a user's, from this machine and its history, for good.

    Returns the ids `forgotten`, those `memories` by title, project and store, the `remotes` that
    hold them until `sync(rewrite_remote=True)`, and the other files that repeat the text, as
    `mentions`. `dry_run` erases nothing, and returns the `memories` and inbox `candidates` that
    would go.
    """
    user = (user or "").strip()
    if bool(ref) == bool(user):
        raise MemtoolError("name what to forget", "give either a REF or --user USER")
    reader = user or ctx.reader

    with ExitStack() as locks:
        for repo in ctx.repos().values():
            locks.enter_context(cleanup.exclusive(ctx, repo))
        chosen = Chooser(ctx).by_ref(ref) if ref else Chooser(ctx).by_user(user)
        memories = []
        for store, traces in chosen.items():
            memories += described(store, _latest_versions(traces))
        remotes = _remotes(ctx, chosen)
        if dry_run:
            quoting = _quoting_candidates(ctx, chosen.values(), reader)
            candidates = sorted(quoting - {memory["path"] for memory in memories})
            return ForgetResult(memories=memories, candidates=candidates, remotes=remotes)
        if ref and has_missing_store(ctx, chosen):
            ctx.notify(
                "this memory was moved between stores, and the other store keeps its own copy or "
                "history: run the same command where that store is mounted"
            )
        needed = {store: _bridges(ctx, store, traces) for store, traces in chosen.items()}
        for store, traces in chosen.items():
            cleanup.erase(ctx, ctx.repo_of(store), traces, asked_here=True)
    for store, found in needed.items():
        if found:
            bridges.commit(ctx, store, found)

    ids = set()
    mentions = set()
    for store, traces in chosen.items():
        ids.update(traces.ids)
        mentions.update(leftovers.mentions(ctx.repo, ctx.repo_of(store), traces, reader))
    return ForgetResult(
        forgotten=sorted(ids), memories=memories, remotes=remotes, mentions=sorted(mentions)
    )


def described(store: str, versions: Iterable[RawFile]) -> list[ErasedMemory]:
    """Return a row of a report for each of these files."""
    rows = []
    for file in versions:
        row = ErasedMemory(
            id=file.id, store=store, project=file.project, path=file.path, title=file.title
        )
        rows.append(row)
    return rows


def one_line(memory: ErasedMemory) -> str:
    """Return a row of a report as one line of a message."""
    place = f"project {memory['project']}" if memory["project"] else "global"
    return f"{memory['id'][:8]}  {memory['title']}  ({place}, in the store {memory['store']})"


def _bridges(ctx: Context, store: str, traces: Traces) -> list[bridges.Bridge]:
    # Only a memory that replaced one and was replaced itself leaves a gap.
    at_head = traces.at_head.values()
    if not any(file.links("supersedes") and file.field("status") != "active" for file in at_head):
        return []
    return ctx.read(lambda library: bridges.across(library.only(store), traces.ids))


def _latest_versions(traces: Traces) -> list[RawFile]:
    latest = {}
    for version in [*traces.erased.values(), *traces.at_head.values(), *traces.uncommitted]:
        latest[version.id] = version
    return list(latest.values())


def _quoting_candidates(ctx: Context, chosen: Iterable[Traces], reader: str | None) -> set[str]:
    paths = set()
    for traces in chosen:
        hashes = fingerprints.of(ctx.repo, traces)
        for file in cleanup.quoting_candidates(ctx.repo, traces, hashes):
            if file.visible_to(reader):
                paths.add(file.path)
    return paths


def _remotes(ctx: Context, chosen: Mapping[str, Traces]) -> list[Remote]:
    """Return the remotes that may have been sent the chosen memories."""
    remotes = []
    for store, traces in chosen.items():
        url = remote.url_of(ctx.repo_of(store))
        if url and traces.erased:
            remotes.append(Remote(store=store, url=urls.shown(url)))
    return remotes
