"""What differs between Linux, macOS and Windows.

The hook loads this module, so at its top it imports only what every Python has loaded already.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from pathlib import Path
    from subprocess import Popen
    from typing import IO, Any, NoReturn

WINDOWS = sys.platform == "win32"
CAN_DELETE_OPEN_FILES = not WINDOWS
# On Windows, SO_REUSEADDR would let a server share a port that is in use.
CAN_REUSE_ADDRESS = not WINDOWS
HAS_FILE_MODES = not WINDOWS
# The system's limit on one argument, less some room.
MAX_ARGUMENT = 30_000 if WINDOWS else 128_000
# Popen's `creationflags` for background work. On Windows it gets a hidden console
# (CREATE_NO_WINDOW), since with none at all, each git would open a visible one.
BACKGROUND_FLAGS = 0x08000000 if WINDOWS else 0
# With this variable set, Windows does not look for programs in the current folder.
PATH_ONLY_VARIABLE = "NODEFAULTCURRENTDIRECTORYINEXEPATH"

_FILE_MANAGERS_FILES = (".DS_Store", "desktop.ini", "Thumbs.db")
_WINDOWS_PROGRAM_SUFFIXES = (".com", ".exe", ".bat", ".cmd")
_DRIVE_IN_POSIX_FORM = r"^(?:/cygdrive)?/([a-zA-Z]):?(?:/|$)"
# The end of a batch file from npm: perhaps Node and its options, and then the file to run.
_NPM_COMMAND = r'(?:"%_prog%"(?P<options>[^"]*))?"%dp0%\\(?P<file>[^"]+)" +%\*'


# Programs


def find_program(name: str) -> str | None:
    """Return the path of a program on PATH, or None. A name with a folder is taken as it is.

    Windows and `shutil.which` look in the current folder first, which may be anyone's project.
    """
    if os.path.dirname(name):
        folders = [""]
    else:
        folders = [folder for folder in os.get_exec_path() if os.path.isabs(folder)]
    file_names = [name]
    if WINDOWS and not name.lower().endswith(_WINDOWS_PROGRAM_SUFFIXES):
        file_names = [name + suffix for suffix in _WINDOWS_PROGRAM_SUFFIXES]

    for folder in folders:
        for file_name in file_names:
            path = os.path.join(folder, file_name)
            if os.path.isfile(path) and os.access(path, os.X_OK):
                return path
    return None


def is_batch_file(program: str) -> bool:
    """Return whether Windows runs this program through cmd.exe, as it does those from npm.

    cmd.exe ends an argument at a line break, and acts on the quotes, `%` and `&` in it.
    """
    return (find_program(program) or "").lower().endswith((".cmd", ".bat"))


def npm_command(program: str) -> list[str] | None:
    """Return the command that a batch file from npm runs, or None for any other program."""
    import re

    path = find_program(program)
    if path is None:
        return None
    with open(path, encoding="utf-8", errors="replace") as file:
        script = file.read()
    match = re.search(_NPM_COMMAND, script)
    if match is None:
        return None

    folder = os.path.dirname(path)
    target = os.path.join(folder, *match["file"].split("\\"))
    if match["options"] is None:
        return [target] if target.lower().endswith(".exe") else None
    node = find_program(os.path.join(folder, "node")) or find_program("node")
    if node is None or '"_prog=node"' not in script:
        return None
    return [node, *match["options"].split(), target]


def become(command: list[str], stdin: IO[bytes] | None, env: Mapping[str, str]) -> NoReturn:
    """Replace this process with the program. Windows cannot, so there it waits for a child."""
    import signal

    if sys.platform == "win32":
        import errno
        import subprocess

        program = find_program(command[0])
        if program is None:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), command[0])
        signal.signal(signal.SIGINT, lambda number, frame: None)  # the child gets it too
        sys.exit(subprocess.call([program, *command[1:]], stdin=stdin, env=env))
    if stdin is not None:
        os.dup2(stdin.fileno(), 0)
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execvpe(command[0], command, env)


def feed_in_background(feed: Callable[[], None], reading: int, writing: int) -> None:
    """Run `feed`, which fills and closes a pipe, in such a way that it goes on after `become`."""
    if sys.platform == "win32":
        import threading

        threading.Thread(target=feed, daemon=True).start()
        return
    # A thread would end when this process becomes the program, so a child process feeds the pipe.
    child = os.fork()
    if child == 0:
        try:
            for descriptor in (reading, 1, 2):
                os.close(descriptor)
            feed()
        finally:
            os._exit(0)
    os.close(writing)


# Processes


def stop_tree(process: Popen[Any], *, force: bool = False) -> None:
    """End a child that was started in a new session, and whatever it has started."""
    import signal
    from contextlib import suppress

    if process.poll() is not None:
        return
    if sys.platform == "win32":
        import psutil

        descendants = []
        with suppress(psutil.Error):
            descendants = psutil.Process(process.pid).children(recursive=True)
        process.kill()
        for descendant in descendants:
            with suppress(psutil.Error):
                descendant.kill()
    else:
        # For a group that has just ended, macOS answers with PermissionError.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL if force else signal.SIGTERM)


def start_process_group() -> None:
    """Leave the caller's process group, so that `stop_children` cannot reach the caller."""
    if sys.platform != "win32" and os.getpgrp() != os.getpid():
        os.setpgid(0, 0)


def stop_children() -> None:
    """End the children that this process waits for. Background work goes on."""
    if "subprocess" not in sys.modules:
        return
    import gc
    import signal
    import subprocess

    if sys.platform == "win32":
        for child in gc.get_objects():
            if isinstance(child, subprocess.Popen) and child.stdout:
                stop_tree(child)
    elif os.getpgrp() == os.getpid():
        signal.signal(signal.SIGTERM, lambda number, frame: None)  # this process gets it too
        os.killpg(0, signal.SIGTERM)


def signal_main_thread() -> None:
    """Make the main thread run its handler for SIGTERM, even while it waits for a child."""
    import signal

    if sys.platform == "win32":
        # There `os.kill` would end the process, and no signal interrupts a wait.
        signal.raise_signal(signal.SIGTERM)
        stop_children()
    else:
        os.kill(os.getpid(), signal.SIGTERM)


def lower_priority() -> None:
    """Let the user's other programs run first, if the system allows it."""
    from contextlib import suppress

    if sys.platform == "win32":
        import psutil

        with suppress(psutil.Error, OSError):
            psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
    else:
        with suppress(OSError):
            os.nice(5)


# Streams


def is_terminal(stream: IO[Any] | None) -> bool:
    """Return whether a standard stream is a terminal. On Windows, `isatty` is true for NUL too."""
    if stream is None or not stream.isatty():
        return False
    if sys.platform == "win32":
        import ctypes
        import msvcrt
        from ctypes import wintypes

        handle = wintypes.HANDLE(msvcrt.get_osfhandle(stream.fileno()))
        mode = wintypes.DWORD()
        return bool(ctypes.windll.kernel32.GetConsoleMode(handle, ctypes.byref(mode)))
    return True


def read_within(seconds: int, read: Callable[[], str]) -> str:
    """Return what `read` gives. If it waits too long, it gets an `EOFError`.

    Windows has no alarm, so there it waits for as long as it takes.
    """
    import signal

    if sys.platform == "win32":
        return read()

    def give_up(number: int, frame: object) -> None:
        raise EOFError

    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(seconds)
    try:
        return read()
    finally:
        signal.alarm(0)


def is_closed_pipe(error: Exception) -> bool:
    """Return whether a write failed because its reader has gone, as under `| head`."""
    import errno

    if WINDOWS and isinstance(error, OSError) and error.errno == errno.EINVAL:
        return error.filename is None and getattr(error, "winerror", None) is None
    return isinstance(error, BrokenPipeError)


# Files and paths


def native_path(path: str) -> str:
    """On Windows, return Git Bash's `/c/Users` or a URL's `/c:/Users` as `c:/Users`."""
    if not WINDOWS:
        return path
    import re

    return re.sub(_DRIVE_IN_POSIX_FORM, r"\1:/", path)


def expand_pattern(path: str) -> list[str]:
    """Return the files that a path such as `*.md` names. No shell on Windows does this."""
    import glob

    path = os.path.expanduser(native_path(path))
    if not WINDOWS or os.path.exists(path):
        return [path]
    return sorted(glob.glob(path, recursive=True)) or [path]


def names_in(folder: Path) -> list[str]:
    """Return the names in a folder, without those that Finder and Explorer add by themselves."""
    return [name for name in os.listdir(folder) if name not in _FILE_MANAGERS_FILES]


def remove(path: Path, *, ignore_errors: bool = False) -> None:
    """Delete a file or a folder, if it is there.

    Git makes many of its files read-only, and Windows deletes none of those until it is writable.
    """
    import shutil

    try:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path, ignore_errors=True)
            if path.exists():
                _make_files_writable(path)
                shutil.rmtree(path, ignore_errors=ignore_errors)
        else:
            _remove_file(path)
    except OSError:
        if not ignore_errors:
            raise


def _make_files_writable(folder: Path) -> None:
    for path in folder.rglob("*"):
        if path.is_file() and not path.is_symlink():
            path.chmod(0o600)


def _remove_file(path: Path) -> None:
    try:
        path.unlink(missing_ok=True)
    except PermissionError:
        if path.is_symlink():  # `chmod` would change its target
            raise
        path.chmod(0o600)
        path.unlink()


# Libraries


def hide_false_numpy_warnings() -> None:
    """Hide NumPy's false warnings about memtool's matrix products on Apple's M4 (numpy#28687)."""
    if sys.platform == "darwin":
        import warnings

        warnings.filterwarnings("ignore", ".* encountered in matmul", RuntimeWarning, r"memtool\.")
