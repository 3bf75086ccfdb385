"""Small values that every hook event reads and writes, and that it does no harm to lose.

A new file of JSON would cost each prompt a tenth of its time. These files are overwritten where
they lie, and a checksum shows a reader that it has met a write.
"""

import marshal
import os
import struct
import zlib
from contextlib import suppress
from typing import Any

SUFFIX = ".scratch"
_HEADER = struct.Struct("<II")  # the length of the value, and its checksum
_ATTEMPTS = 5


def read(path: str) -> dict[str, Any]:
    """The value, which is empty if the file is missing or damaged."""
    with suppress(OSError, ValueError, struct.error):
        for _ in range(_ATTEMPTS):
            with open(path, "rb", buffering=0) as file:
                data = file.readall()
            length, checksum = _HEADER.unpack_from(data)
            data = data[_HEADER.size :][:length]
            if data and zlib.crc32(data) == checksum:
                return dict(marshal.loads(data))
    return {}


def write(path: str, value: dict[str, Any]) -> None:
    """`value` holds only Python's own types. A read-only or full disk loses it."""
    data = marshal.dumps(value)
    with suppress(OSError), open(path, "wb", buffering=0, opener=_keeping_content) as file:
        record = _HEADER.pack(len(data), zlib.crc32(data)) + data
        file.write(record.ljust(os.fstat(file.fileno()).st_size, b"\0"))  # none of the old may stay


def _keeping_content(path: str, flags: int) -> int:
    if not os.path.isdir(folder := os.path.dirname(path)):
        os.makedirs(folder, exist_ok=True)
    return os.open(path, flags & ~os.O_TRUNC, 0o666)
