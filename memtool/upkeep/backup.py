"""A whole store in one zip file, and back again.

`manifest.json` describes each repository: the personal store and the team stores in it. The nth
has `n/history.bundle` (git's objects), `n/git/` (the rest of the git folder), `n/files/` (the work
tree) and `n/state/` (local records). Format 1 has no `n/git/`, and only uncommitted `n/files/`.
"""

import fnmatch
import json
import os
import re
import shutil
import sqlite3
import tempfile
import time
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from memtool import dates, state
from memtool.context import Context, PathLike
from memtool.errors import MemtoolError
from memtool.format import layout
from memtool.git import log
from memtool.git.repo import Repo
from memtool.store import create, githook, transaction
from memtool.write import indexing

FORMAT = 2
MANIFEST = "manifest.json"
_DISPOSABLE = re.compile(
    "|".join(fnmatch.translate(item.name) for item in state.RECORDS if not item.backed_up)
    + r"|.*-journal"  # SQLite's, while a prompt is writing
)
_NOT_COPIED = re.compile(r"objects|memtool|worktrees|commondir|gitdir|fsmonitor.*|.*\.lock")
_FOLLOWED = (layout.INBOX, layout.MOUNTS)


def _write(repos: Sequence[Repo], target: Path) -> list[str]:
    """Write the backup in one step, and list what it could not hold.

    The first repository is the personal store.
    """
    if target.is_relative_to(repos[0].root):
        raise MemtoolError("a backup cannot go inside the store", "name a file elsewhere")
    if target.exists() and not _is_backup(target):
        raise MemtoolError("this exists, and is not a backup", "name another file", str(target))
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(".memtool-tmp", ".", target.parent) as folder:
        scratch = Path(folder)
        (scratch / "zip").touch(mode=0o600)
        with (scratch / "zip").open("wb") as file:
            with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as zip_:
                described = [
                    {"folder": repo.root.relative_to(repos[0].root).as_posix()}
                    | _pack(repo, repos, zip_, str(number), scratch)
                    for number, repo in enumerate(repos)
                ]
                manifest = {"format": FORMAT, "created": dates.now(), "repositories": described}
                zip_.writestr(MANIFEST, json.dumps(manifest, indent=2))
            file.flush()
            os.fsync(file.fileno())
        (scratch / "zip").replace(target)
    return [gap for repository in described for gap in repository["lacks"]]


def _restore(source: Path, root: Path) -> None:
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
                _extract(archive, scratch / "parts")
            for number, described in enumerate(manifest["repositories"]):
                parts = scratch / "parts" / str(number)
                _unpack(_inside(store, described["folder"]), parts, described)
        except (zipfile.BadZipFile, zlib.error, KeyError, TypeError, ValueError) as error:
            cause = f"this is not a memtool backup, or it is damaged ({error})"
            fix = "name a file made by `memtool backup`; `memtool import` reads exports"
            raise MemtoolError(cause, fix, str(source)) from None
        store.chmod(0o700)
        with suppress(FileNotFoundError):
            root.rmdir()
        store.rename(root)


def _pack(
    repo: Repo, repos: Sequence[Repo], archive: zipfile.ZipFile, prefix: str, scratch: Path
) -> dict[str, Any]:
    teams = (other.root for other in repos if other.root.parent.parent == repo.root)
    apart = [".git", *(root.relative_to(repo.root).as_posix() for root in teams)]
    if (repo.root / "site/.memtool-site").exists():
        apart += [f"site/{name}" for name in (repo.root / "site/.memtool-site").read_text().split()]
    links, lacks = {}, []
    with transaction.exclusive(repo):
        git_folders = (repo.common_dir(), repo.git_dir)
        parts = {
            "files": dict(_walk(repo.root, re.compile("|".join(map(re.escape, apart))))),
            "git": dict(item for folder in git_folders for item in _walk(folder, _NOT_COPIED)),
            "state": dict(_walk(repo.state, _DISPOSABLE)),
        }
        for part, found in parts.items():
            for name, file in found.items():
                if file.is_symlink() and name not in _FOLLOWED:
                    links[f"{part}/{name}"] = os.readlink(file)
                    if not Path(os.path.realpath(file)).is_relative_to(repo.root.resolve()):
                        lacks.append(f"what the link {file} leads to")
                    continue
                with suppress(FileNotFoundError):  # a candidate may be reviewed meanwhile
                    file.stat()
                    if not (file.is_file() or file.is_dir()) or re.search("[\udc80-\udcff]", name):
                        lacks.append(f"{str(file)!r}, which a zip file cannot hold")
                    else:
                        source = _steady(file, scratch) if part == "state" else file
                        archive.write(source, f"{prefix}/{part}/{name}")
        # The reflogs hold the stashes, and the staging area's content is in no commit.
        tips = ["--all", "--reflog", "--indexed-objects"]
        tips += [name for name in ("MERGE_HEAD", "CHERRY_PICK_HEAD") if name in parts["git"]]
        repo.run("bundle", "create", "--quiet", str(scratch / "bundle"), *tips)
        archive.write(scratch / "bundle", f"{prefix}/history.bundle", zipfile.ZIP_STORED)
        trees = re.findall("(?m)^worktree (.*)", repo.text("worktree", "list", "--porcelain"))
        others = (tree for tree in trees[1:] if Path(tree) != repo.root.resolve())
        lacks += [f"the uncommitted files of the worktree {tree}" for tree in others]
        return {"head": repo.head(), "links": links, "lacks": lacks}


def _extract(archive: zipfile.ZipFile, folder: Path) -> None:
    """Modes and dates are kept, so that hooks run and hand-offs keep their age."""
    for member in archive.infolist():
        file = Path(archive.extract(member, folder))
        if not member.is_dir():
            file.chmod(member.external_attr >> 16 & 0o777 | 0o600)
            os.utime(file, (time.mktime((*member.date_time, 0, 0, -1)),) * 2)


def _unpack(root: Path, parts: Path, described: dict[str, Any]) -> None:
    root.mkdir(parents=True)
    repo = Repo(root)
    repo.init("sha256" if len(described["head"]) == 64 else "sha1")
    tips = repo.run("bundle", "unbundle", str(parts / "history.bundle"))
    if (parts / "git").exists():
        (repo.git_dir / "objects").rename(parts / "git/objects")
        create.remove(repo.git_dir)
        (parts / "git").rename(repo.git_dir)
        with suppress(MemtoolError):  # it fails if the setting is not there
            config = str(repo.git_dir / "config")
            Repo(parts).run("config", "-f", config, "--unset", "core.worktree")
        repo.run("config", "core.bare", "false")
    else:
        _check_out_format_1(repo, tips, described)
    places = {"files": root, "git": repo.git_dir, "state": repo.state}
    for part, place in places.items():
        if (parts / part).exists():
            shutil.copytree(parts / part, place, dirs_exist_ok=True)
    with suppress(MemtoolError):  # it fails if a merge is in progress
        repo.run("update-index", "-q", "--refresh")
    for path, target in described.get("links", {}).items():
        part, _, name = path.partition("/")
        (_inside(places[part], os.path.dirname(name)) / os.path.basename(name)).symlink_to(target)
    if (hook := repo.git_dir / "hooks/pre-commit").resolve() == hook:
        with suppress(MemtoolError):  # The hooks then stay as they were, and `doctor` says so.
            githook.install(repo)


def _check_out_format_1(repo: Repo, tips: str, described: dict[str, Any]) -> None:
    refs = re.findall(r"(?m)^(\w+) (refs/.*)", tips)
    listing = repo.text("cat-file", "--batch-all-objects", "--batch-check")
    commits = dict.fromkeys(re.findall(r"(?m)^(\w+) commit", listing))
    for commit, (header, _) in log.read(repo, commits).items():
        if any(parent not in commits for parent in re.findall(r"(?m)^parent (\w+)", header)):
            with (repo.git_dir / "shallow").open("a") as shallow:  # The store was a shallow clone.
                shallow.write(f"{commit}\n")
    updates = "".join(f"update {ref} {tip}\n" for tip, ref in refs)
    repo.run("update-ref", "--stdin", stdin=updates.encode())
    for key, value in described["git"]:
        repo.run("config", "--add", "--", key, value)
    if described["branch"]:
        repo.run("symbolic-ref", "--", "HEAD", described["branch"])
    else:
        repo.run("update-ref", "--no-deref", "--", "HEAD", described["head"])
    repo.run("reset", "--quiet", "--hard")
    for path in described["deleted"]:
        _inside(repo.root, path).unlink(missing_ok=True)


def _walk(folder: Path, skipped: re.Pattern[str], above: str = "") -> Iterator[tuple[str, Path]]:
    """Every file, folder and link, with its name. A folder that cannot be read raises."""
    for path in sorted(folder.iterdir()):
        if not skipped.fullmatch(name := above + path.name):
            yield name, path
            if path.is_dir() and (name in _FOLLOWED or not path.is_symlink()):
                yield from _walk(path, skipped, f"{name}/")


def _steady(file: Path, scratch: Path) -> Path:
    """The file to copy. For a database that may be in use, this is a consistent snapshot."""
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


def backup(ctx: Context, file: PathLike | None = None) -> Path:
    """Write the whole store to one private file. `notify` is told of what it cannot hold."""
    target = (ctx.cwd / Path(file or "").expanduser()).resolve()
    if target.is_dir() or str(file).endswith(("/", "\\")):
        target /= f"memtool-{datetime.now():%Y%m%d-%H%M%S}.zip"
    for gap in _write([*ctx.repos().values()], target):
        ctx.notify(f"the backup lacks {gap}")
    return target


def restore_backup(ctx: Context, file: PathLike) -> None:
    _restore(ctx.cwd / Path(file).expanduser(), ctx.root)
    try:
        indexing.refresh(ctx)
    except MemtoolError as error:  # the backup may hold settings that were being edited
        ctx.notify(f"the store is restored, but {error}")
