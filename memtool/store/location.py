"""Where the stores are. This imports little, because the hook uses it on every prompt."""

import os
from pathlib import Path

from memtool.format import layout
from memtool.git.repo import Repo


def home(path: str | os.PathLike[str] | None = None) -> Path:
    """Return the personal store's folder: `path`, else $MEMTOOL_HOME, else ~/.memtool."""
    named = path or os.environ.get("MEMTOOL_HOME") or "~/.memtool"
    return Path(os.path.realpath(os.path.expanduser(named)))


def teams(root: Path) -> dict[str, Repo]:
    """Return the team stores, by name."""
    mounts = root / layout.MOUNTS
    if not mounts.is_dir():
        return {}
    stores = {}
    for name in sorted(os.listdir(mounts)):
        if not name.startswith(".") and (mounts / name / ".git").exists():
            stores[name] = Repo(mounts / name)
    return stores


def inbox_paths(repo: Repo) -> list[str]:
    """Return the paths of the files in a store's inbox, from the store's root."""
    paths = []
    for file in (repo.root / layout.INBOX).glob("*.md"):
        if file.is_file() and not file.name.startswith("."):
            paths.append(f"{layout.INBOX}/{file.name}")
    return sorted(paths)
