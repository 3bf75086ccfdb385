"""The `sync` and `trust` commands."""

from collections.abc import Callable
from typing import Any

from memtool import state
from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.forget import cleanup, tombstones
from memtool.forget.commands import described, one_line
from memtool.format.memory import PERSONAL
from memtool.git import remote, urls
from memtool.git.remote import name_of
from memtool.index import authors
from memtool.store import trust, validation
from memtool.sync import exchange, known_teams, settle
from memtool.sync.exchange import Synced
from memtool.text import indented
from memtool.write import indexing


def take_in(ctx: Context, store: str) -> None:
    """Prepare a fresh clone: erase what was forgotten, and report files that need `trust`."""
    if tombstones.read(ctx.repo_of(store), "HEAD"):
        _sync_store(ctx, store, None, push=False, rewrite=False)
    else:
        _untrusted(ctx, store)
        authors.catch_up(ctx.repo_of(store))


def approve_changes(
    ctx: Context,
    approve: Callable[[dict[str, Any]], bool] | None = None,
    *,
    store: str | None = None,
) -> list[dict[str, Any]]:
    """List the changed files that can run code, with `store`, `path`, `diff` and `trusted`.

    `approve` is asked about each. Exactly the content that it was shown becomes trusted.
    """
    changes = []
    for name in [store] if store else ctx.repos():
        repo = ctx.repo_of(name)
        for path in trust.untrusted(repo):
            data = trust.content(repo, path) or b""
            change = {"store": name, "path": path, "diff": trust.difference(repo, path, data)}
            if trusted := bool(approve and approve(change)):
                trust.approve(repo, path, data)
            changes.append({**change, "trusted": trusted})
    return changes


def sync(
    ctx: Context,
    *,
    store: str | None = None,
    remote: str | None = None,
    push: bool = True,
    rewrite_remote: bool = False,
    yes: bool = False,
) -> dict[str, Any]:
    """Pull and push each store that has a remote, or just `store`.

    `remote` first sets the URL, of the personal store unless another is named.
    `rewrite_remote` replaces a remote's history if it holds forgotten text. Without `yes`,
    `WouldShare` is raised before personal memories are sent to other people. Gives what
    happened in each of the `stores`, and under `forks` the disputes that await `settle`.
    """
    repos = ctx.repos()
    names = [store or PERSONAL] if store or remote is not None else [*repos]
    if remote is None:
        names = [name for name in names if name_of(ctx.repo_of(name))]
    for name in [store] if store else repos:
        if name not in names:
            cleanup.resume(ctx, ctx.repo_of(name))
    if not names:
        command = f"memtool sync --remote URL{f' --store {store}' if store else ''}"
        fix = f"make an empty private git repository, and run `{command}`"
        raise MemtoolError("there is no remote to sync with", fix)
    if push and PERSONAL in names:
        known_teams.record(ctx)
    done, errors = [], []
    for name in names:
        try:
            done.append(_sync_store(ctx, name, remote, push, rewrite_remote, yes))
        except MemtoolError as error:
            errors.append(error)
    if done:
        indexing.refresh(ctx)
    if errors:
        for outcome in done:
            ctx.notify(f"{outcome['store']} is synced")
        raise validation.combined(errors)
    return {"stores": done, "forks": [each.to_json() for each in settle.forks(ctx)]}


def _sync_store(
    ctx: Context, name: str, url: str | None, push: bool, rewrite: bool, yes: bool = False
) -> dict[str, Any]:
    repo = ctx.repo_of(name)
    with cleanup.exclusive(ctx, repo):
        before = remote.url_of(repo)
        url = before if url is None else urls.absolute(url, ctx.cwd)
        refuse_shared_remote(ctx, name, str(url))
        trust.untrusted(repo)  # notes the user's own edits, before a merge hides whose they are
        try:
            if url != before:
                remote.set_url(repo, url)
            synced = exchange.sync(repo, push=push, rewrite=rewrite, yes=yes, reader=ctx.reader)
        except MemtoolError:
            if url != before:
                remote.set_url(repo, before)
            raise
        state.UNREACHABLE.of(repo).unlink(missing_ok=True)
        ctx.reload()  # the merge may have changed the settings
        cleanup.finish(ctx, repo, synced.traces)
        authors.catch_up(repo)
    url, outcome = urls.shown(str(url)), synced.outcome
    erasures = _erasures(ctx, name, synced)
    for remark in outcome.remarks(name, url):
        ctx.notify(remark)
    if edited := [*filter(validation.is_checked, repo.uncommitted())]:
        ctx.notify(f"{name} has edits that are sent only after `memtool commit`")
    waiting = {"uncommitted": edited, "untrusted": _untrusted(ctx, name)}
    return {"store": name, "url": url, **outcome._asdict(), **erasures, **waiting}


def _erasures(ctx: Context, store: str, synced: Synced) -> dict[str, Any]:
    """Say which of the reader's memories a sync `erased`, and which files still repeat one."""
    repo, traces = ctx.repo_of(store), synced.traces
    hidden = {note.id for note in traces.notes if not note.visible_to(ctx.reader)}
    erased = described(store, (n for n in traces.at_head.values() if n.id not in hidden))
    mentions = cleanup.returned(ctx.repo, repo, synced.start, ctx.reader)
    ids = {note.id for note in traces.notes}.intersection(synced.outcome.forgotten)
    if ids := ids | {note.id for note in traces.at_head.values()}:
        listed = "".join(f"\n  {one_line(row)}" for row in erased)
        ctx.notify(f"erased what another clone forgot ({len(ids)} in all){listed}")
        mentions += cleanup.mentions(ctx.repo, repo, traces, ctx.reader)
    if mentions := sorted(set(mentions)):
        listed = indented(mentions)
        ctx.notify(f"these files repeat forgotten text, or nearly, and stay:{listed}")
    return {"erased": erased, "mentions": mentions}


def _untrusted(ctx: Context, store: str) -> list[str]:
    paths = trust.untrusted(ctx.repo_of(store))
    for path in paths:
        ctx.notify(f"{path} of {store} can run code, and waits for `memtool trust`")
    return paths


def refuse_shared_remote(ctx: Context, store: str, url: str) -> None:
    """Refuse another store's remote. The two would merge, and personal memories would leak."""
    for name, repo in ctx.repos().items():
        places = filter(None, (str(repo.root), remote.url_of(repo)))
        if name != store and any(urls.same(url, place) for place in places):
            cause = f"{urls.shown(url)} belongs to the store {name}, and the two would mix"
            raise MemtoolError(cause, "give each store a repository of its own")
