"""Deleting the copies of OpenCode's conversations that earlier versions kept in the cache."""

from contextlib import suppress

from memtool.embedding.model import cache_root


def delete() -> None:
    # The user may have pointed the cache at a folder that OpenCode uses too, so other files stay.
    folder = cache_root() / "opencode"
    for pattern in ("*.jsonl", ".*.memtool-tmp"):
        for file in folder.glob(pattern):
            file.unlink(missing_ok=True)
    with suppress(OSError):
        folder.rmdir()
