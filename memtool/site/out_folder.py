"""The folders that sites are built into. Nothing that a build did not write is ever removed."""

import os
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from memtool import files, platforms, state
from memtool.errors import MemtoolError
from memtool.format import layout
from memtool.git.repo import Repo

MANIFEST = ".memtool-site"  # marks a folder as a site, and lists what builds put there
_SCRATCH = ".memtool-build"
_RESERVED = ("memories", layout.INBOX, layout.MOUNTS, ".git")
_LOCK_TIMEOUT = 600


def locked(repo: Repo) -> AbstractContextManager[None]:
    """Return the lock that a build holds from reading HEAD, so that `erase` misses no build."""
    return files.locked(state.lock(repo, "site"), _LOCK_TIMEOUT)


@contextmanager
def scratch(repo: Repo, out: Path) -> Iterator[Path]:
    """Claim `out`, and yield a place inside it to build in while the old pages stay readable."""
    _claim(repo, out)
    _remove(out, [_SCRATCH])
    (out / _SCRATCH).mkdir()
    try:
        yield out / _SCRATCH
    finally:
        _remove(out, [_SCRATCH])


def fill(out: Path, built: Path) -> None:
    """Move a finished build into `out`, in place of the one before."""
    old = _written(out)
    new = set(os.listdir(built))
    foreign = sorted(new.intersection(os.listdir(out)) - old)
    if foreign:
        cause = "the site needs this name, but no build wrote the file"
        raise MemtoolError(cause, "move it away", str(out / foreign[0]))
    _write_manifest(out, old | new)  # so that, after a kill, the manifest has all that we wrote
    _remove(out, old - new)
    for name in new:
        _remove(out, [name])  # renaming over a file makes ext4 wait for the disk each time
        (built / name).rename(out / name)
    _write_manifest(out, new)


def erase(repo: Repo) -> list[Path]:
    """Empty every site that was built from this store, and return their folders."""
    with locked(repo):
        sites = _recorded(repo)
        for out in sites:
            _remove(out, [*_written(out), _SCRATCH])
            _write_manifest(out, [])
    return sites


def _claim(repo: Repo, out: Path) -> None:
    """Make `out` a private folder for a site. Refuse one that holds something else."""
    if any(out.is_relative_to(repo.real_root / name) for name in _RESERVED):
        raise MemtoolError("the store needs this folder", "choose another with --out", str(out))
    if not (out / MANIFEST).is_file():
        if out.exists() and (not out.is_dir() or platforms.names_in(out)):
            fix = "choose a new or empty folder with --out"
            raise MemtoolError("this is neither empty nor a site that memtool built", fix, str(out))
        out.mkdir(mode=0o700, parents=True, exist_ok=True)
        (out / MANIFEST).touch()
    out.chmod(0o700)
    if not (out / ".gitignore").exists():
        files.write(out / ".gitignore", b"*\n")
    _record(repo, out)


def _record(repo: Repo, out: Path) -> None:
    """Add a folder to those that `erase` empties."""
    personal_root = repo.real_root
    if personal_root.parent.name == layout.MOUNTS:
        personal_root = personal_root.parent.parent
    lines = []
    for site in dict.fromkeys([*_recorded(repo), out]):
        if site.is_relative_to(personal_root):  # it moves with the store, so its path is relative
            site = Path(os.path.relpath(site, repo.real_root))
        lines.append(bytes(site) + b"\n")
    files.write(state.SITES.of(repo), b"".join(lines))


def _recorded(repo: Repo) -> list[Path]:
    """Return the folders that sites were built into, and that still hold one."""
    lines = (files.read(state.SITES.of(repo)) or b"").splitlines()
    folders = []
    for line in [*lines, b"site"]:  # the default folder counts even if the record was lost
        folder = (repo.root / os.fsdecode(line)).resolve()
        if folder not in folders and (folder / MANIFEST).is_file():
            folders.append(folder)
    return folders


def _written(out: Path) -> set[str]:
    """Return the names in a site's folder that a build put there."""
    listed = {os.fsdecode(line) for line in (out / MANIFEST).read_bytes().splitlines()}
    return listed.intersection(os.listdir(out))


def _write_manifest(out: Path, names: Iterable[str]) -> None:
    lines = [os.fsencode(name) + b"\n" for name in sorted(names)]
    files.write(out / MANIFEST, b"".join(lines))


def _remove(out: Path, names: Iterable[str]) -> None:
    for name in names:
        platforms.remove(out / name)
