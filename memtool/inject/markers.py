"""The folder in which one conversation's state is stored.

Most facts are markers: empty files whose names say it all. When several hooks try to create the
same marker at once, exactly one succeeds, so they need no lock to agree.
"""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from memtool import state
from memtool.git.repo import Repo

KEPT_DAYS = 45  # longer than the clients keep a conversation
_DAY = 86400


class Markers:
    """The names in a folder, listed once. With no folder, they last only as long as the object."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._names: set[str] = set()
        if folder:
            with suppress(OSError):
                self._names = set(os.listdir(folder))

    def __contains__(self, name: str) -> bool:
        return name in self._names

    def __len__(self) -> int:
        return len(self._names)

    def starting_with(self, prefix: str | tuple[str, ...]) -> list[str]:
        return [name for name in self._names if name.startswith(prefix)]

    def is_on_disk(self, name: str) -> bool:
        return self._folder is not None and (self._folder / name).exists()

    def claim(self, name: str) -> bool:
        """Create a marker. Return False if it exists, or another process creates it first."""
        if name in self._names:
            return False
        self._names.add(name)
        if self._folder is None:
            return True
        with suppress(OSError):  # a read-only or full disk only costs a repeat
            self._folder.mkdir(parents=True, exist_ok=True)
            try:
                (self._folder / name).touch(exist_ok=False)
            except FileExistsError:
                return False
        return True

    def add(self, name: str) -> None:
        """Create a marker where it does not matter who was first."""
        self.claim(name)

    def remove(self, names: Iterable[str]) -> None:
        for name in names:
            self._names.discard(name)
            if self._folder:
                with suppress(OSError):
                    (self._folder / name).unlink()


def delete_old_conversations(repo: Repo) -> None:
    """Delete the state of conversations that are long over. It looks at most once a day."""
    folder = state.CONVERSATIONS.of(repo)
    now = time.time()
    with suppress(OSError):
        # This raises FileExistsError if it has been done today.
        (folder / f"swept-{int(now // _DAY)}").touch(exist_ok=False)
        import shutil

        for path in folder.iterdir():
            if path.stat().st_mtime >= now - KEPT_DAYS * _DAY:
                continue
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()
