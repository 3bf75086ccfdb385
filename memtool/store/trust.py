"""Configuration that can run code is not run just because it arrived from elsewhere.

Under `trusted/NAME/` are the approved versions, each named by its digest, `reviewed` (the
commits that an approval covered) and `suspect` (present from a refusal until an approval).
"""

from __future__ import annotations

import hashlib
import re
from contextlib import suppress
from pathlib import Path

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
    suspect = _folder(repo, name) / "suspect"
    if not suspect.exists() and not (repo.root / name).is_symlink():
        arrived = repo.contents(f"{commit}:{name}" for commit in _arrivals(repo, name))
        if all(version is not None and _approved(repo, name, version) for version in arrived):
            approve(repo, name, data)
            return True
    with suppress(OSError):
        files.write(suspect, b"")
    return False


def untrusted(repo: Repo) -> list[str]:
    return [name for name in GUARDED if not is_trusted(repo, name)]


def require(repo: Repo, name: str) -> None:
    if not is_trusted(repo, name):
        cause = "this file can run code, and was changed on another machine"
        raise MemtoolError(cause, "run `memtool trust` to see the change and approve it", name)


def approve(repo: Repo, name: str, data: bytes) -> None:
    folder = _folder(repo, name)
    files.write(folder / _digest(data), data)
    files.write(
        folder / "reviewed", "\n".join(_reviewed(repo, name) | _arrivals(repo, name)).encode()
    )
    (folder / "suspect").unlink(missing_ok=True)


def note_template(repo: Repo) -> None:
    """Files that are this release's template stay trusted when a later release changes it."""
    for name in GUARDED:
        data = _template(name).read_bytes()
        if not (file := _folder(repo, name) / _digest(data)).exists():
            files.write(file, data)


def difference(repo: Repo, name: str, data: bytes) -> str:
    """A diff from the version that was approved last, with anything invisible spelled out."""
    import difflib

    versions = _folder(repo, name).glob("?" * 64)
    last = max(versions, key=lambda file: file.stat().st_mtime, default=_template(name))
    old, new = (side.decode(errors="replace").splitlines() for side in (last.read_bytes(), data))
    lines = difflib.unified_diff(old, new, f"{name} (trusted)", name, lineterm="")
    return "\n".join("".join(c if c.isprintable() else ascii(c)[1:-1] for c in x) for x in lines)


def _arrivals(repo: Repo, name: str) -> set[str]:
    """Unreviewed commits that change the file and that the reflog does not show being made here.

    That covers every way in: a pull from a bare URL, a squash, a cherry-pick, a fetched bundle.
    """
    fetched = (files.read(repo.git_dir / head) or b"" for head in ("FETCH_HEAD", "MERGE_HEAD"))
    commits = repo.query(
        *("rev-list", "--ignore-missing", "--all", "--reflog", "--full-history", "--stdin"),
        *("--", f":(icase){name}"),
        stdin=b"".join(tip + b"\n" for tip in re.findall(rb"(?m)^\w+", b"\n".join(fetched))),
        env={"GIT_LITERAL_PATHSPECS": "0"},
    )
    log = repo.text("log", "--walk-reflogs", "--format=%H %gs", "HEAD", "--", check=False)
    own = re.findall(r"(?m)^(\w+) commit(?: \(initial\))?:", log)
    return set(commits.decode().split()) - set(own) - _reviewed(repo, name)


def _reviewed(repo: Repo, name: str) -> set[str]:
    return set((files.read(_folder(repo, name) / "reviewed") or b"").decode().split())


def _approved(repo: Repo, name: str, data: bytes) -> bool:
    digest = _digest(data)
    return (
        digest == _digest(_template(name).read_bytes()) or (_folder(repo, name) / digest).exists()
    )


def _folder(repo: Repo, name: str) -> Path:
    return repo.state / "trusted" / name


def _template(name: str) -> Path:
    return files.packaged("template-repo") / name


def _digest(data: bytes) -> str:
    return hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()
