"""Make a store from the template, or from a remote."""

import shutil
import sys
from pathlib import Path

from memtool import files, state
from memtool.errors import MemtoolError
from memtool.format import layout
from memtool.git import log, remote, urls
from memtool.git.repo import Repo
from memtool.store import githook, settings, transaction, trust, validation

TEAM = ".memtool-team"
_TEAM_NOTE = b"This store is a team's. memtool refuses to sync a personal store into it.\n"


def create(root: Path, *, team: bool = False) -> None:
    """Make a store, or repair the git hook and the permissions of an existing one."""
    repo = Repo(root)
    _refuse_foreign(repo)
    root.mkdir(parents=True, exist_ok=True)
    root.chmod(0o700)
    with files.locked(state.lock(repo, "init"), transaction.WRITE_PATIENCE):
        if not repo.is_initialised:
            repo.init()
        githook.install(repo)
        if not (repo.head() and repo.tree("HEAD", layout.CONFIG)):
            _commit_template(repo, team)
        trust.note_template(repo)


def clone(url: str, root: Path) -> None:
    """Copy a store from a remote, or finish doing so. An empty remote is only recorded."""
    repo, url = Repo(root), urls.absolute(url, Path.cwd())
    _refuse_foreign(repo)
    if (repo.git_dir / "HEAD").exists() and repo.head():
        if not urls.same(url, remote.url_of(repo) or str(root)):
            fix = "`memtool sync --remote URL` merges the two"
            raise MemtoolError(f"there is a store at {root} already", fix)
        return
    made = next((folder for folder in (root, repo.git_dir) if not folder.exists()), None)
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    with files.locked(state.lock(repo, "init"), transaction.WRITE_PATIENCE):
        try:
            remote.init_for(repo, url)
            branch = remote.fetch(repo)
            if branch.tip:
                validation.check_commit(repo, branch.tip)
        except MemtoolError:
            if made:
                remove(made)
            raise
        repo.run("symbolic-ref", "HEAD", f"refs/heads/{branch.name}")
        remote.follow(repo, branch)
        if branch.tip:
            _check_out(repo, branch.tip)


def _check_out(repo: Repo, commit: str) -> None:
    """Write a commit's files. Only those that an interrupted checkout left are overwritten."""
    begun = state.CLONING.of(repo)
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
    """Refuse a folder that holds other files, and a store of a newer format."""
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
        tx.commit(log.Message("init", "a new memory store"))
