"""A worker pool that shares a long computation among the machine's cores.

Each worker is a fresh interpreter that runs this module. `multiprocessing` is not safe inside a
library: it either forks the calling program, or runs that program's main script again.
"""

import gc
import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

MIN_BATCH = 400  # this many items take about as long as starting a worker
_MAX_PROCESSES = 8


def parallel_map(
    function: Callable[[T], R], items: Sequence[T], progress: Callable[[int], None]
) -> list[R]:
    """Return the function's result for each item, in order.

    The function must be defined at the top of a module and have no side effects. `progress` is
    called with an estimate of how many items are done.
    """
    batches = _batches(items)
    results = []
    with ExitStack() as stack:
        waiters = []
        for batch in batches[1:]:
            waiters.append(stack.enter_context(_worker(function, batch)))
        # This process takes the first batch, and assumes that the workers keep pace with it.
        for item in batches[0]:
            results.append(function(item))
            progress(min(len(results) * len(batches), len(items) - 1))
        for wait_for_results in waiters:
            results.extend(wait_for_results())
    return results


def _batches(items: Sequence[T]) -> list[Sequence[T]]:
    """Cut the items into equal batches, one for each process that is worth having."""
    processes = min(os.cpu_count() or 1, _MAX_PROCESSES, len(items) // MIN_BATCH)
    processes = max(1, processes)
    batches = []
    for number in range(processes):
        start = len(items) * number // processes
        end = len(items) * (number + 1) // processes
        batches.append(items[start:end])
    return batches


@contextmanager
def _worker(function: Callable[[T], R], batch: Sequence[T]) -> Iterator[Callable[[], list[R]]]:
    """Start a worker, and yield a function that waits for its results."""
    with tempfile.TemporaryFile() as request, tempfile.TemporaryFile() as response:
        pickle.dump((function, batch), request)
        request.seek(0)
        command = [sys.executable, "-P", "-m", __name__]
        process = subprocess.Popen(
            command, stdin=request, stdout=response, stderr=subprocess.DEVNULL
        )

        def wait_for_results() -> list[R]:
            if process.wait() != 0:
                # Doing the work here either succeeds or raises the worker's error properly.
                return [function(item) for item in batch]
            response.seek(0)
            return list(pickle.load(response))

        try:
            yield wait_for_results
        finally:
            process.kill()
            process.wait()


def _work() -> None:
    gc.disable()  # the results are all kept, and the process ends soon
    function, batch = pickle.load(sys.stdin.buffer)
    results = [function(item) for item in batch]
    pickle.dump(results, sys.stdout.buffer)


if __name__ == "__main__":
    _work()
