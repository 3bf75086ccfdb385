"""Reading single keys from the terminal."""

import signal
from collections.abc import Sequence

import click

from memtool.cli import output

_ESCAPE = "\x1b"


def ask_key(question: str, allowed: Sequence[str]) -> str | None:
    """Return the first allowed key that is pressed, or None for Escape or the end of input."""
    click.echo(output.style(question, fg="cyan"))
    while True:
        key = _next_key()
        if key in (_ESCAPE, ""):
            return None
        if key in allowed:
            return key


def key_within(seconds: int) -> str:
    """Return the next key, or an empty string if none is pressed in time."""
    if not hasattr(signal, "SIGALRM"):  # Windows has no alarm, so there it waits for a key
        return _next_key()

    def give_up(number: int, frame: object) -> None:
        raise EOFError

    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(seconds)
    try:
        return _next_key()
    finally:
        signal.alarm(0)


def _next_key() -> str:
    try:
        return click.getchar()
    except EOFError:
        return ""
