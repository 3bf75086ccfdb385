"""Which project a folder belongs to."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from memtool import files
from memtool.store import layout
from memtool.store.git import Repo

Identities = Mapping[str, Sequence[str]]  # "remotes", "roots" and "folders"


class Checkout(NamedTuple):
    """A working folder and what identifies it. `name` is empty outside a git repository."""

    root: Path
    name: str
    identities: Identities


def root_of(folder: Path) -> Path | None:
    """The top of the git work tree around a folder."""
    return next((p for p in (folder, *folder.parents) if (p / ".git").exists()), None)


def inspect(folder: Path, store: Repo) -> Checkout:
    """Identify the repository around a folder. The store itself is never one."""
    folder = folder.resolve()
    root = root_of(folder)
    if root is None or root.is_relative_to(store.root):
        return Checkout(folder, "", {"folders": [str(folder)]})
    repo = Repo(root)
    common = repo.common_dir().resolve()
    if not (common / "config").exists():
        return Checkout(folder, "", {"folders": [str(folder)]})
    config = (common / "config").stat()
    key = [str(common), config.st_ino, config.st_mtime_ns]
    cache = store.state / "checkouts" / f"{config.st_dev}-{common.stat().st_ino}.json"
    found = files.recall(cache, key)
    if found is None:
        found = _identify(repo, common)
        if found[1].get("roots") or (common / "shallow").exists():  # else a commit will change it
            files.remember(cache, key, found)
    return Checkout(root, *found)


def _identify(repo: Repo, common: Path) -> tuple[str, Identities]:
    listed = repo.text("config", "--get-regexp", r"^remote\..*\.url$", check=False)
    rows = sorted(listed.splitlines(), key=lambda row: not row.startswith("remote.origin."))
    remotes = list(dict.fromkeys(filter(None, (normalise(r.partition(" ")[2]) for r in rows))))
    roots = []
    if not (common / "shallow").exists():
        args = ("rev-list", "--max-parents=0", "--first-parent", "HEAD")
        roots = repo.text(*args, check=False).split()
    main = common.parent if common.name == ".git" else common
    name = remotes[0].rpartition("/")[2] if remotes else main.name.removesuffix(".git")
    identities = {"remotes": remotes, "roots": roots} if remotes or roots else {}
    return layout.slug(name) or "project", identities or {"folders": [str(repo.root)]}


def normalise(url: str) -> str | None:
    """`host/path` for every spelling of a remote, without credentials. None for a local path."""
    found = re.fullmatch(r"(?!file:)[\w+]+://(?:[^/]*@)?([^/:]+)(?::\d*)?/([^?#]+).*", url)
    found = found or re.fullmatch(r"(?:[^/]*@)?([^/:\\]{2,}):(?!//)(.+)", url)
    if not found:
        return None
    return f"{found[1]}/{found[2].strip('/')}".lower().removesuffix(".git")


def match(checkout: Checkout, known: Mapping[str, Identities]) -> str | None:
    """The project for a checkout: a recorded one, else the name that it would get."""
    strength, project = max(((_strength(checkout, known[p]), p) for p in known), default=(0, ""))
    if strength:
        return project
    if not checkout.name:
        return None
    project = named(checkout.name, known)
    if not any(known.get(project, {}).values()):
        return project
    import hashlib

    first = next(value for values in checkout.identities.values() for value in values)
    return f"{project}-{hashlib.sha256(os.fsencode(first)).hexdigest()[:6]}"


def named(name: str, known: Mapping[str, Identities]) -> str:
    """The folder of the project that a user named, in whatever case."""
    if name in known:
        return name
    wanted = layout.project_slug(name)
    return next((project for project in known if layout.slug(project) == wanted), wanted)


def chosen(name: str, known: Mapping[str, Identities]) -> str | None:
    """Like `named`, but `global` means no project."""
    return None if name.lower() == "global" else named(name, known)


def _strength(checkout: Checkout, recorded: Identities) -> int:
    """How surely this is the recorded project; 0 when it is not."""
    ours, theirs = checkout.identities.get("remotes", ()), recorded.get("remotes", ())
    if shared := [n for n, remote in enumerate(ours) if remote in theirs]:
        return 3000 - shared[0]
    if set(checkout.identities.get("roots", ())) & set(recorded.get("roots", ())):
        # A fork or a move keeps the name. Two projects begun from one template do not.
        names = [{remote.rpartition("/")[2] for remote in side} for side in (ours, theirs)]
        if not (ours and theirs) or names[0] & names[1]:
            return 2000
    folders = [Path(folder) for folder in recorded.get("folders", ())]
    if checkout.name:
        return int(checkout.root in folders)
    return max((len(f.parts) for f in folders if checkout.root.is_relative_to(f)), default=0)
