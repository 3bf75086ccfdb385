"""Putting the block before the prompt of any program, and then becoming that program."""

import io
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import IO, NoReturn, cast

from memtool.search.query import MAX_PROMPT

# The system's limit on one argument, less some room.
MAX_ARGUMENT = 30_000 if sys.platform == "win32" else 128_000
_INTERPRETER = r"(?i)(\w*sh|python[\d.]*|node|perl|ruby)(\.exe)?"

Blocker = Callable[[str, int | None], str]  # the block for a prompt, within some bytes


def run(
    command: Sequence[str], blocker: Blocker, place: str | None, env: Mapping[str, str]
) -> NoReturn:
    """`place` is `argument`, `stdin`, or None to judge where the prompt is."""
    command = list(command)
    stdin: IO[bytes] | None = None
    may_be_last = place == "argument" or (place is None and _may_end_in_prompt(command))
    is_last = may_be_last and (place == "argument" or not re.fullmatch("[!-~]*", command[-1]))
    if not is_last and (place or not sys.stdin.isatty()):
        start = sys.stdin.buffer.read(MAX_PROMPT)
        stdin = tempfile.TemporaryFile()  # noqa: SIM115
        copy_with_block(io.BytesIO(start), stdin, blocker)
        is_last = may_be_last and not start
        stdin.seek(0)
        if len(start) == MAX_PROMPT:
            stdin = _streamed(stdin, cast(io.BufferedReader, sys.stdin.buffer))
    if is_last:
        room = max(0, MAX_ARGUMENT - len(os.fsencode(command[-1])))
        if block := blocker(os.fsencode(command[-1]).decode(errors="replace"), room):
            command[-1] = f"{block}\n\n{command[-1]}"
    if sys.platform == "win32":
        signal.signal(signal.SIGINT, lambda number, frame: None)  # the child gets it too
        program = shutil.which(command[0]) or command[0]
        sys.exit(subprocess.call([program, *command[1:]], stdin=stdin, env=env))
    if stdin:
        os.dup2(stdin.fileno(), 0)
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execvpe(command[0], command, env)


def copy_with_block(source: IO[bytes], target: IO[bytes], blocker: Blocker) -> None:
    """The prompt passes byte for byte, however long it is and even if there is no block."""
    start = source.read(MAX_PROMPT)
    try:
        prompt = start.decode("utf-8-sig", "replace")
        if start and b"\0" not in start and (block := blocker(prompt, None)):
            target.write(f"{block}\n\n".encode())
    finally:
        target.write(start)
        shutil.copyfileobj(source, target)


def _streamed(start: IO[bytes], rest: io.BufferedReader) -> IO[bytes]:
    """A pipe that gives `start`, and then `rest` as it arrives, for as long as it is read."""
    reading, writing = os.pipe()

    def feed() -> None:
        with suppress(OSError), open(writing, "wb") as pipe:
            shutil.copyfileobj(start, pipe)
            pipe.flush()
            while chunk := rest.read1():
                pipe.write(chunk)
                pipe.flush()

    if sys.platform == "win32":
        threading.Thread(target=feed, daemon=True).start()
    elif os.fork():  # A thread would end when this process becomes the program.
        os.close(writing)
    else:
        try:
            for descriptor in (reading, 1, 2):
                os.close(descriptor)
            feed()
        finally:
            os._exit(0)
    return open(reading, "rb")


def _may_end_in_prompt(command: Sequence[str]) -> bool:
    """An option, a file's name and an interpreter's script are not prompts."""
    last = command[-1]
    if len(command) < 2 or re.match(r"--?(\w|$)", last) or os.path.exists(last):
        return False
    interpreter = re.fullmatch(_INTERPRETER, os.path.basename(command[0]))
    return not (interpreter and re.fullmatch(r"-[a-z]*[ce]", command[-2]))
