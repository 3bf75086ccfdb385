"""Having the model label new memories in the background, if the user has switched one on."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress

from memtool import files, state
from memtool.context import Context
from memtool.format.memory import PERSONAL, Memory
from memtool.store import detached
from memtool.text import digest

GATHER_SECONDS = 2.0  # the background process waits this long, so that one call takes many


def enrich_later(ctx: Context, memories: Iterable[Memory]) -> None:
    """Queue these for `enrich`, and start it unless one is just starting. It never fails."""
    wanted = ctx.settings["capture.model"] != "none" and ctx.settings["capture.enrich"]
    ids = [memory.id for memory in memories if wanted and memory.store == PERSONAL]
    if not ids or os.environ.get("MEMTOOL_NESTED"):
        return
    with suppress(OSError):
        for memory_id in ids:
            files.write(
                state.TO_ENRICH.of(ctx.repo) / f"{_owner(ctx)}.{memory_id}", memory_id.encode()
            )
        started = state.TO_ENRICH.of(ctx.repo) / f"started-{_owner(ctx)}"
        if not started.exists() or time.time() - started.stat().st_mtime > GATHER_SECONDS:
            started.touch()
            user = [f"--user={ctx.user}"] if ctx.user else []
            detached.start(ctx.root, "enrich", "--background", *user, cwd=ctx.cwd)


def queued(ctx: Context) -> list[str]:
    return [file.suffix[1:] for file in state.TO_ENRICH.of(ctx.repo).glob(f"{_owner(ctx)}.*")]


def done(ctx: Context, ids: Iterable[str]) -> None:
    for memory_id in ids:
        (state.TO_ENRICH.of(ctx.repo) / f"{_owner(ctx)}.{memory_id}").unlink(missing_ok=True)


def _owner(ctx: Context) -> str:
    return digest(ctx.user) or "all"
