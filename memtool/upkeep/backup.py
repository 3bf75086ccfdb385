"""The `backup` command: a whole store in one zip file. `backup_restore.py` reads it back.

`manifest.json` describes each repository: the personal store and the team stores in it. The nth
has `n/history.bundle` (git's objects), `n/git/` (the rest of the git folder), `n/files/` (the work
tree) and `n/state/` (local records). Format 1 has no `n/git/`, and only uncommitted `n/files/`.
"""

import fnmatch
import json
import os
import re
import sqlite3
import stat
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path
from typing import TypedDict

from memtool import dates, state
from memtool.context import Context, PathLike
from memtool.errors import MemtoolError
from memtool.format import layout
from memtool.git.repo import Repo
from memtool.site import out_folder
from memtool.store import transaction
from memtool.upkeep import backup_restore
from memtool.upkeep.backup_restore import FORMAT, MANIFEST
from memtool.write import indexing

# Objects go into the bundle, and local records into `state/`. The rest suits only this copy.
_SKIPPED_IN_GIT = re.compile(r"objects|memtool|worktrees|commondir|gitdir|fsmonitor.*|.*\.lock")
# These folders are copied even if they are links, as the user may keep them on another disk.
_FOLLOWED_LINKS = (layout.INBOX, layout.MOUNTS)
_UNDECODABLE = re.compile("[\udc80-\udcff]")


class _Description(TypedDict):
    """One repository's entry in the manifest."""

    folder: str  # within the personal store
    head: str | None
    links: dict[str, str]  # where each symbolic link leads, as a zip file cannot hold links
    lacks: list[str]  # what could not be copied, in words for the user


def backup(ctx: Context, file: PathLike | None = None) -> Path:
    """Write the whole store to one private file. `notify` is told of what it cannot hold."""
    target = (ctx.cwd / Path(file or "").expanduser()).resolve()
    if target.is_dir() or str(file).endswith(("/", "\\")):
        target /= f"memtool-{datetime.now():%Y%m%d-%H%M%S}.zip"
    if target.is_relative_to(ctx.repo.root):
        raise MemtoolError("a backup cannot go inside the store", "name a file elsewhere")
    if target.exists() and not _is_backup(target):
        raise MemtoolError("this exists, and is not a backup", "name another file", str(target))

    target.parent.mkdir(parents=True, exist_ok=True)
    # The file gets its name only when it is whole, so a failure keeps the backup before it.
    with tempfile.TemporaryDirectory(".memtool-tmp", ".", target.parent) as folder:
        unfinished = Path(folder, "zip")
        descriptions = _write_archive(list(ctx.repos().values()), unfinished)
        unfinished.replace(target)
    for description in descriptions:
        for gap in description["lacks"]:
            ctx.notify(f"the backup lacks {gap}")
    return target


def restore_backup(ctx: Context, file: PathLike) -> None:
    """Make the store from a backup, in a folder that is new or empty."""
    backup_restore.restore(ctx.cwd / Path(file).expanduser(), ctx.root)
    try:
        indexing.refresh(ctx)
    except MemtoolError as error:  # the backup may hold settings that were being edited
        ctx.notify(f"the store is restored, but {error}")


def _is_backup(file: Path) -> bool:
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(file) as archive:
        return "0/history.bundle" in archive.namelist()
    return False


def _write_archive(repos: Sequence[Repo], path: Path) -> list[_Description]:
    """Write the zip file, using its folder for temporary files. The first repo is the personal."""
    descriptions = []
    path.touch(mode=0o600)
    with path.open("wb") as file:
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
            for number, repo in enumerate(repos):
                with transaction.exclusive(repo):
                    descriptions.append(_add_repo(repo, repos, archive, number, path.parent))
            manifest = {"format": FORMAT, "created": dates.now(), "repositories": descriptions}
            archive.writestr(MANIFEST, json.dumps(manifest, indent=2))
        file.flush()
        os.fsync(file.fileno())
    return descriptions


def _add_repo(
    repo: Repo, repos: Sequence[Repo], archive: zipfile.ZipFile, number: int, scratch: Path
) -> _Description:
    """Add one repository to the archive, and return its entry for the manifest."""
    parts = _files_to_copy(repo, repos)
    links = {}
    lacks = []
    for part, found in parts.items():
        for name, file in found.items():
            if file.is_symlink() and name not in _FOLLOWED_LINKS:
                links[f"{part}/{name}"] = os.readlink(file)
                if not Path(os.path.realpath(file)).is_relative_to(repo.real_root):
                    lacks.append(f"what the link {file} leads to")
                continue
            with suppress(FileNotFoundError):  # a candidate may be reviewed meanwhile
                if not _fits_in_zip(name, file):
                    lacks.append(f"{str(file)!r}, which a zip file cannot hold")
                elif part == "state" and file.suffix == ".db":
                    archive.write(_database_snapshot(file, scratch), f"{number}/{part}/{name}")
                else:
                    archive.write(file, f"{number}/{part}/{name}")

    # The reflogs hold the stashes, and the staging area's content is in no commit.
    tips = ["--all", "--reflog", "--indexed-objects"]
    tips += [name for name in ("MERGE_HEAD", "CHERRY_PICK_HEAD") if name in parts["git"]]
    repo.run("bundle", "create", "--quiet", str(scratch / "bundle"), *tips)
    archive.write(scratch / "bundle", f"{number}/history.bundle", zipfile.ZIP_STORED)

    for worktree in repo.worktrees()[1:]:
        if worktree != repo.real_root:
            lacks.append(f"the uncommitted files of the worktree {worktree}")
    folder = repo.root.relative_to(repos[0].root).as_posix()
    return _Description(folder=folder, head=repo.head(), links=links, lacks=lacks)


def _files_to_copy(repo: Repo, repos: Sequence[Repo]) -> dict[str, dict[str, Path]]:
    """Return the files of each part of a repository's backup, by their names in that part."""
    skipped_files = [".git"]
    for other in repos:
        if other.root.parent.parent == repo.root:  # a team store, which has its own entry
            skipped_files.append(other.root.relative_to(repo.root).as_posix())
    site_manifest = repo.root / "site" / out_folder.MANIFEST
    if site_manifest.exists():  # built pages can be built again
        skipped_files += [f"site/{name}" for name in site_manifest.read_text("utf-8").split()]

    skipped_state = [r".*-journal"]  # SQLite's, while a prompt is writing
    for record in state.RECORDS:
        if not record.backed_up:
            skipped_state.append(fnmatch.translate(record.name))

    git_files = dict(_walk(repo.common_dir(), _SKIPPED_IN_GIT))
    git_files.update(_walk(repo.git_dir, _SKIPPED_IN_GIT))  # it differs in a linked worktree
    return {
        "files": dict(_walk(repo.root, re.compile("|".join(map(re.escape, skipped_files))))),
        "git": git_files,
        "state": dict(_walk(repo.state, re.compile("|".join(skipped_state)))),
    }


def _walk(folder: Path, skipped: re.Pattern[str], above: str = "") -> Iterator[tuple[str, Path]]:
    """Yield every file, folder and link, with its name. A folder that cannot be read raises."""
    for path in sorted(folder.iterdir()):
        name = above + path.name
        if skipped.fullmatch(name):
            continue
        yield name, path
        if path.is_dir() and (name in _FOLLOWED_LINKS or not path.is_symlink()):
            yield from _walk(path, skipped, f"{name}/")


def _fits_in_zip(name: str, file: Path) -> bool:
    """Return whether this is a plain file or folder with a UTF-8 name. Raise if it is gone."""
    mode = file.stat().st_mode
    return (stat.S_ISREG(mode) or stat.S_ISDIR(mode)) and not _UNDECODABLE.search(name)


def _database_snapshot(file: Path, scratch: Path) -> Path:
    """Return a consistent copy of a database that may be in use, or a damaged one's own file."""
    copy = scratch / "copy.db"
    try:
        with closing(sqlite3.connect(file)) as source, closing(sqlite3.connect(copy)) as target:
            source.backup(target)
    except sqlite3.Error:
        return file
    return copy
