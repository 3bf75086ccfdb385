"""Let a child process get ready for a command's last step, while the command does the rest."""

import os
import pickle
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

from memtool.search.lookup import forking_pays

P = TypeVar("P")
T = TypeVar("T")


@contextmanager
def prepared(
    prepare: Callable[[], P], job: Callable[[P | None, T], None]
) -> Iterator[Callable[[T], None]]:
    """Gives a function that runs `job` to its end, in a process that has run `prepare` meanwhile.

    Where a child process does not pay, or fails, the job runs here with None for what was
    prepared, so it must be safe to repeat.
    """
    (orders, ordering), (reports, reporting) = os.pipe(), os.pipe()
    child = None
    with suppress(OSError):
        child = os.fork() if forking_pays() else None
    if child == 0:
        try:
            os.close(ordering)
            job(prepare(), pickle.load(open(orders, "rb")))  # noqa: SIM115
            os.closerange(0, 3)  # nobody need wait for the system to take this process apart
            os.write(reporting, b"done")
        finally:
            os._exit(0)
    os.close(orders)
    os.close(reporting)

    def finish(argument: T) -> None:
        nonlocal child
        with suppress(BrokenPipeError), open(ordering, "wb", closefd=False) as pipe:
            pickle.dump(argument, pipe)
        if os.read(reports, 4):
            child = None
        else:
            job(None, argument)

    try:
        yield finish
    finally:
        os.close(ordering)
        os.close(reports)
        if child:
            with suppress(ProcessLookupError, ChildProcessError):
                os.kill(child, signal.SIGTERM)
                os.waitpid(child, 0)
