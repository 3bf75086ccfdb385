"""Configuration that can run code is not run just because it arrived from a remote."""

from __future__ import annotations

import hashlib

from memtool import files
from memtool.errors import MemtoolError
from memtool.store import layout
from memtool.store.git import Repo

GUARDED = (layout.HOOK_CONFIG, layout.SITE_CONFIG)


def is_trusted(repo: Repo, name: str) -> bool:
    """True for the template, for content that the user approved, and for their own edits."""
    data = files.read(repo.root / name)
    if data is None or _approved(repo, name, data):
        return True
    commits = repo.text("rev-list", "--remotes", "--full-history", "--", name).split()
    arrived = repo.contents(f"{commit}:{name}" for commit in commits)
    if any(version and not _approved(repo, name, version) for version in arrived):
        return False
    approve(repo, name, data)
    return True


def require(repo: Repo, name: str) -> None:
    if not is_trusted(repo, name):
        cause = "this file can run code, and was changed on another machine"
        raise MemtoolError(cause, "run `memtool trust` to see the change and approve it", name)


def approve(repo: Repo, name: str, data: bytes) -> None:
    files.write(repo.state / "trusted" / name / _digest(data), data)


def _approved(repo: Repo, name: str, data: bytes) -> bool:
    template = (files.packaged("template-repo") / name).read_bytes()
    digest = _digest(data)
    return digest == _digest(template) or (repo.state / "trusted" / name / digest).exists()


def _digest(data: bytes) -> str:
    return hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()
