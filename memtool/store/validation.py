"""Read and check a store's files, from the work tree, the staging area or a commit."""

import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

from memtool import files
from memtool.errors import MemtoolError
from memtool.format import document, layout, patterns
from memtool.format.memory import Memory
from memtool.git.repo import Entry, Repo, nul_split
from memtool.store import project_file, settings, settings_file

Content = bytes | MemtoolError  # a file's bytes, or why it may not be read
Resolver = Callable[[str], str]  # gives a folder's real path


def is_checked(path: str) -> bool:
    """Return whether `check` has rules for a path. Other files are the user's own business."""
    is_settings = path == layout.CONFIG or layout.is_project_file(path)
    return is_settings or layout.is_memory(path) or is_local_only(path)


def is_local_only(path: str) -> bool:
    """Return whether a path must never be committed."""
    return path.lower().split("/")[0] in (layout.LOCAL_CONFIG, layout.INBOX, layout.MOUNTS)


def check(
    path: str, data: Content, importance_default: str = "normal", stored: bytes = b""
) -> Memory | None:
    """Raise unless this content may be committed at this path. Return the memory, if any."""
    if is_local_only(path):
        fix = f"it belongs to this machine alone: run `git rm --cached {path}`"
        raise MemtoolError("this file must not be committed", fix, path, 1)
    if isinstance(data, MemtoolError):
        raise data
    if layout.is_memory(path):
        memory = document.parse(path, data, importance_default, stored)
        if memory.forbid and data != stored:
            _check_patterns(memory, data, stored)
        return memory
    if layout.is_project_file(path):
        project_file.parse(path, data)
    elif path == layout.CONFIG:
        settings_file.check_shared(data)
    return None


def _check_patterns(memory: Memory, data: bytes, stored: bytes) -> None:
    """Raise if a pattern is invalid, unless the store has these lines of `forbid` already.

    An older file may use the key in another way, and it must still be possible to change that file.
    """
    line = 1
    written = re.search(rb"(?m)^forbid:.*\n(?:(?:[ \t]|- ).*\n)*", data)
    if written:
        if written[0] in stored:
            return
        line += data.count(b"\n", 0, written.start())
    try:
        for pattern in memory.forbid:
            patterns.check(pattern)
    except MemtoolError as error:
        raise error.at(memory.path, line) from None


def check_stored(path: str, data: Content, importance_default: str = "normal") -> Memory | None:
    """Like `check`, for a file that is committed already and so may hold an old secret."""
    stored = data if isinstance(data, bytes) else b""
    return check(path, data, importance_default, stored)


def memory_in(path: str, data: bytes, importance_default: str, store: str) -> Memory | None:
    """Return the memory in a committed file, or None if the file is invalid or not a memory."""
    try:
        memory = check_stored(path, data, importance_default)
    except MemtoolError:
        return None
    return memory._replace(store=store) if memory else None


def problems(
    contents: Iterable[tuple[str, Content]], ids: Mapping[str, str], stored: bytes = b""
) -> list[MemtoolError]:
    """Return what is wrong with these files. `ids` has the path of each other memory's id."""
    found = []
    path_by_id = dict(ids)
    for path, data in contents:
        try:
            memory = check(path, data, stored=stored)
        except MemtoolError as error:
            found.append(error)
            continue
        if memory is None:
            continue
        owner = path_by_id.setdefault(memory.id, path)
        if owner != path:
            fix = "remove the `id` line from the copy, or rename it if it has none"
            found.append(MemtoolError(f"it has the same id as {owner}", fix, path, 1))
    return found


def folded(path: str) -> str:
    """Return a path as macOS and Windows compare it."""
    return unicodedata.normalize("NFC", path).lower()


def all_folded(paths: Iterable[str]) -> set[str]:
    """Fold many paths. Joined, they take one call, which matters in a large store."""
    return set(folded("\0".join(paths)).split("\0"))


def clashes(paths: Iterable[str], others: Iterable[str] = ()) -> list[MemtoolError]:
    """Return an error for each path that macOS and Windows would confuse with another one."""
    found = []
    by_folded = {folded(path): path for path in others}
    for path in filter(is_checked, paths):
        other = by_folded.setdefault(folded(path), path)
        if other != path:
            cause = f"on macOS and Windows this is the same file as {other}"
            found.append(MemtoolError(cause, "rename one of them", path, 1))
    return found


def new_clashes(repo: Repo, changes: Mapping[str, object | None]) -> list[MemtoolError]:
    """Return the clashes that a commit would add. None stands for a deleted file."""
    kept = set(repo.committed())
    added = []
    for path, new in changes.items():
        if new is None:
            kept.discard(path)
        elif path not in kept:
            added.append(path)
    if all_folded(kept).isdisjoint(all_folded(added)):  # the usual case, and the quick one
        return clashes(added)
    return clashes(added, kept)


def combined(errors: list[MemtoolError]) -> MemtoolError:
    """Return one error that reports all of these."""
    if len(errors) == 1:
        return errors[0]
    return MemtoolError("\n".join(str(error) for error in errors))


def read_entries(repo: Repo, entries: list[Entry]) -> Iterator[tuple[str, Content]]:
    """Yield the path and content of files in git. Links and oversized files are refused unread."""
    readable = []
    sizes = repo.sizes(entry.blob for entry in entries)
    for entry, size in zip(entries, sizes, strict=True):
        is_regular_file = entry.mode.startswith("100")
        refusal = _unreadable(entry.path, size, link=not is_regular_file)
        if refusal:
            yield entry.path, refusal
        else:
            readable.append(entry)
    contents = repo.contents(entry.blob for entry in readable)
    for entry, data in zip(readable, contents, strict=True):
        yield entry.path, data or b""


def require_working(repo: Repo, path: str, resolve: Resolver = os.path.realpath) -> bytes | None:
    """Like `read_working`, but a refusal is raised."""
    data = read_working(repo, path, resolve)
    if isinstance(data, MemtoolError):
        raise data
    return data


def read_working(repo: Repo, path: str, resolve: Resolver = os.path.realpath) -> Content | None:
    """Return the content of a file in the work tree, or why it is refused; None if it is missing.

    For many files, pass a `resolve` that caches where each folder leads.
    """
    file = os.path.join(repo.real_root, path)
    folder = os.path.dirname(file)
    is_in_linked_folder = resolve(folder) != os.path.normpath(folder)
    if is_in_linked_folder or os.path.islink(file):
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
    local = [name for name in top if is_local_only(name)]
    if local:
        name = local[0]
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
    """Return the content of each blob, by its id."""
    # With the id in place of the path, each blob is read once, and comes back under its id.
    distinct = {entry._replace(path=entry.blob) for entry in entries}
    return dict(read_entries(repo, list(distinct)))
