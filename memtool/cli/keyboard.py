"""Reading single keys from the terminal."""

from collections.abc import Sequence

import click

from memtool import platforms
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
    return platforms.read_within(seconds, _next_key)


def _next_key() -> str:
    try:
        return click.getchar()
    except EOFError:
        return ""
