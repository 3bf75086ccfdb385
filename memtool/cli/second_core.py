"""Let a child process get ready for a command's last step, while the command does the rest."""

import os
import pickle
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

from memtool.search.lookup import forking_pays

T = TypeVar("T")


@contextmanager
def prepared(
    prepare: Callable[[], None], job: Callable[[T], None]
) -> Iterator[Callable[[T], None]]:
    """Gives a function that runs `job` to its end, in a process that has run `prepare` meanwhile.

    Where a child process does not pay, or fails, the job runs here, so it must be safe to repeat.
    """
    reading, writing = os.pipe()
    child = None
    with suppress(OSError):
        child = os.fork() if forking_pays() else None
    if child == 0:
        try:
            os.close(writing)
            prepare()
            job(pickle.load(open(reading, "rb")))  # noqa: SIM115
            os._exit(0)
        finally:
            os._exit(1)
    os.close(reading)

    def finish(argument: T) -> None:
        nonlocal child
        status = 1
        if child:
            with suppress(BrokenPipeError), open(writing, "wb", closefd=False) as pipe:
                pickle.dump(argument, pipe)
            with suppress(ChildProcessError):  # the caller may have had SIGCHLD ignored
                status = os.waitpid(child, 0)[1]
            child = None
        if status:
            job(argument)

    try:
        yield finish
    finally:
        os.close(writing)
        if child:
            with suppress(ProcessLookupError, ChildProcessError):
                os.kill(child, signal.SIGTERM)
                os.waitpid(child, 0)
