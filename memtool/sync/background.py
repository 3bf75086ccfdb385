"""The sync that a conversation's start sets off, and how far each store is from its remote."""

import os
from contextlib import suppress
from typing import TypedDict

from memtool import dates, files, state
from memtool.context import Context
from memtool.errors import Busy, MemtoolError, explained
from memtool.format.memory import PERSONAL
from memtool.git import remote
from memtool.git.repo import Repo
from memtool.store import detached, failures, reports, unsent
from memtool.sync import known_teams, moved, one_store, proposal, settle
from memtool.sync.exchange import Options
from memtool.sync.one_store import Leftovers
from memtool.text import short_hash
from memtool.write import indexing

ANSWER_SECONDS = 20
SYNC_SECONDS = 90  # less than a writer waits for the store
# Without a terminal, git, ssh and gpg would ask in a window.
_NO_WINDOWS = {
    "GIT_ASKPASS": "",
    "SSH_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "DISPLAY": "",
    "WAYLAND_DISPLAY": "",
    "GPG_TTY": "",
}


class Standing(TypedDict):
    """How many commits a store's remote lacks, since when it is unreachable, and what waits."""

    store: str
    unsent: int
    unreachable: str | None
    proposal: proposal.Waiting | None


def run(ctx: Context) -> None:
    """Sync as `sync.auto` says. It needs a process of its own.

    What a sync in a terminal would say is saved, to be told at the next conversation's start.
    """
    mode = ctx.settings["sync.auto"]
    if mode == "off":
        return
    os.environ.update(_NO_WINDOWS)
    stores = list(ctx.repos())
    detached.exit_after((1 + len(stores)) * (ANSWER_SECONDS + SYNC_SECONDS), 1)
    with suppress(Busy), files.locked(state.lock(ctx.repo, "receive"), 0):
        remaining = Leftovers()
        for store in reversed(stores):  # the teams first, as their news matters most
            with reports.collecting(ctx.repo, ctx.user, "sync") as notify:
                _try_store(ctx.using(notify=notify), store, remaining, push=mode == "both")
        with reports.collecting(ctx.repo, ctx.user, "sync") as notify:
            remaining.report(ctx.using(notify=notify))


def _try_store(ctx: Context, store: str, remaining: Leftovers, *, push: bool) -> None:
    repo = ctx.repo_of(store)
    try:
        _sync_if_changed(ctx, store, repo, remaining, push=push)
    except (Busy, detached.TimeUp):
        _record_unreachable(repo)
    except (MemtoolError, OSError) as error:
        failures.log(ctx.repo, "sync", f"{store} was not synced: {explained(error)}")


def _sync_if_changed(
    ctx: Context, store: str, repo: Repo, remaining: Leftovers, *, push: bool
) -> None:
    """The store is locked only once its remote has answered, and only if there is news."""
    name = remote.name_of(repo)
    if not name:
        return
    with detached.time_limit(ANSWER_SECONDS):
        answered, listing = repo.talk("ls-remote", name, "refs/heads/*")
    if not answered:
        _record_unreachable(repo)
        return
    state.UNREACHABLE.of(repo).unlink(missing_ok=True)
    if files.read_json(state.RECEIVED.of(repo), [short_hash(listing), repo.head(), push]):
        return
    with detached.time_limit(SYNC_SECONDS):
        # Receiving comes first, so that it succeeds even if sending is refused.
        _sync(ctx, store, Options(push=False), remaining)
        head = repo.head()
        if push and unsent.count(repo):
            _send(ctx, store, remaining)
    files.write_json(state.RECEIVED.of(repo), [short_hash(listing), head, push], True)


def _sync(ctx: Context, store: str, options: Options, remaining: Leftovers) -> None:
    synced = one_store.sync(ctx, store, options, remaining, titles=False)
    if synced["sent"]:  # what was received is told as news, by `history/news.py`
        # The time keeps this from being taken for a repeat of an earlier report.
        when = dates.now()[:16].replace("T", " ")
        ctx.notify(f"{store}: sent {synced['sent']} to {synced['url']} at {when}")
    moved.finish_overtaken_moves(ctx)
    indexing.refresh(ctx)
    for dispute in settle.forks(ctx):
        rivals = " and ".join(rival.short_id for rival in dispute.rivals)
        ctx.notify(f"{rivals} are disputed; `memtool sync` shows them, and asks which to keep")


def _send(ctx: Context, store: str, remaining: Leftovers) -> None:
    if store == PERSONAL:
        known_teams.record(ctx)
    try:
        _sync(ctx, store, Options(push=True), remaining)
    except remote.WouldShare:
        fix = f"run `memtool sync --store {store}`, which lists it and asks"
        raise MemtoolError("sending to other people needs your consent", fix) from None


def _record_unreachable(repo: Repo) -> None:
    """Being offline is no failure to tell the user of. `status` and `doctor` show it."""
    marker = state.UNREACHABLE.of(repo)
    if not marker.exists():
        files.write(marker, dates.now().encode())


def standing(ctx: Context) -> list[Standing]:
    """The standing of each store that has a remote."""
    found = []
    for store, repo in ctx.repos().items():
        if remote.name_of(repo):
            marker = files.read(state.UNREACHABLE.of(repo))
            since = marker.decode() if marker else None
            found.append(
                Standing(
                    store=store,
                    unsent=unsent.count(repo),
                    unreachable=since,
                    proposal=proposal.waiting(repo),
                )
            )
    return found
