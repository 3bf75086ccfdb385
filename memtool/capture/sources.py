"""What there is to learn from in this repository, and what it would cost."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from memtool.capture import commits, judge, past, transcript
from memtool.capture.backlog import Backlog, Job
from memtool.capture.cursor import MOST_FOR_MODEL, Cursor
from memtool.capture.writer import Writer
from memtool.clients import folders
from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.importers.commands import import_path
from memtool.store import checkouts

_SAMPLE_FILES, _SAMPLE_BYTES = 10, 30 * 2**20  # are read for the estimate


class Source(NamedTuple):
    """`kind` is conversations, notes, records, docs or commits. `path` is what to import.

    `tokens` is about what it takes to send them, if a model is on.
    """

    kind: str
    count: int  # type: ignore[assignment]
    tokens: int = 0
    path: str | None = None

    def to_json(self) -> dict[str, Any]:
        return self._asdict()


def survey(ctx: Context) -> list[Source]:
    """What has not been learned from yet in this repository. It sends and changes nothing."""
    if checkouts.is_off(ctx.cwd):
        return []
    writer = Writer(ctx)
    talks = unread(ctx, writer)
    found = [Source("conversations", len(talks), _estimate(writer, talks))]
    if ctx.checkout().is_repository:
        for_model = commits.unread(ctx, with_model=True)
        history = for_model if writer.is_on else commits.unread(ctx, with_model=False)
        found = [*_importable(ctx), *found]
        found.append(Source("commits", len(history), commits.estimate(for_model)))
    return [source for source in found if source.count]


def unread(ctx: Context, writer: Writer) -> list[Path]:
    """The past conversations that are still to be read, by the model if one is on."""
    backlog = Backlog(ctx.repo, ctx.user)

    def is_read(file: Path) -> bool:
        cursor = Cursor(*backlog.cursor(Job(str(file), "", ctx.named_project, None, 0)))
        return cursor.judged == file.stat().st_size and bool(cursor.with_model or not writer.is_on)

    return [file for file in past.conversations(ctx) if not is_read(file)]


def _importable(ctx: Context) -> Iterator[Source]:
    root, counted = ctx.checkout().root, set[str]()
    places = {"notes": folders.claude_memory(root), "records": root, "docs": root / "docs"}
    for kind, path in places.items():
        with suppress(MemtoolError):  # there is nothing of this kind
            texts = {memory.text for memory in import_path(ctx, path, dry_run=True).added}
            yield Source(kind, len(texts - counted), path=str(path))
            counted |= texts


def _estimate(writer: Writer, files: Sequence[Path]) -> int:
    """A sample is read, and the rest are taken to be like it."""
    costs, size = list[int](), 0
    for file in files[:: len(files) // _SAMPLE_FILES + 1]:
        with suppress(MemtoolError), transcript.opened(file) as opened:
            if not costs or (size := size + opened.size) <= _SAMPLE_BYTES:
                costs.append(judge.estimate(writer, opened.read().turns[-MOST_FOR_MODEL:]))
    return sum(costs) * len(files) // max(1, len(costs))
