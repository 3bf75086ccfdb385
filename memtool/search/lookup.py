"""Finding the best matches for a text. This is the one way into the ranking, for every front."""

from __future__ import annotations

import _thread
import marshal
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from memtool.index.library import Library
from memtool.search.hit import Hit

if TYPE_CHECKING:
    from memtool.search.postings import Found

T = TypeVar("T")
SIMILAR = 0.9


def rank(library: Library, text: str, limit: int, *, explain: bool = False) -> list[Hit]:
    """The best matches, best first. Whoosh and NumPy are imported only now, side by side."""
    segments: list[tuple[int, Path]] = []
    passages = 0
    for _, snapshot, _ in library.views:
        segments += [(passages + first, folder) for first, folder in snapshot.segments()]
        passages += snapshot.meta.passages
    if not passages:
        return []

    def look_up() -> Found:
        from memtool.search import postings

        return postings.look_up(text, segments, passages)

    with _in_child_process(look_up) as found:
        from memtool.search import ranking

        return ranking.rank(library, found(), limit, explain=explain)


def similar(library: Library, text: str, limit: int = 3) -> list[Hit]:
    """Memories that seem to be on the same subject as this would-be memory."""
    return [hit for hit in rank(library, text, limit + 2) if hit.relevance >= SIMILAR][:limit]


@contextmanager
def _in_child_process(job: Callable[[], T]) -> Iterator[Callable[[], T]]:
    """Gives a function that returns the job's result, which must be plain data.

    Imports hold the interpreter's lock, so a thread would gain nothing. Where a child process
    does not pay, or fails, the job simply runs here.
    """
    if not forking_pays():
        yield job
        return
    reading, writing = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            os.close(reading)
            with open(writing, "wb") as pipe:
                pipe.write(marshal.dumps(job()))  # type: ignore[arg-type]
        finally:
            os._exit(0)
    os.close(writing)

    def result() -> T:
        try:
            found: T = marshal.loads(answer.read())
        except (EOFError, ValueError):
            return job()
        return found

    try:
        with open(reading, "rb") as answer:
            yield result
    finally:
        with suppress(ChildProcessError):
            os.waitpid(child, 0)


def forking_pays() -> bool:
    """In a cold process with a core to spare, and where forking is safe."""
    if sys.platform != "linux" or "numpy" in sys.modules or "whoosh" in sys.modules:
        return False
    threading = sys.modules.get("threading")
    # The hook works in one bare thread while the main one only waits. Any other might hold a lock.
    others = _thread._count() > 1 or (threading and threading.active_count() > 1)
    return len(os.sched_getaffinity(0)) > 1 and not others
