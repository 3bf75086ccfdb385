"""Where the stores are. This imports little, because the hook uses it on every prompt."""

import os
from pathlib import Path

from memtool.format import layout
from memtool.git.repo import Repo


def home(path: str | os.PathLike[str] | None = None) -> Path:
    named = path or os.environ.get("MEMTOOL_HOME") or "~/.memtool"
    return Path(os.path.realpath(os.path.expanduser(named)))


def teams(root: Path) -> dict[str, Repo]:
    """The team stores, by name."""
    mounts = root / layout.MOUNTS
    names = sorted(os.listdir(mounts)) if mounts.is_dir() else []
    return {n: Repo(mounts / n) for n in names if n[0] != "." and (mounts / n / ".git").exists()}


def inbox_paths(repo: Repo) -> list[str]:
    found = (file for file in (repo.root / layout.INBOX).glob("*.md") if file.is_file())
    return sorted(f"{layout.INBOX}/{file.name}" for file in found if file.name[0] != ".")
