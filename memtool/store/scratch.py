"""Small values that hook events read and write, and that it does no harm to lose.

They are stored with `marshal`, because JSON would cost each prompt a tenth of its time.
"""

import marshal
from contextlib import suppress
from pathlib import Path
from typing import Any

from memtool import files

SUFFIX = ".scratch"


def read(path: Path) -> dict[str, Any]:
    """Return the saved value, or an empty one if the file is missing or damaged."""
    try:
        return dict(marshal.loads(path.read_bytes()))
    except (OSError, EOFError, ValueError, TypeError):
        return {}


def write(path: Path, value: dict[str, Any]) -> None:
    """Replace the file atomically. The value may hold only Python's built-in types."""
    with suppress(OSError):  # a read-only or full disk loses the value
        files.write(path, marshal.dumps(value))
