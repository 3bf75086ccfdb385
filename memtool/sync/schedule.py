"""Starting the background sync. The hook calls this, so it imports little and runs no git."""

import time
from contextlib import suppress

from memtool import files, state
from memtool.context import Context
from memtool.git.repo import Repo
from memtool.store import detached

EVERY_SECONDS = 180


def start_if_due(ctx: Context) -> None:
    """It never fails, as a conversation must start all the same."""
    marker = state.RECEIVING.of(ctx.repo)
    with suppress(OSError):
        is_recent = marker.exists() and abs(time.time() - marker.stat().st_mtime) < EVERY_SECONDS
        if is_recent or ctx.settings["sync.auto"] == "off":
            return
        if any(_has_remote(repo) for repo in ctx.repos().values()):
            marker.touch()
            user = [f"--user={ctx.user}"] if ctx.user else []
            detached.start(ctx.root, "sync", "--background", *user)


def _has_remote(repo: Repo) -> bool:
    config = files.read(repo.common_dir() / "config") or b""
    return b"[remote " in config
