"""The folders that sites are built into. Nothing that a build did not write is ever removed."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from memtool import files, state
from memtool.errors import MemtoolError
from memtool.format import layout
from memtool.git.repo import Repo

MANIFEST = ".memtool-site"  # marks a folder as a site, and lists what builds put there
_SCRATCH = ".memtool-build"
_RESERVED = ("memories", layout.INBOX, layout.MOUNTS, ".git")
_PATIENCE = 600


def locked(repo: Repo) -> AbstractContextManager[None]:
    """A build holds this lock from reading HEAD until it ends, so that `erase` misses none."""
    return files.locked(state.lock(repo, "site"), _PATIENCE)


@contextmanager
def scratch(repo: Repo, out: Path) -> Iterator[Path]:
    """Claim `out`, and give a place inside it to build in while the old pages stay readable."""
    _claim(repo, out)
    _remove(out, [_SCRATCH])
    (out / _SCRATCH).mkdir()
    try:
        yield out / _SCRATCH
    finally:
        _remove(out, [_SCRATCH])


def fill(out: Path, built: Path) -> None:
    """Move a finished build into `out`, in place of the one before."""
    old, new = _written(out), set(os.listdir(built))
    if foreign := sorted(new.intersection(os.listdir(out)) - old):
        cause = "the site needs this name, but no build wrote the file"
        raise MemtoolError(cause, "move it away", str(out / foreign[0]))
    _list(out, old | new)
    _remove(out, old - new)
    for name in new:
        _remove(out, [name])  # renaming over a file makes ext4 wait for the disk each time
        (built / name).rename(out / name)
    _list(out, new)


def erase(repo: Repo) -> list[Path]:
    """Empty every site that was built from this store, and give their folders."""
    with locked(repo):
        sites = _recorded(repo)
        for out in sites:
            _remove(out, [*_written(out), _SCRATCH])
            _list(out, [])
    return sites


def _claim(repo: Repo, out: Path) -> None:
    if any(out.is_relative_to(repo.root.resolve() / name) for name in _RESERVED):
        raise MemtoolError("the store needs this folder", "choose another with --out", str(out))
    if not (out / MANIFEST).is_file():
        if out.exists() and (not out.is_dir() or any(out.iterdir())):
            fix = "choose a new or empty folder with --out"
            raise MemtoolError("this is neither empty nor a site that memtool built", fix, str(out))
        out.mkdir(mode=0o700, parents=True, exist_ok=True)
        (out / MANIFEST).touch()
    out.chmod(0o700)
    if not (out / ".gitignore").exists():
        files.write(out / ".gitignore", b"*\n")
    # A site inside the store moves with it, so it is recorded by its place there.
    root = repo.root.resolve()
    home = root.parent.parent if root.parent.name == layout.MOUNTS else root
    sites = dict.fromkeys(
        Path(os.path.relpath(site, root)) if site.is_relative_to(home) else site
        for site in [*_recorded(repo), out]
    )
    files.write(state.SITES.of(repo), b"".join(bytes(site) + b"\n" for site in sites))


def _recorded(repo: Repo) -> list[Path]:
    """The folders that sites were built into, and that still hold one."""
    lines = (files.read(state.SITES.of(repo)) or b"").splitlines()
    folders = ((repo.root / os.fsdecode(line)).resolve() for line in [*lines, b"site"])
    return [out for out in dict.fromkeys(folders) if (out / MANIFEST).is_file()]


def _written(out: Path) -> set[str]:
    listed = map(os.fsdecode, (out / MANIFEST).read_bytes().splitlines())
    return set(os.listdir(out)).intersection(listed)


def _list(out: Path, names: Iterable[str]) -> None:
    files.write(out / MANIFEST, b"".join(os.fsencode(name) + b"\n" for name in sorted(names)))


def _remove(out: Path, names: Iterable[str]) -> None:
    for name in names:
        if (out / name).is_dir() and not (out / name).is_symlink():
            shutil.rmtree(out / name)
        else:
            (out / name).unlink(missing_ok=True)
