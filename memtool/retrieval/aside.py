"""Run a job on another core while this process imports NumPy."""

from __future__ import annotations

import marshal
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

T = TypeVar("T")


@contextmanager
def started(job: Callable[[], T]) -> Iterator[Callable[[], T]]:
    """Gives a function that returns the job's result, which must be plain data.

    Imports hold the interpreter's lock, so a thread would gain nothing. Where a child process
    does not pay, or fails, the job simply runs here.
    """
    if not _pays():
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


def _pays() -> bool:
    """In a cold process with a core to spare, and where forking is safe."""
    if sys.platform != "linux" or "numpy" in sys.modules or "whoosh" in sys.modules:
        return False
    threading = sys.modules.get("threading")
    return len(os.sched_getaffinity(0)) > 1 and not (threading and threading.active_count() > 1)
