"""Make a store from the template."""

from __future__ import annotations

from pathlib import Path

from memtool import files
from memtool.errors import MemtoolError
from memtool.store import githook, layout, settings, transaction
from memtool.store.git import Repo


def create(root: Path) -> bool:
    """Make a store, or repair the hook and mode of one. True if it is new."""
    repo = Repo(root)
    _refuse_foreign(repo)
    root.mkdir(parents=True, exist_ok=True)
    root.chmod(0o700)
    with files.locked(repo.state / "init.lock", transaction.WRITE_PATIENCE):
        if not (repo.git_dir / "objects").exists() or not (repo.git_dir / "HEAD").exists():
            repo.run("init", "--quiet", "--initial-branch=main")
        githook.install(repo)
        if repo.head() and repo.tree("HEAD", layout.CONFIG):
            return False
        _commit_template(repo)
    return True


def clone(url: str, root: Path) -> None:
    """Copy a store from a remote into a folder that is new or empty."""
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    Repo(root).run("clone", "--quiet", "--", url, str(root))


def _refuse_foreign(repo: Repo) -> None:
    """Neither somebody's project folder nor a store of a newer format is touched."""
    others = repo.root.exists() and any(p.name != ".git" for p in repo.root.iterdir())
    if others and not (repo.root / "memories").is_dir() and not repo.state.exists():
        fix = "set MEMTOOL_HOME to a new or empty folder"
        raise MemtoolError(f"{repo.root} holds other files, and is not a store", fix)
    if (repo.root / layout.CONFIG).exists() and (repo.git_dir / "HEAD").exists():
        settings.load(repo)


def _commit_template(repo: Repo) -> None:
    template = files.packaged("template-repo")
    with transaction.begin(repo) as tx:
        for file in sorted(template.rglob("*")):
            if file.is_file():
                path = file.relative_to(template).as_posix()
                present = tx.read(path, edited=True)
                tx.write(path, file.read_bytes() if present is None else present)
        tx.commit(transaction.Message("init", "a new memory store"))
