"""Let the user edit something in $VISUAL or $EDITOR until it is valid."""

import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import click

from memtool import files, platforms
from memtool.cli import output
from memtool.errors import MemtoolError

T = TypeVar("T")


def edit_file(file: Path, check: Callable[[], T]) -> T:
    """Open a file in the editor until `check` passes. Raise if the user gives up."""
    terminal = platforms.is_terminal(sys.stdin)
    if not (terminal or os.environ.get("VISUAL") or os.environ.get("EDITOR")):
        fix = "set EDITOR, or edit the file yourself and run `memtool commit`"
        raise MemtoolError("there is no terminal to open an editor in", fix)
    while True:
        try:
            click.edit(filename=str(file))
        except click.ClickException as error:
            fix = "set EDITOR to a command that waits, such as `nano` or `code --wait`"
            raise MemtoolError(error.message, fix) from None
        try:
            return check()
        except MemtoolError as error:
            if not terminal:
                raise
            output.say(str(error))
            if not click.confirm("Edit it again?", default=True, err=True):
                raise MemtoolError("nothing was changed") from None


def edit_text(text: str, check: Callable[[str], T]) -> T | None:
    """Let the user edit a text, and return what `check` returns for it.

    If the user gives up, return None. Their changes are then kept in a file.
    """
    handle, name = tempfile.mkstemp(".md", "memtool-")
    os.close(handle)
    file = Path(name)
    result = None
    file.write_bytes(text.encode())
    try:
        result = edit_file(file, lambda: check(files.decode(file.read_bytes(), name)))
    except MemtoolError as error:
        output.say(str(error))
        if files.read(file) != text.encode():
            output.say(f"your text is kept in {file}")
            return None
    file.unlink()
    return result
