"""Read and check a store's files, from the work tree, the staging area or a commit."""

import os
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from memtool import files
from memtool.errors import MemtoolError
from memtool.format import document, layout
from memtool.format.memory import Memory
from memtool.git.repo import Entry, Repo, nul_split
from memtool.store import project_file, settings, settings_file

Content = bytes | MemtoolError
Resolver = Callable[[str], str]


def is_checked(path: str) -> bool:
    is_settings = path == layout.CONFIG or layout.is_project_file(path)
    return is_settings or layout.is_memory(path) or is_local_only(path)


def is_local_only(path: str) -> bool:
    """Whether a path must never be committed."""
    return path.lower().split("/")[0] in (layout.LOCAL_CONFIG, layout.INBOX, layout.MOUNTS)


def check(
    path: str, data: Content, importance_default: str = "normal", stored: bytes = b""
) -> Memory | None:
    """Raise unless this content may be committed at this path. Gives the memory, if it is one."""
    if is_local_only(path):
        fix = f"it belongs to this machine alone: run `git rm --cached {path}`"
        raise MemtoolError("this file must not be committed", fix, path, 1)
    if isinstance(data, MemtoolError):
        raise data
    if layout.is_memory(path):
        return document.parse(path, data, importance_default, stored)
    if layout.is_project_file(path):
        project_file.parse(path, data)
    elif path == layout.CONFIG:
        settings_file.check_shared(data)
    return None


def check_stored(path: str, data: Content, importance_default: str = "normal") -> Memory | None:
    """Like `check`, for a file that is committed already."""
    return check(path, data, importance_default, data if isinstance(data, bytes) else b"")


def memory_in(path: str, data: bytes, importance_default: str, store: str) -> Memory | None:
    """The memory in a committed file; None if the file is invalid or is not a memory."""
    with suppress(MemtoolError):
        memory = check_stored(path, data, importance_default)
        return memory and memory._replace(store=store)
    return None


def problems(
    contents: Iterable[tuple[str, Content]], ids: Mapping[str, str], stored: bytes = b""
) -> list[MemtoolError]:
    """What is wrong with these files, given the path of each id in the rest of the store."""
    found, owners = [], dict(ids)
    for path, data in contents:
        try:
            memory = check(path, data, stored=stored)
        except MemtoolError as error:
            found.append(error)
            continue
        if memory and (owner := owners.setdefault(memory.id, path)) != path:
            fix = "remove the `id` line from the copy, or rename it if it has none"
            found.append(MemtoolError(f"it has the same id as {owner}", fix, path, 1))
    return found


def folded(path: str) -> str:
    """A path as macOS and Windows compare it."""
    return unicodedata.normalize("NFC", path).lower()


def all_folded(paths: Iterable[str]) -> set[str]:
    """The same for many paths, in one call."""
    return set(folded("\0".join(paths)).split("\0"))


def clashes(paths: Iterable[str], others: Iterable[str] = ()) -> list[MemtoolError]:
    """An error for each path that macOS and Windows would confuse with another one."""
    found, owners = [], {folded(path): path for path in others}
    for path in filter(is_checked, paths):
        if (owner := owners.setdefault(folded(path), path)) != path:
            cause = f"on macOS and Windows this is the same file as {owner}"
            found.append(MemtoolError(cause, "rename one of them", path, 1))
    return found


def new_clashes(repo: Repo, changes: Mapping[str, object | None]) -> list[MemtoolError]:
    """The clashes that a commit would add. None stands for a deleted file."""
    kept = set(repo.committed()).difference(path for path, new in changes.items() if new is None)
    added = [path for path, new in changes.items() if new is not None and path not in kept]
    return clashes(added, () if all_folded(kept).isdisjoint(map(folded, added)) else kept)


def combined(errors: list[MemtoolError]) -> MemtoolError:
    return errors[0] if len(errors) == 1 else MemtoolError("\n".join(map(str, errors)))


def read_entries(repo: Repo, entries: list[Entry]) -> Iterator[tuple[str, Content]]:
    """The content of files in git. Links and oversized files are refused unread."""
    readable = []
    for entry, size in zip(entries, repo.sizes(e.blob for e in entries), strict=True):
        if refusal := _unreadable(entry.path, size, link=not entry.mode.startswith("100")):
            yield entry.path, refusal
        else:
            readable.append(entry)
    for entry, data in zip(readable, repo.contents(e.blob for e in readable), strict=True):
        yield entry.path, data or b""


def require_working(repo: Repo, path: str, resolve: Resolver = os.path.realpath) -> bytes | None:
    """Like `read_working`, but a refusal is raised."""
    if isinstance(data := read_working(repo, path, resolve), MemtoolError):
        raise data
    return data


def read_working(repo: Repo, path: str, resolve: Resolver = os.path.realpath) -> Content | None:
    """The content of a file in the work tree, or why it is refused; None if it is missing.

    For many files, `resolve` can remember where each folder leads.
    """
    file = os.path.join(repo.real_root, path)
    if os.path.islink(file) or resolve(folder := os.path.dirname(file)) != os.path.normpath(folder):
        return _unreadable(path, 0, link=True)
    if not os.path.isfile(file):
        return _misnamed(path)
    return _unreadable(path, os.path.getsize(file), link=False) or files.read(Path(file))


def _misnamed(path: str) -> MemtoolError | None:
    """Refuse a name that is not UTF-8. Git's output has U+FFFD in place of its bad bytes."""
    if "\ufffd" not in path:
        return None
    return MemtoolError("the file's name is not UTF-8", "rename it, and commit with git", path, 1)


def _unreadable(path: str, size: int, *, link: bool) -> MemtoolError | None:
    if link:
        return MemtoolError("links are not followed", "put the file itself here", path, 1)
    try:
        document.check_size(path, size)
    except MemtoolError as error:
        return error
    return _misnamed(path)


def check_commit(repo: Repo, commit: str, whose: str = "the remote") -> None:
    """Refuse a commit that is not a store, has a newer format, or holds local files."""
    top = nul_split(repo.query("ls-tree", "-z", "--name-only", commit))
    if all(name.upper().startswith(("README", "LICEN")) for name in top):
        return  # as hosting services start a repository
    if layout.CONFIG not in top:
        fix = "name a store's repository, or an empty one"
        raise MemtoolError(f"{whose} holds other files, and is not a store", fix)
    for name in filter(is_local_only, top):
        fix = f"where it was committed, run `git rm -r --cached {name}`, commit and push"
        raise MemtoolError(f"{whose} has {name} committed, which belongs to one machine", fix)
    try:
        for _, data in read_entries(repo, repo.tree(commit, layout.CONFIG)):
            if isinstance(data, MemtoolError):
                raise data
            settings_file.resolve(data, b"", settings.FORMAT)
    except MemtoolError as error:
        raise error.at(f"{whose}'s {error.path}") from None


def read_blobs(repo: Repo, entries: Iterable[Entry]) -> dict[str, Content]:
    """The content of each blob, by its id."""
    distinct = {entry._replace(path=entry.blob) for entry in entries}
    return dict(read_entries(repo, list(distinct)))
