"""Which repository a folder was in, for when that folder is gone or holds another one.

Assistants often work in a worktree that is removed as soon as the task is done. What was said
there still belongs to its repository, and is still private if memtool was off.
"""

import os
from pathlib import Path
from typing import NamedTuple

from memtool import files, state
from memtool.git.repo import Repo
from memtool.store import checkouts
from memtool.text import short_hash

_FORMAT = 1


class PastCheckout(NamedTuple):
    """A work tree as memtool last saw it.

    `main` is the repository's main work tree, and `main_created` tells it from a later repository
    at that path. `first_off` is when memtool was first seen to be off there, if ever.
    """

    main: str
    main_created: float
    first_off: float | None

    def surviving_root(self) -> Path | None:
        """Return the repository's main work tree, if that is still where it was."""
        main = Path(self.main)
        if checkouts.root_of(main) == main and checkouts.created_at(main) == self.main_created:
            return main
        return None


def record(store: Repo, folder: Path) -> None:
    """Note which repository a folder is in now, and whether memtool is off there."""
    root = checkouts.root_of(Path(os.path.realpath(folder)))
    if root is None or not store.git_dir.is_dir():
        return
    main = checkouts.main_work_tree(root)
    earlier = _load(_file(store, root))
    first_off = None
    if earlier is not None:
        first_off = earlier.first_off
    off_root = checkouts.turned_off(root)
    if first_off is None and off_root is not None:
        first_off = checkouts.off_marker(off_root).stat().st_mtime

    now = PastCheckout(str(main), checkouts.created_at(main), first_off)
    if now != earlier:
        files.write_json(_file(store, root), _FORMAT, now)


def find(store: Repo, folder: Path) -> PastCheckout | None:
    """Return the record of the nearest work tree that was around a folder."""
    folder = Path(os.path.realpath(folder))
    for root in (folder, *folder.parents):
        found = _load(_file(store, root))
        if found is not None:
            return found
    return None


def surviving_folder(store: Repo, folder: Path) -> Path:
    """Return the folder itself or, if it was removed, the repository that it was a part of."""
    if os.path.isdir(folder):
        return folder
    past = find(store, folder)
    if past is None:
        root = checkouts.root_of(folder)
    else:
        root = past.surviving_root()
    if root is None or checkouts.surrounds_home(root):
        return folder
    return root


def is_removed_repository(store: Repo, folder: Path) -> bool:
    """Return whether a folder was in a repository of which nothing is left."""
    if os.path.isdir(folder):
        return False
    past = find(store, folder)
    return past is not None and past.surviving_root() is None


def roots_ever_off(store: Repo) -> set[Path]:
    """Return the repositories in which memtool is off or has been, if they are still there."""
    roots = set()
    for file in state.CAPTURE.of(store).glob("checkout-*.json"):
        past = _load(file)
        if past is None or past.first_off is None:
            continue
        root = past.surviving_root()
        if root is not None:
            roots.add(root)
    return roots


def _load(file: Path) -> PastCheckout | None:
    row = files.read_json(file, _FORMAT)
    if row is None:
        return None
    return PastCheckout(*row)


def _file(store: Repo, root: Path) -> Path:
    name = short_hash(os.fsencode(root).hex())
    return state.CAPTURE.of(store) / f"checkout-{name}.json"
