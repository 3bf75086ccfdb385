"""A whole store in one zip file, and back again.

`manifest.json` describes each repository: the personal store and the team stores in it. The nth
has `n/history.bundle`, `n/files/` (what git does not hold) and `n/state/` (local records).
"""

from __future__ import annotations

import json
import os
import re
import shutil
import sqlite3
import tempfile
import zipfile
import zlib
from collections.abc import Sequence
from contextlib import closing, suppress
from itertools import filterfalse
from pathlib import Path
from typing import Any

from memtool import files
from memtool.errors import MemtoolError
from memtool.store import dates, git, githook, layout, transaction
from memtool.store.git import Repo

FORMAT = 1
MANIFEST = "manifest.json"
_DISPOSABLE = re.compile(
    r"(index|vectors|checkouts|conversations|sites|(settings|untracked|inbox)\.json)(/.*)?"
    r"|.*(\.lock|\.started|-journal|\.memtool-tmp)"
)
_GIT_SETTINGS = r"^(remote\..*\.(url|fetch)|branch\..*\.(remote|merge)|user\.(name|email))$"


def write(repos: Sequence[Repo], target: Path) -> None:
    """The first repository is the personal store. `target` appears whole, or not at all."""
    if target.is_relative_to(repos[0].root):
        raise MemtoolError("a backup cannot go inside the store", "name a file elsewhere")
    if target.exists() and not _is_backup(target):
        raise MemtoolError("this exists, and is no backup", "name another file", str(target))
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(".memtool-tmp", ".", target.parent) as folder:
        scratch = Path(folder)
        (scratch / "zip").touch(mode=0o600)
        with (scratch / "zip").open("wb") as file:
            with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as zip_:
                described = [
                    {"folder": repo.root.relative_to(repos[0].root).as_posix()}
                    | _pack(repo, zip_, str(number), scratch)
                    for number, repo in enumerate(repos)
                ]
                manifest = {"format": FORMAT, "created": dates.now(), "repositories": described}
                zip_.writestr(MANIFEST, json.dumps(manifest, indent=2))
            file.flush()
            os.fsync(file.fileno())
        (scratch / "zip").replace(target)


def restore(source: Path, root: Path) -> None:
    """Make the store at `root`, which must be new or empty. It appears whole, or not at all."""
    if root.exists() and any(root.iterdir()):
        fix = "move that folder aside, or set MEMTOOL_HOME to a new one"
        raise MemtoolError(f"{root} is not empty, and a backup never overwrites", fix)
    root.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(".memtool-tmp", ".", root.parent) as folder:
        scratch, store = Path(folder), Path(folder, "store")
        try:
            with zipfile.ZipFile(source) as archive:
                manifest = json.loads(archive.read(MANIFEST))
                if manifest["format"] > FORMAT:
                    raise MemtoolError("a newer memtool made this", "upgrade", str(source))
                archive.extractall(scratch / "parts")
            for number, described in enumerate(manifest["repositories"]):
                parts = scratch / "parts" / str(number)
                _unpack(_inside(store, described["folder"]), parts, described)
        except (zipfile.BadZipFile, zlib.error, KeyError, TypeError, ValueError) as error:
            cause = f"this is no memtool backup, or it is damaged ({error})"
            fix = "name a file made by `memtool backup`; `memtool import` reads exports"
            raise MemtoolError(cause, fix, str(source)) from None
        store.chmod(0o700)
        with suppress(FileNotFoundError):
            root.rmdir()
        store.rename(root)


def _pack(repo: Repo, archive: zipfile.ZipFile, prefix: str, scratch: Path) -> dict[str, Any]:
    with transaction.exclusive(repo):
        repo.query("bundle", "create", "--quiet", str(scratch / "bundle"), "--all")
        archive.write(scratch / "bundle", f"{prefix}/history.bundle", zipfile.ZIP_STORED)
        edited = repo.uncommitted()
        waiting = [f"{layout.INBOX}/{name}" for name in _walk(repo.root / layout.INBOX)]
        for path in dict.fromkeys([*edited, *waiting, layout.LOCAL_CONFIG]):
            if (repo.root / path).is_file() and not (repo.root / path).is_symlink():
                with suppress(FileNotFoundError):  # a candidate may be reviewed meanwhile
                    archive.write(repo.root / path, f"{prefix}/files/{path}")
        for name in filterfalse(_DISPOSABLE.fullmatch, _walk(repo.state)):
            with suppress(FileNotFoundError):
                archive.write(_steady(repo.state / name, scratch), f"{prefix}/state/{name}")
        listed = repo.query("config", "--local", "-z", "--get-regexp", _GIT_SETTINGS, check=False)
        return {
            "head": repo.head(),
            "branch": repo.text("symbolic-ref", "-q", "HEAD", check=False),
            "deleted": [path for path in edited if not os.path.lexists(repo.root / path)],
            "git": [row.split("\n", 1) for row in git.fields(listed)],
        }


def _unpack(root: Path, parts: Path, described: dict[str, Any]) -> None:
    root.mkdir(parents=True)
    repo = Repo(root)
    repo.query("clone", "--quiet", "--mirror", "--", str(parts / "history.bundle"), ".git")
    repo.query("config", "core.bare", "false")
    repo.query("config", "--remove-section", f"remote.{repo.text('remote')}")
    for key, value in described["git"]:
        if re.match(_GIT_SETTINGS, key):
            repo.query("config", "--add", "--", key, value)
    if described["branch"]:
        repo.query("symbolic-ref", "--", "HEAD", described["branch"])
    else:
        repo.query("update-ref", "--no-deref", "--", "HEAD", described["head"])
    repo.query("reset", "--quiet", "--hard")
    for path in described["deleted"]:
        _inside(root, path).unlink(missing_ok=True)
    for name in _walk(parts / "files"):
        files.write(_inside(root, name), (parts / "files" / name).read_bytes())
    if (parts / "state").exists():
        shutil.copytree(parts / "state", repo.state)
    githook.install(repo)


def _walk(folder: Path) -> list[str]:
    return [path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()]


def _steady(file: Path, scratch: Path) -> Path:
    """The file or, for a database that a prompt may be writing to, a consistent copy."""
    if file.suffix == ".db":
        copy = scratch / "copy.db"
        with (
            suppress(sqlite3.Error),
            closing(sqlite3.connect(file)) as db,
            closing(sqlite3.connect(copy)) as other,
        ):
            db.backup(other)
            return copy
    return file


def _inside(root: Path, path: str) -> Path:
    place = (root / path).resolve()
    if not place.is_relative_to(root.resolve()) or ".git" in path.lower().split("/"):
        raise ValueError(f"{path} is outside the store")
    return place


def _is_backup(file: Path) -> bool:
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(file) as archive:
        return "0/history.bundle" in archive.namelist()
    return False
