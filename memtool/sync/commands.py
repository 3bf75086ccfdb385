"""The `sync` and `trust` commands."""

from collections.abc import Callable
from typing import TypedDict

from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.forget import cleanup
from memtool.format.memory import PERSONAL
from memtool.git.remote import name_of
from memtool.store import trust, validation
from memtool.sync import known_teams, moved, one_store, settle
from memtool.sync.exchange import Options
from memtool.sync.one_store import Synced
from memtool.write import indexing


class SyncResult(TypedDict):
    """What happened in each store, and the disputes that await `settle`."""

    stores: list[Synced]
    forks: list[dict[str, object]]


class CodeChange(TypedDict):
    """A changed file that can run code."""

    store: str
    path: str
    diff: str
    trusted: bool


def sync(
    ctx: Context,
    *,
    store: str | None = None,
    remote: str | None = None,
    push: bool = True,
    propose: bool = False,
    rewrite_remote: bool = False,
    yes: bool = False,
    can_ask: bool = False,
) -> SyncResult:
    """Pull and push each store that has a remote, or just `store`.

    `remote` first sets the URL, of the personal store unless another is named.
    `propose` sends a team's commits to a branch for review, as happens anyway if main refuses them.
    `rewrite_remote` replaces a remote's history if it holds forgotten text. Without `yes`,
    `WouldShare` is raised before personal memories are sent to other people. A caller that
    `can_ask` the user gets it for any memory, not only for a preference.
    """
    names = _stores_to_sync(ctx, store, remote)
    if propose and (not push or rewrite_remote):
        fix = "leave out --no-push and --rewrite-remote"
        raise MemtoolError("--propose sends changes to a branch of their own", fix)
    if propose and names == [PERSONAL]:
        raise MemtoolError("only a team store takes proposals", "name one with --store")
    if push and PERSONAL in names:
        known_teams.record(ctx)
    options = Options(push, rewrite_remote, yes, scripted=not can_ask, propose=propose)
    remaining = one_store.Leftovers()
    done, errors = [], []
    for name in names:
        try:
            done.append(one_store.sync(ctx, name, options, remaining, remote))
            if name == PERSONAL:  # before the teams, so that they get the result at once
                moved.finish_overtaken_moves(ctx)
        except MemtoolError as error:  # one store's failure does not stop the others
            errors.append(error)
    remaining.report(ctx)
    if done:
        if names != [PERSONAL]:
            moved.finish_overtaken_moves(ctx)
        indexing.refresh(ctx)
    if errors:
        for synced in done:
            ctx.notify(f"{synced['store']} is synced")
        raise validation.combined(errors)
    return SyncResult(stores=done, forks=[dispute.to_json() for dispute in settle.forks(ctx)])


def _stores_to_sync(ctx: Context, store: str | None, url: str | None) -> list[str]:
    """The stores that have a remote or are given one. The rest finish an interrupted forget."""
    asked_for = [store] if store else list(ctx.repos())
    if url is None:
        names = [name for name in asked_for if name_of(ctx.repo_of(name))]
    else:
        names = [store or PERSONAL]
    for name in asked_for:
        if name not in names:
            cleanup.resume(ctx, ctx.repo_of(name))
    if not names:
        command = "memtool sync --remote URL"
        if store:
            command += f" --store {store}"
        fix = f"make an empty private git repository, and run `{command}`"
        raise MemtoolError("there is no remote to sync with", fix)
    return names


def approve_changes(
    ctx: Context,
    approve: Callable[[CodeChange], bool] | None = None,
    *,
    store: str | None = None,
) -> list[CodeChange]:
    """List the changed files that can run code.

    `approve` is asked about each. Exactly the content that it was shown becomes trusted.
    """
    names = [store] if store else list(ctx.repos())
    changes = []
    for name in names:
        repo = ctx.repo_of(name)
        for path in trust.untrusted(repo):
            data = trust.content(repo, path) or b""
            diff = trust.difference(repo, path, data)
            change = CodeChange(store=name, path=path, diff=diff, trusted=False)
            if approve:
                change["trusted"] = bool(approve(change))
            if change["trusted"]:
                trust.approve(repo, path, data)
            changes.append(change)
    return changes
