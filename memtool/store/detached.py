"""Start a memtool command that outlives its caller. The command bounds its own time."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from memtool import platforms
from memtool.git.repo import git_environment


class TimeUp(BaseException):
    """Like an interruption from the keyboard, it passes the handlers of ordinary failures."""


def start(home: Path, *args: str, cwd: Path | str | None = None) -> None:
    import subprocess

    subprocess.Popen(
        [sys.executable, "-P", "-m", "memtool", *args],
        env=git_environment() | {"MEMTOOL_HOME": str(home)},
        cwd=cwd or home,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=platforms.BACKGROUND_FLAGS,
    )


def exit_after(seconds: float, status: int) -> None:
    """For the command itself: end this process then, wherever it is stuck."""
    import threading

    timer = threading.Timer(seconds, os._exit, [status])
    timer.daemon = True
    timer.start()


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Raise `TimeUp` then, so that the work stops its own children."""
    import signal
    import threading

    def interrupt(number: int, frame: object) -> None:
        raise TimeUp

    before = signal.signal(signal.SIGTERM, interrupt)
    timer = threading.Timer(seconds, platforms.signal_main_thread)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        signal.signal(signal.SIGTERM, before)
