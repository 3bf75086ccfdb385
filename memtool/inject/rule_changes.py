"""Notice that a checkout's rule files have changed, and have them imported in the background."""

import time
import zlib

from memtool.context import Context
from memtool.index.library import Library
from memtool.store import checkouts, followed, reports

# In seconds. A prompt that does not wait long enough goes without the changed rules.
_HOOK_WAIT = 0.7  # the hook needs the rest of its time to answer
_COMMAND_WAIT = 20
_RETRY_AFTER = 60
_POLL_INTERVAL = 0.02

_FILE_ENDINGS = (".md", ".mdc", ".markdown", ".rst", "rules")


def catch_up(ctx: Context, *, start: bool = False) -> None:
    """Start the import of any rule files that have changed, and wait a moment for it.

    Call it before reading the stores. At a conversation's `start` it also looks for imported
    memories that have arrived from another machine or a team.
    """
    if ctx.named_project:
        return
    for checkout in ctx.checkouts():
        if checkout.is_repository:
            _catch_up_in(ctx.using(cwd=checkout.root, visited=()), start)


def sources_checksum(library: Library) -> list[int]:
    """Return a value that changes with the project's memories whose source may be its own file.

    It is empty if there are none.
    """
    lines = []
    for _, snapshot, scope in library.within(own_project=True, hidden=()).views:
        if not scope.project:
            continue
        for blob, source in snapshot.columns(scope, "blob", "json_extract(data, '$.source')"):
            if source and source.lower().endswith(_FILE_ENDINGS):
                lines.append(blob)
    if not lines:
        return []
    return [len(lines), zlib.crc32(" ".join(sorted(lines)).encode())]


def _catch_up_in(ctx: Context, start: bool) -> None:
    root = ctx.cwd
    if not _needs_reading(ctx, start) or checkouts.is_off(root):
        return
    if followed.claim_start(ctx.repo, root, ctx.user, _RETRY_AFTER):
        from memtool.store import detached

        arguments = ["import", ".", "--background"]
        if ctx.user:
            arguments.append(f"--user={ctx.user}")
        detached.start(ctx.root, *arguments, cwd=root)

    # The time counts from the start of the work, so a run that was killed delays few prompts.
    marker = followed.start_marker(ctx.repo, root, ctx.user)
    longest_wait = _COMMAND_WAIT if ctx.blocking else _HOOK_WAIT
    try:
        deadline = marker.stat().st_mtime + longest_wait
    except OSError:
        return
    while followed.is_running(marker) and time.time() < deadline:
        time.sleep(_POLL_INTERVAL)
    ctx.reload()
    if ctx.blocking and not ctx.actor:  # the hook shows reports itself, and a server has no user
        _tell_user(ctx)


def _tell_user(ctx: Context) -> None:
    unseen = [report for report in reports.unseen(ctx.repo, ctx.user) if report.source == "import"]
    for report in reports.claim(unseen):
        ctx.notify(report.message)


def _needs_reading(ctx: Context, start: bool) -> bool:
    record = followed.load(ctx.repo, ctx.cwd, ctx.user)
    if record and followed.changed_paths(record):
        return True
    if record and not start:
        return False

    sources = ctx.read(sources_checksum)
    if record:
        return sources != record["sources"]
    if not sources:
        empty = followed.Record(
            root=str(ctx.cwd), user=ctx.user, stamps={}, held={}, absent=[], sources=[]
        )
        followed.save(ctx.repo, empty)
    return bool(sources)
