"""Let the user edit something in $VISUAL or $EDITOR until it is valid."""

import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import click

from memtool import files
from memtool.cli import output
from memtool.errors import MemtoolError


def edit_file(file: Path, check: Callable[[], object]) -> None:
    """Open a file until `check` passes. If the user gives up, or cannot be asked, it raises."""
    terminal = sys.stdin.isatty()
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
            check()
        except MemtoolError as error:
            if not terminal:
                raise
            output.say(str(error))
            if not click.confirm("Edit it again?", default=True, err=True):
                raise MemtoolError("nothing was changed") from None
        else:
            return


def edit_until_valid(text: str, check: Callable[[str], object]) -> str | None:
    """The edited text, once `check` raises no MemtoolError for it.

    None if the text was left as it was, or the edit was given up, in which case it is kept in a
    file and the user is told.
    """
    handle, name = tempfile.mkstemp(".md", "memtool-")
    os.close(handle)
    file, original = Path(name), text.encode()
    file.write_bytes(original)
    try:
        edit_file(file, lambda: check(files.decode(file.read_bytes(), name)))
    except MemtoolError as error:
        output.say(str(error))
        if files.read(file) != original:
            output.say(f"your text is kept in {file}")
            return None
    edited = files.decode(file.read_bytes(), name)
    file.unlink()
    return None if edited == files.decode(original, name) else edited
