"""Make a store from a backup of any format. `backup.py` describes the file."""

import json
import os
import re
import shutil
import tempfile
import time
import zipfile
import zlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from memtool import platforms
from memtool.errors import MemtoolError
from memtool.git import log, references
from memtool.git.repo import Repo
from memtool.store import create, githook

FORMAT = 2
MANIFEST = "manifest.json"

# One repository's entry in the manifest. Its keys depend on the format, and it may be damaged.
Description = Mapping[str, Any]


def restore(source: Path, root: Path) -> None:
    """Make the store at `root`, which must be new or empty. It appears whole, or not at all."""
    if root.exists() and platforms.names_in(root):
        fix = "move that folder aside, or set MEMTOOL_HOME to a new one"
        raise MemtoolError(f"{root} is not empty, and a backup never overwrites", fix)
    root.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(".memtool-tmp", ".", root.parent) as folder:
        extracted = Path(folder, "parts")
        store = Path(folder, "store")
        try:
            with zipfile.ZipFile(source) as archive:
                manifest = json.loads(archive.read(MANIFEST))
                if manifest["format"] > FORMAT:
                    raise MemtoolError("a newer memtool made this", "upgrade", str(source))
                _extract(archive, extracted)
            for number, description in enumerate(manifest["repositories"]):
                repo_root = _inside(store, description["folder"])
                _make_repo(repo_root, extracted / str(number), description)
        except (zipfile.BadZipFile, zlib.error, KeyError, TypeError, ValueError) as error:
            cause = f"this is not a memtool backup, or it is damaged ({error})"
            fix = "name a file made by `memtool backup`; `memtool import` reads exports"
            raise MemtoolError(cause, fix, str(source)) from None
        store.chmod(0o700)
        if root.exists() and not platforms.names_in(root):
            platforms.remove(root)
        store.rename(root)


def _extract(archive: zipfile.ZipFile, folder: Path) -> None:
    """Unzip with modes and dates, so that hooks still run and hand-offs keep their age."""
    for member in archive.infolist():
        file = Path(archive.extract(member, folder))
        if member.is_dir():
            continue
        mode = (member.external_attr >> 16) & 0o777
        file.chmod(mode | 0o600)
        modified = time.mktime((*member.date_time, 0, 0, -1))  # -1: work out daylight saving
        os.utime(file, (modified, modified))


def _make_repo(root: Path, parts: Path, description: Description) -> None:
    """Make one repository from its extracted parts."""
    root.mkdir(parents=True)
    repo = Repo(root)
    repo.init("sha256" if len(description["head"]) == 64 else "sha1")
    bundled_refs = repo.run("bundle", "unbundle", str(parts / "history.bundle"))
    if (parts / "git").exists():
        _adopt_git_folder(repo, parts)
    else:
        _check_out_format_1(repo, bundled_refs, description)

    places = {"files": root, "git": repo.git_dir, "state": repo.state}
    for part, place in places.items():
        if (parts / part).exists():
            shutil.copytree(parts / part, place, dirs_exist_ok=True)
    with suppress(MemtoolError):  # it fails if a merge is in progress
        repo.refresh_staging_area()
    # Links come last, so that nothing above is written through one.
    for path, target in description.get("links", {}).items():
        part, _, name = path.partition("/")
        folder = _inside(places[part], os.path.dirname(name))
        (folder / os.path.basename(name)).symlink_to(target)

    hook = repo.git_dir / "hooks/pre-commit"
    if hook.resolve() == hook:  # a link may lead out of the store
        with suppress(MemtoolError):  # the hooks then stay as they were, and `doctor` says so
            githook.install(repo)


def _adopt_git_folder(repo: Repo, parts: Path) -> None:
    """Replace a new repository's git folder with the backup's, keeping only the objects."""
    (repo.git_dir / "objects").rename(parts / "git/objects")
    create.remove(repo.git_dir)
    (parts / "git").rename(repo.git_dir)
    # The backed-up store may have had its git folder elsewhere. Git refuses to start in a
    # repository whose `core.worktree` is gone, so that setting is removed from outside it.
    with suppress(MemtoolError):  # it fails if the setting is not there
        Repo(parts).run("config", "-f", str(repo.git_dir / "config"), "--unset", "core.worktree")
    repo.set_config("core.bare", "false")


def _check_out_format_1(repo: Repo, bundled_refs: str, description: Description) -> None:
    """Set the refs, settings and files, as a backup of format 1 has no git folder."""
    _mark_shallow_commits(repo)
    targets = {}
    for tip, ref in re.findall(r"(?m)^(\w+) (refs/.*)", bundled_refs):
        targets[ref] = tip
    references.update(repo, targets)
    for key, value in description["git"]:
        repo.run("config", "--add", "--", key, value)
    if description["branch"]:
        repo.run("symbolic-ref", "--", "HEAD", description["branch"])
    else:
        repo.run("update-ref", "--no-deref", "--", "HEAD", description["head"])
    repo.run("reset", "--quiet", "--hard")
    for path in description["deleted"]:
        _inside(repo.root, path).unlink(missing_ok=True)


def _mark_shallow_commits(repo: Repo) -> None:
    """If the store was a shallow clone, tell git which commits lack their parents."""
    listing = repo.text("cat-file", "--batch-all-objects", "--batch-check")
    commits = dict.fromkeys(re.findall(r"(?m)^(\w+) commit", listing))
    for commit, (header, _) in log.read(repo, commits).items():
        parents = re.findall(r"(?m)^parent (\w+)", header)
        if any(parent not in commits for parent in parents):
            with (repo.git_dir / "shallow").open("a", newline="\n") as shallow:
                shallow.write(f"{commit}\n")


def _inside(root: Path, path: str) -> Path:
    """Return the place that a path from the manifest names. Refuse one that leaves `root`."""
    place = (root / path).resolve()
    if not place.is_relative_to(root.resolve()) or ".git" in path.lower().split("/"):
        raise ValueError(f"{path} is outside the store")
    return place
