"""Reading, writing and locking plain files."""

import codecs
import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from memtool.errors import Busy, MemtoolError


@cache
def packaged(name: str) -> Path:
    """Return the folder `schema` or `template-repo`, wherever it is installed."""
    package = Path(__file__).parent
    if (package / name).is_dir():  # in a wheel
        return package / name
    return package.parent / name  # in a checkout


def decode(data: bytes, path: str) -> str:
    """Return a user's file as text, without BOM and with LF line ends."""
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        refuse_utf16(data, path)
        line = data.count(b"\n", 0, error.start) + 1
        raise MemtoolError("the text is not UTF-8", "save it as UTF-8", path, line) from None


def refuse_utf16(start: bytes, path: str) -> None:
    """Raise an error if these first bytes of a file mark it as UTF-16."""
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        cause = "the text is not UTF-8 but UTF-16, which Windows PowerShell's `>` writes"
        fix = "save it as UTF-8, as `Out-File -Encoding utf8` does"
        raise MemtoolError(cause, fix, path, 1)


def read(path: Path) -> bytes | None:
    """Return a file's content, or None when there is no such file."""
    try:
        with open(path, "rb", buffering=0) as file:
            return file.readall()
    except (FileNotFoundError, NotADirectoryError):
        return None


def version(path: Path) -> tuple[int, int, int] | None:
    """Return a value that changes whenever the file does, or None if there is no such file."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size


def write(path: Path, data: bytes, *, durable: bool = False) -> None:
    """Replace a file in one step, keeping its mode, so that no reader sees half of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{os.urandom(6).hex()}.memtool-tmp")
    try:
        with temporary.open("wb") as file:
            with suppress(FileNotFoundError):
                temporary.chmod(path.stat().st_mode)
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        replace(temporary, path)
    finally:
        temporary.unlink(missing_ok=True)


def replace(source: Path, target: Path) -> None:
    """Rename a file over another."""
    # Windows refuses while a reader or a virus scanner has either file open, so wait a little.
    for pause in (0.001, 0.005, 0.02, 0.05, 0.1, 0.3, 0.5):
        try:
            source.replace(target)
            return
        except PermissionError as error:
            if not hasattr(error, "winerror"):
                raise
        time.sleep(pause)
    source.replace(target)


def sqlite_uri(path: Path, options: str) -> str:
    """Return the URI that opens a database with these options."""
    # `Path.as_uri` would do, but from Python 3.14 it imports HTTP and TLS.
    escaped = path.absolute().as_posix().replace("%", "%25").replace("?", "%3F").replace("#", "%23")
    return f"file:///{escaped.removeprefix('/')}?{options}"


def database_failure(error: Exception, path: Path | None = None) -> MemtoolError:
    """Return SQLite's error, such as that for a full disk, as a refusal with a fix."""
    fix = "check the free space and the permissions, then run it again; or run `memtool doctor`"
    return MemtoolError(f"memtool's local data cannot be used: {error}", fix, str(path or ""))


def read_json(path: Path, key: object) -> Any:
    """Return the value that `write_json` cached under this key, or None."""
    with suppress(OSError, ValueError, KeyError, TypeError):  # a damaged cache is a miss
        content = read(path)
        if content is None:
            return None
        cached = json.loads(content)
        if cached["key"] == key:
            return cached["value"]
    return None


def write_json(path: Path, key: object, value: object) -> None:
    """Cache a JSON value. A read-only or full disk only costs the speed-up."""
    with suppress(OSError):
        write(path, json.dumps({"key": key, "value": value}).encode())


@contextmanager
def locked(path: Path, timeout: float) -> Iterator[None]:
    """Hold an operating-system lock, which ends with the process however that ends."""
    import filelock

    path.parent.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(path)
    try:
        lock.acquire(timeout=timeout, poll_interval=0.01)
    except filelock.Timeout:
        raise Busy("another memtool process is busy here", "try again", str(path)) from None
    try:
        yield
    finally:
        lock.release()
