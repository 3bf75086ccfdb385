"""Starting the background sync. The hook calls this, so it imports little and runs no git."""

import time
from contextlib import suppress

from memtool import state
from memtool.context import Context
from memtool.git import remote
from memtool.store import detached

EVERY_SECONDS = 180


def start_if_due(ctx: Context) -> None:
    """It never fails, as a conversation must start all the same."""
    marker = state.RECEIVING.of(ctx.repo)
    with suppress(OSError):
        is_recent = marker.exists() and abs(time.time() - marker.stat().st_mtime) < EVERY_SECONDS
        if is_recent or ctx.settings["sync.auto"] == "off":
            return
        if any(remote.is_configured(repo) for repo in ctx.repos().values()):
            marker.touch()
            user = [f"--user={ctx.user}"] if ctx.user else []
            detached.start(ctx.root, "sync", "--background", *user)
