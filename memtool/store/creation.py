"""Make a store from the template, or from a remote."""

from __future__ import annotations

import shutil
import sys
from contextlib import suppress
from pathlib import Path

from memtool import files
from memtool.errors import MemtoolError
from memtool.store import githook, layout, remote, settings, transaction, trust
from memtool.store.git import Repo

TEAM = ".memtool-team"
_TEAM_NOTE = b"This store is a team's. memtool refuses to sync a personal store into it.\n"


def create(root: Path, *, team: bool = False) -> bool:
    """Make a store, or repair the hook and mode of one. True if it is new."""
    repo = Repo(root)
    _refuse_foreign(repo)
    root.mkdir(parents=True, exist_ok=True)
    root.chmod(0o700)
    with files.locked(repo.state / "init.lock", transaction.WRITE_PATIENCE):
        if not (repo.git_dir / "objects").exists() or not (repo.git_dir / "HEAD").exists():
            init(repo)
        githook.install(repo)
        new = not (repo.head() and repo.tree("HEAD", layout.CONFIG))
        if new:
            _commit_template(repo, team)
        trust.note_template(repo)
    return new


def clone(url: str, root: Path) -> None:
    """Copy a store from a remote, or finish doing so. An empty remote is only recorded."""
    repo, url = Repo(root), remote.absolute(url, Path.cwd())
    _refuse_foreign(repo)
    if (repo.git_dir / "HEAD").exists() and repo.head():
        if not remote.same(url, remote.url_of(repo) or str(root)):
            fix = "`memtool sync --remote URL` merges the two"
            raise MemtoolError(f"there is a store at {root} already", fix)
        return
    made = next((folder for folder in (root, repo.git_dir) if not folder.exists()), None)
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    with files.locked(repo.state / "init.lock", transaction.WRITE_PATIENCE):
        try:
            branch = _fetch(repo, url, new=bool(made))
            if branch.tip:
                remote.check(repo, branch.tip)
        except MemtoolError:
            if made:
                remove(made)
            raise
        repo.run("symbolic-ref", "HEAD", f"refs/heads/{branch.name}")
        remote.follow(repo, branch)
        if branch.tip:
            _check_out(repo, branch.tip)


def init(repo: Repo, object_format: str = "sha1") -> None:
    """Make the git folder. SHA-1 is what every host accepts, so git's default is not used."""
    repo.run("init", "--quiet", "--initial-branch=main", f"--object-format={object_format}")


def _fetch(repo: Repo, url: str, *, new: bool) -> remote.Branch:
    """Git fetches only between repositories of one object format, so a new one tries both."""
    if not (repo.git_dir / "objects").exists() or not (repo.git_dir / "HEAD").exists():
        init(repo)
    remote.set_url(repo, url)
    try:
        return remote.fetch(repo)
    except MemtoolError:
        if new:
            for name in ("config", "HEAD"):
                (repo.git_dir / name).unlink()
            init(repo, "sha256")
            remote.set_url(repo, url)
            with suppress(MemtoolError):
                if (branch := remote.fetch(repo)).tip and len(branch.tip) == 64:
                    return branch
        raise


def _check_out(repo: Repo, commit: str) -> None:
    """Only files that an interrupted checkout wrote are overwritten."""
    begun = repo.state / "cloning"
    if [path.name for path in repo.root.iterdir()] == [".git"]:
        begun.touch()
    if begun.exists():
        (repo.git_dir / "index.lock").unlink(missing_ok=True)
    repo.run("read-tree", "--reset" if begun.exists() else "-m", "-u", commit)
    repo.run("update-ref", "-m", "clone", "HEAD", commit)
    begun.unlink(missing_ok=True)


def remove(folder: Path) -> None:
    """Delete a repository. On Windows, its read-only objects must first be made writable."""
    if sys.platform == "win32":
        for file in folder.rglob("*"):
            file.chmod(0o700)
    shutil.rmtree(folder, ignore_errors=True)


def _refuse_foreign(repo: Repo) -> None:
    """Neither somebody's project folder nor a store of a newer format is touched."""
    others = repo.root.exists() and any(p.name != ".git" for p in repo.root.iterdir())
    if others and not (repo.root / "memories").is_dir() and not repo.state.exists():
        fix = "set MEMTOOL_HOME to a new or empty folder"
        raise MemtoolError(f"{repo.root} holds other files, and is not a store", fix)
    if (repo.root / layout.CONFIG).exists() and (repo.git_dir / "HEAD").exists():
        settings.load(repo)


def _commit_template(repo: Repo, team: bool) -> None:
    template = files.packaged("template-repo")
    with transaction.begin(repo) as tx:
        for file in sorted(template.rglob("*")):
            if file.is_file():
                path = file.relative_to(template).as_posix()
                present = tx.read(path, edited=True)
                tx.write(path, file.read_bytes() if present is None else present)
        if team:
            tx.write(TEAM, _TEAM_NOTE)
        tx.commit(transaction.Message("init", "a new memory store"))
