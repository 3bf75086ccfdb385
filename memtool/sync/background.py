"""The sync that a conversation's start sets off, and how far each store is from its remote."""

import os
from contextlib import suppress
from typing import Any

from memtool import dates, files, state
from memtool.context import Context
from memtool.errors import Busy, MemtoolError, explained
from memtool.git import remote
from memtool.git.repo import Repo
from memtool.store import detached, failures
from memtool.sync.commands import sync
from memtool.text import short_hash

ANSWER_SECONDS = 20
SYNC_SECONDS = 90  # less than a writer waits for the store
# Without a terminal, git, ssh and gpg would ask in a window.
_NO_WINDOWS = {
    **dict.fromkeys(("GIT_ASKPASS", "SSH_ASKPASS", "DISPLAY", "WAYLAND_DISPLAY", "GPG_TTY"), ""),
    "SSH_ASKPASS_REQUIRE": "never",
}


def run(ctx: Context) -> None:
    """Sync as `sync.auto` says, the teams first. It needs a process of its own."""
    os.environ.update(_NO_WINDOWS)
    mode, repos = ctx.settings["sync.auto"], ctx.repos()
    detached.exit_after((1 + len(repos)) * (ANSWER_SECONDS + SYNC_SECONDS), 1)
    with suppress(Busy), files.locked(state.lock(ctx.repo, "receive"), 0):
        for store, repo in reversed(repos.items()) if mode != "off" else ():
            try:
                _catch_up(ctx.using(notify=lambda remark: None), store, repo, push=mode == "both")
            except (Busy, detached.TimeUp):
                _note_unreachable(repo)
            except (MemtoolError, OSError) as error:
                failures.log(ctx.repo, "sync", f"{store} was not synced: {explained(error)}")


def _catch_up(ctx: Context, store: str, repo: Repo, *, push: bool) -> None:
    """The store is locked only once its remote has answered, and only if there is news."""
    if not (name := remote.name_of(repo)):
        return
    with detached.time_limit(ANSWER_SECONDS):
        answered, listing = repo.talk("ls-remote", name, "refs/heads/*")
    if not answered:
        _note_unreachable(repo)
        return
    state.UNREACHABLE.of(repo).unlink(missing_ok=True)
    if files.recall(state.RECEIVED.of(repo), [short_hash(listing), repo.head(), push]):
        return
    with detached.time_limit(SYNC_SECONDS):
        (outcome,) = sync(ctx, store=store, push=False)["stores"]
        for conflict in outcome["conflicts"]:
            failures.log(ctx.repo, "sync", f"in {store}, conflict in {conflict}")
        head = repo.head()
        if push and unsent(repo):
            _send(ctx, store)
    files.remember(state.RECEIVED.of(repo), [short_hash(listing), head, push], True)


def _send(ctx: Context, store: str) -> None:
    try:
        sync(ctx, store=store)
    except remote.WouldShare:
        fix = f"run `memtool sync --store {store}`, which lists it and asks"
        raise MemtoolError("sending to other people needs your consent", fix) from None


def _note_unreachable(repo: Repo) -> None:
    """Being offline is no failure to tell the user of. `status` and `doctor` show it."""
    if not (marker := state.UNREACHABLE.of(repo)).exists():
        files.write(marker, dates.now().encode())


def unsent(repo: Repo) -> int:
    return int(repo.text("rev-list", "--count", "--no-merges", "HEAD", "--not", "--remotes"))


def standing(ctx: Context) -> list[dict[str, Any]]:
    """For each store with a remote: its `unsent` commits, and since when it is `unreachable`."""
    return [
        {"store": store, "unsent": unsent(repo), "unreachable": since and since.decode()}
        for store, repo in ctx.repos().items()
        if remote.name_of(repo)
        for since in [files.read(state.UNREACHABLE.of(repo))]
    ]
