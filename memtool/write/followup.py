"""Queue new memories for `enrich` in the background, if the user has switched a model on."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from memtool import files, state
from memtool.context import Context
from memtool.format.memory import PERSONAL, Memory
from memtool.store import checkouts, detached
from memtool.text import digest

GATHER_SECONDS = 2.0  # the background process waits this long, so that one call takes many
# The actor of every commit that background work makes. `undo` passes over those.
BACKGROUND_ACTOR = "background"


def enrich_later(ctx: Context, memories: Iterable[Memory]) -> None:
    """Queue these memories, and start `enrich` unless one is just starting. It never fails."""
    ids = [memory.id for memory in memories if memory.store == PERSONAL]
    if not ids:
        return
    with suppress(OSError):
        if checkouts.is_off(ctx.cwd):
            # A global memory does not show where it was written, so that is recorded here.
            for memory_id in ids:
                files.write(state.WRITTEN_WHILE_OFF.of(ctx.repo) / memory_id, b"")
        elif _is_enabled(ctx):
            for memory_id in ids:
                files.write(_queue_file(ctx, memory_id), b"")
            _start(ctx)


def tidy_later(ctx: Context) -> None:
    """Start `enrich`, which merges this project's captured memories if that is due."""
    with suppress(OSError):
        if _is_enabled(ctx) and not checkouts.is_off(ctx.cwd):
            _start(ctx)


def written_while_off(ctx: Context) -> set[str]:
    """Return the ids of the memories that were written in a repository where memtool was off."""
    return {file.name for file in state.WRITTEN_WHILE_OFF.of(ctx.repo).glob("*")}


def queued(ctx: Context) -> list[str]:
    """Return the ids in this user's queue."""
    queue = state.TO_ENRICH.of(ctx.repo).glob(f"{_owner(ctx)}.*")
    return [file.suffix.removeprefix(".") for file in queue]


def dequeue(ctx: Context, ids: Iterable[str]) -> None:
    for memory_id in ids:
        _queue_file(ctx, memory_id).unlink(missing_ok=True)


def _is_enabled(ctx: Context) -> bool:
    if os.environ.get("MEMTOOL_NESTED"):  # this process was started by the model itself
        return False
    return ctx.settings["capture.model"] != "none" and bool(ctx.settings["capture.enrich"])


def _start(ctx: Context) -> None:
    started = state.TO_ENRICH.of(ctx.repo) / f"started-{_owner(ctx)}"
    if started.exists() and time.time() - started.stat().st_mtime <= GATHER_SECONDS:
        return  # that process has yet to read the queue
    files.write(started, b"")
    arguments = ["enrich", "--background"]
    if ctx.user:
        arguments.append(f"--user={ctx.user}")
    if ctx.named_project:
        arguments.append(f"--project={ctx.named_project}")
    detached.start(ctx.root, *arguments, cwd=ctx.cwd)


def _queue_file(ctx: Context, memory_id: str) -> Path:
    return state.TO_ENRICH.of(ctx.repo) / f"{_owner(ctx)}.{memory_id}"


def _owner(ctx: Context) -> str:
    """Each user has a queue, since only a process run as that user can see their memories."""
    return digest(ctx.user) or "all"
