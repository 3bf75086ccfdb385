"""The files of a store that are in no commit: edited, staged and new ones, and the inbox."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path

from memtool import files
from memtool.forget.traces import Traces
from memtool.forget.versions import is_markdown
from memtool.format import document, layout
from memtool.format.unchecked import RawFile
from memtool.git import objects
from memtool.git.repo import Entry, Repo
from memtool.store import location


def read(repo: Repo, path: str) -> bytes | None:
    """Return a file of the work tree, or None if it is missing, a folder or a link."""
    file = repo.root / path
    if file.is_symlink() or not file.is_file():
        return None
    return files.read(file)


def uncommitted_markdown(repo: Repo) -> list[RawFile]:
    """Return the Markdown files that are edited or new, and those of the inbox."""
    found = []
    for path in dict.fromkeys(repo.uncommitted() + location.inbox_paths(repo)):
        if not is_markdown(path):
            continue
        data = read(repo, path)
        if data is not None:
            found.append(RawFile(path, data))
    return found


def is_in_inbox(file: RawFile) -> bool:
    return file.path.startswith(f"{layout.INBOX}/")


def every_file(home: Repo) -> Iterator[RawFile]:
    """Yield each small file under the personal store's folder, team stores included."""
    for folder, subfolders, names in os.walk(home.root):
        if ".git" in subfolders:
            subfolders.remove(".git")
        from_home = Path(folder).relative_to(home.root).as_posix()
        for name in names:
            file = os.path.join(folder, name)
            if os.path.isfile(file) and os.path.getsize(file) <= document.MAX_BYTES:
                path = f"{from_home}/{name}".removeprefix("./")
                yield RawFile(path, files.read(Path(file)) or b"")


def clean_staged(repo: Repo, traces: Traces, staged: objects.Changes, ids: Collection[str]) -> None:
    """Erase the memories `ids`, and the links to them, from these staged files."""
    changes: dict[str, Entry | None] = {}
    for entry, data in repo.read(staged.values()).items():
        cleaned = traces.cleaned(entry.path, data, ids)
        if cleaned is None:
            changes[entry.path] = None
        elif cleaned != data:
            changes[entry.path] = objects.blob(repo, entry.path, cleaned)
    objects.stage(repo, changes)


def is_obstructed(repo: Repo, path: str, incoming: Collection[str]) -> bool:
    """Return whether a file that will stay is in the way of a new path, or of one of its folders.

    `incoming` has every path that the change adds, alters or deletes.
    """
    existing = repo.root / path
    while not (existing.exists() or existing.is_symlink()):
        existing = existing.parent
    existing_path = existing.relative_to(repo.root).as_posix()

    if existing_path != path:  # a file may stand where a folder is needed
        return not existing.is_dir() and existing_path not in incoming
    if existing.is_dir():
        for inner in existing.rglob("*"):
            if not inner.is_dir() and inner.relative_to(repo.root).as_posix() not in incoming:
                return True
        return False
    # Where letter case is ignored, a file renamed only in case is found under both names.
    return not any(other != path and other.lower() == path.lower() for other in incoming)
