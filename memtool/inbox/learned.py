"""What was learned without review: telling the user of it, and taking it back.

Each such memory has an empty file, named for its id, until the user has looked at it in `review`.
"""

import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from memtool import files, state
from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.format.memory import Memory
from memtool.inbox import authorship
from memtool.inbox.reviewed import Reviewed
from memtool.store import lifecycle, reports
from memtool.store.transaction import Transaction
from memtool.text import count
from memtool.write import commits

_REPORT_SOURCE = "learned"
_LISTED_SECONDS = 14 * 86400  # for so long `review` offers to take a memory back
_MOST_NAMED = 3  # in the opening line
_TOLD = ".told"
_UNTOLD = ".untold"
_REASON = "taken back by the user"


class TakenBack(NamedTuple):
    """A memory that is live no more, and those that it had replaced, which are live again."""

    memory: Memory
    restored: Sequence[Memory]

    def __str__(self) -> str:
        lines = [f"Took back {self.memory.short_id}: {self.memory.title}"]
        for memory in self.restored:
            lines.append(f"Restored {memory.short_id}: {memory.title}")
        return "\n".join(lines)


def record(ctx: Context, memories: Sequence[Memory]) -> None:
    """Note these as learned, and add them to the one line that opens the next conversation."""
    if not memories:
        return
    if not _unseen_reports(ctx):  # the last line was shown, so a new one begins
        for file in list(_folder(ctx).glob(f"*{_UNTOLD}")):
            with suppress(FileNotFoundError):
                file.replace(file.with_suffix(_TOLD))
    for memory in memories:
        files.write(_folder(ctx) / f"{memory.id}{_UNTOLD}", b"")
    _write_report(ctx)


def recent(ctx: Context) -> list[Memory]:
    """Return the live memories, of any project, that were learned lately and not yet looked at."""
    return _live(ctx, "*")


def untold(ctx: Context) -> set[str]:
    """Return the ids of the memories that the next conversation's opening line will name."""
    if not _unseen_reports(ctx):
        return set()
    return {file.stem for file in _folder(ctx).glob(f"*{_UNTOLD}")}


def keep(ctx: Context, ids: Iterable[str]) -> None:
    """Note that the user has looked at these memories, so that `review` shows them no more."""
    for memory_id in ids:
        for suffix in (_TOLD, _UNTOLD):
            (_folder(ctx) / f"{memory_id}{suffix}").unlink(missing_ok=True)
    refresh_report(ctx)


def refresh_report(ctx: Context) -> None:
    """Keep an opening line that has yet to be shown from naming what is live no more."""
    if _unseen_reports(ctx):
        _write_report(ctx)


def take_back(ctx: Context, ref: str) -> TakenBack:
    """Archive a captured memory, and bring back what it replaced. It is not learned again."""
    with commits.writing(ctx) as tx:
        memory = ctx.find_live(ref)
        if not authorship.captured(ctx, [memory]):
            cause = f"{memory.short_id} was written or changed by hand, so it was not learned"
            raise MemtoolError(cause, f"`memtool archive {memory.short_id}` retires it")
        restored = []
        for old in ctx.read(lambda library: library.by_id(memory.supersedes)):
            if old.store == memory.store and memory.id in old.superseded_by:
                restored.append(_release(tx, old, memory))
        restored = [old for old in restored if old.active]
        changes = {"status": "archived", "reason": _REASON, "supersedes": None}
        archived = lifecycle.amend(tx, memory, changes)
        commits.commit_as(ctx, tx, authorship.UNLEARN, [archived], _REASON)
    Reviewed(ctx.repo).add(memory)
    keep(ctx, [memory.id])
    return TakenBack(archived, restored)


def was_taken_back(memory: Memory) -> bool:
    return memory.status == "archived" and memory.reason == _REASON


def _release(tx: Transaction, old: Memory, successor: Memory) -> Memory:
    """Unlink a memory from one successor. It is live again unless another still replaces it."""
    others = [other for other in old.superseded_by if other != successor.id]
    if others:
        return lifecycle.amend(tx, old, {"superseded_by": others})
    return lifecycle.amend(tx, old, {"status": "active", "superseded_by": None, "reason": None})


def _live(ctx: Context, pattern: str) -> list[Memory]:
    """Return the live memories whose files match, oldest first. Old files are deleted."""
    ids = []
    for file in list(_folder(ctx).glob(pattern)):
        with suppress(FileNotFoundError):
            if file.stat().st_mtime < time.time() - _LISTED_SECONDS:
                file.unlink()
            else:
                ids.append(file.stem)
    if not ids:
        return []
    return ctx.read(lambda library: library.within(all_projects=True, ids=ids).select("oldest"))


def _write_report(ctx: Context) -> None:
    for report in _unseen_reports(ctx):
        report.file.unlink(missing_ok=True)
    memories = _live(ctx, f"*{_UNTOLD}")
    if memories:
        reports.save(ctx.repo, ctx.user, _REPORT_SOURCE, _opening_line(memories))


def _opening_line(memories: Sequence[Memory]) -> str:
    named = []
    for memory in reversed(memories[-_MOST_NAMED:]):
        named.append(f"{memory.title} [{memory.short_id}]")  # whole, so that `forget` finds it
    if len(memories) > _MOST_NAMED:
        named.append(count(len(memories) - _MOST_NAMED, "other"))
    return f"{'; '.join(named)}. To take any back, say so or run `memtool review`"


def _unseen_reports(ctx: Context) -> list[reports.Report]:
    unseen = reports.unseen(ctx.repo, ctx.user)
    return [report for report in unseen if report.source == _REPORT_SOURCE]


def _folder(ctx: Context) -> Path:
    return state.LEARNED.of(ctx.repo)
