"""Putting the block before the prompt of any program, and then becoming that program."""

import io
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import IO, NoReturn, cast

from memtool import platforms
from memtool.errors import MemtoolError
from memtool.search.query import MAX_PROMPT

_INTERPRETER = r"(?i)(\w*sh|python[\d.]*|node|perl|ruby)(\.exe)?"

# Returns the block of memories for a prompt, within a number of bytes if one is given.
BlockMaker = Callable[[str, int | None], str]


def run(
    command: Sequence[str], block_for: BlockMaker, place: str | None, env: Mapping[str, str]
) -> NoReturn:
    """Run the command with a block before its prompt.

    `place` says where the prompt is: `argument`, `stdin`, or None to work that out.
    """
    command = list(command)
    may_be_argument = place is None and _may_end_in_prompt(command)
    # One word of ASCII may be a subcommand, so it is the prompt only if stdin has none.
    is_argument = place == "argument" or (may_be_argument and not _is_one_word(command[-1]))

    stdin = None
    if not is_argument and (place == "stdin" or not platforms.is_terminal(sys.stdin)):
        start = sys.stdin.buffer.read(MAX_PROMPT)
        stdin = _stdin_with_block(start, block_for)
        is_argument = may_be_argument and not start
    if is_argument:
        command = _without_cmd(command)
        command[-1] = _argument_with_block(command[-1], block_for)
    platforms.become(command, stdin, env)


def copy_with_block(source: IO[bytes], target: IO[bytes], block_for: BlockMaker) -> None:
    """Write the block and then the prompt, which passes byte for byte however long it is."""
    start = source.read(MAX_PROMPT)
    try:
        is_text = b"\0" not in start
        if start and is_text:
            block = block_for(start.decode("utf-8-sig", "replace"), None)
            if block:
                target.write(f"{block}\n\n".encode())
    finally:
        target.write(start)
        shutil.copyfileobj(source, target)


def _argument_with_block(prompt: str, block_for: BlockMaker) -> str:
    data = os.fsencode(prompt)
    room = max(0, platforms.MAX_ARGUMENT - len(data))
    block = block_for(data.decode(errors="replace"), room)
    if not block:
        return prompt
    return f"{block}\n\n{prompt}"


def _stdin_with_block(start: bytes, block_for: BlockMaker) -> IO[bytes]:
    """Return the program's input: the block, the `start` that was read, and the rest of stdin."""
    file = tempfile.TemporaryFile()  # noqa: SIM115  # it stays open for the program
    copy_with_block(io.BytesIO(start), file, block_for)
    file.seek(0)
    if len(start) < MAX_PROMPT:  # that was all of it
        return file
    return _streamed(file, cast(io.BufferedReader, sys.stdin.buffer))


def _without_cmd(command: list[str]) -> list[str]:
    """Return the command in a form that keeps its arguments from Windows's cmd.exe."""
    if not platforms.is_batch_file(command[0]):
        return command
    direct = platforms.npm_command(command[0])
    if direct is None:
        cause = f"{command[0]} is a batch file, which cannot take memories in an argument"
        raise MemtoolError(cause, "give the prompt on stdin")
    return [*direct, *command[1:]]


def _streamed(start: IO[bytes], rest: io.BufferedReader) -> IO[bytes]:
    """Return a pipe that gives `start`, and then `rest` as it arrives."""
    reading, writing = os.pipe()

    def feed() -> None:
        # The program may stop reading, which is no error.
        with suppress(OSError), open(writing, "wb") as pipe:
            shutil.copyfileobj(start, pipe)
            pipe.flush()
            for chunk in iter(rest.read1, b""):
                pipe.write(chunk)
                pipe.flush()

    platforms.feed_in_background(feed, reading, writing)
    return open(reading, "rb")


def _is_one_word(argument: str) -> bool:
    return re.fullmatch("[!-~]*", argument) is not None


def _may_end_in_prompt(command: Sequence[str]) -> bool:
    """Return False if the last word is an option, a file's name or an interpreter's script."""
    last = command[-1]
    if len(command) < 2 or re.match(r"--?(\w|$)", last) or os.path.exists(last):
        return False
    is_interpreter = re.fullmatch(_INTERPRETER, os.path.basename(command[0]))
    follows_script_option = re.fullmatch(r"-[a-z]*[ce]", command[-2])  # as in `sh -c`, `node -e`
    return not (is_interpreter and follows_script_option)
