"""Share a long computation among the machine's cores.

`multiprocessing` would either fork, which is unsafe beside threads, or run the main script of the
program that uses memtool again.
"""

import gc
import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")
LEAST_SHARE = 400  # items, for about as long as another process takes to start
_MOST_PROCESSES = 8


def spread(
    function: Callable[[T], R], items: Sequence[T], progress: Callable[[int], None]
) -> list[R]:
    """The function's result for each item. It must be a module's own, and change nothing."""
    count = max(1, min(os.cpu_count() or 1, _MOST_PROCESSES, len(items) // LEAST_SHARE))
    own, *others = (
        items[len(items) * n // count : len(items) * (n + 1) // count] for n in range(count)
    )
    results = []
    with ExitStack() as stack:
        started = [_start(stack, function, share) for share in others]
        for item in own:
            results.append(function(item))
            progress(min(len(results) * count, len(items) - 1))
        for finish in started:
            results += finish()
    return results


def _start(
    stack: ExitStack, function: Callable[[T], R], items: Sequence[T]
) -> Callable[[], list[R]]:
    """Gives a function that waits for the results, or computes them if the process has failed."""
    asked, answered = (stack.enter_context(tempfile.TemporaryFile()) for _ in range(2))  # noqa: SIM115
    pickle.dump((function, items), asked)
    asked.seek(0)
    command = [sys.executable, "-P", "-m", __name__]
    process = subprocess.Popen(command, stdin=asked, stdout=answered, stderr=subprocess.DEVNULL)
    stack.enter_context(process)
    stack.callback(process.kill)

    def finish() -> list[R]:
        if process.wait():
            return list(map(function, items))
        answered.seek(0)
        return list(pickle.load(answered))

    return finish


if __name__ == "__main__":
    gc.disable()
    pickle.dump(list(map(*pickle.load(sys.stdin.buffer))), sys.stdout.buffer)
