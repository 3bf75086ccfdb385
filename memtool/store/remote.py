"""A store's git remote: finding it, talking to it, and checking what it holds."""

from __future__ import annotations

import os
import re
import signal
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from memtool.errors import MemtoolError
from memtool.store import git, layout, projects, settings, settings_file, validation
from memtool.store.git import Repo

UNATTENDED_SECONDS = 300
_NO_PROMPT = {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never"}


class Moved(MemtoolError):
    """Someone else pushed first."""


class Branch(NamedTuple):
    """The remote's branch as just fetched. `tip` is None if it has yet to be pushed."""

    remote: str
    name: str
    tip: str | None
    other_refs: list[str]

    @property
    def tracking(self) -> str:
        return f"refs/remotes/{self.remote}/{self.name}"


def shown(text: str) -> str:
    """A URL, or git's output, without credentials."""
    text = re.sub(r"(?<=://)(?!git@)\S*@", "***@", text)
    return re.sub(r"(://[^\s?]*)\?[^\s']*", r"\1?***", text)


def absolute(url: str, cwd: Path) -> str:
    """A remote as typed. A folder is made absolute, since git runs in the store."""
    url = url.strip()
    if not url or url.startswith("-") or not url.isprintable():
        raise MemtoolError("that is not a git remote", "give its URL, or its folder")
    is_url = re.match(r"[^/\\]{2,}:", url)
    return url if is_url else os.path.abspath(cwd / os.path.expanduser(url))


def same(one: str, other: str) -> bool:
    """Whether two URLs are spellings of one repository."""

    def key(url: str) -> str:
        folder = os.path.realpath(url.removeprefix("file://"))
        return projects.normalise(url) or folder.removesuffix(".git").rstrip("/\\")

    return key(one) == key(other)


def name_of(repo: Repo) -> str | None:
    """The branch's own remote, else origin, else the only one."""
    names = repo.text("remote").split()
    if len(names) < 2:
        return names[0] if names else None
    preferred = (repo.config(f"branch.{_local_branch(repo)}.remote"), "origin")
    return next((name for name in preferred if name in names), None)


def url_of(repo: Repo) -> str | None:
    name = name_of(repo)
    return name and repo.config(f"remote.{name}.url")


def set_url(repo: Repo, url: str | None) -> None:
    """Set, replace or (with None) remove the remote."""
    if name := name_of(repo):
        repo.query("remote", *(("set-url", "--", name, url) if url else ("remove", name)))
    elif url:
        repo.query("remote", "add", "--", "origin", url)


def fetch(repo: Repo) -> Branch:
    """Bring the remote's branch to its tracking ref."""
    remote, local = name_of(repo) or "origin", _local_branch(repo)
    listing = _talk(repo, "ls-remote", "--symref", remote)
    refs = {ref: commit for commit, ref in re.findall(r"(?m)^(\w+)\t(refs/[^\s^]+)$", listing)}
    heads = [ref for ref in refs if ref.startswith("refs/heads/")]
    default = re.findall(r"(?m)^ref: (\S+)\tHEAD$", listing)
    choices = [repo.config(f"branch.{local}.merge"), f"refs/heads/{local}", *default]
    ref = next((ref for ref in choices if ref in heads), heads[0] if len(heads) == 1 else None)
    if ref is None and heads:
        fix = f"choose one with `git config branch.{local}.merge refs/heads/NAME` in {repo.root}"
        raise MemtoolError("the remote has several branches, and no default one", fix)
    name = ref.removeprefix("refs/heads/") if ref else local
    branch = Branch(remote, name, refs.get(ref), [other for other in refs if other != ref])
    tracked = ("rev-parse", "--verify", "-q", branch.tracking)
    if branch.tip and branch.tip != repo.text(*tracked, check=False):
        options = ("--quiet", "--no-tags", "--no-auto-gc", "--no-write-fetch-head")
        _talk(repo, "fetch", *options, remote, f"+{ref}:{branch.tracking}")
        return branch._replace(tip=repo.text(*tracked))
    return branch


def push(repo: Repo, branch: Branch, commit: str, *, rewrite: bool = False) -> None:
    """Advance the remote's branch. A rewrite is leased: it replaces only what was fetched."""
    ref = f"refs/heads/{branch.name}"
    lease = [f"--force-with-lease={ref}:{branch.tip}"] if rewrite else []
    _talk(repo, "push", "--quiet", "--no-follow-tags", *lease, branch.remote, f"{commit}:{ref}")


def follow(repo: Repo, branch: Branch) -> None:
    """Make it the upstream, so that plain git agrees with sync."""
    section = f"branch.{_local_branch(repo)}"
    if not repo.config(f"{section}.merge"):
        repo.query("config", f"{section}.remote", branch.remote)
        repo.query("config", f"{section}.merge", f"refs/heads/{branch.name}")


def check(repo: Repo, commit: str, whose: str = "the remote") -> None:
    """Refuse a commit that is no store, is of a newer format, or holds one machine's files."""
    top = git.fields(repo.query("ls-tree", "-z", "--name-only", commit))
    if all(name.upper().startswith(("README", "LICEN")) for name in top):
        return  # as hosting services start a repository
    if layout.CONFIG not in top:
        fix = "name a store's repository, or an empty one"
        raise MemtoolError(f"{whose} holds other files, and is not a store", fix)
    for name in filter(validation.is_local_only, top):
        fix = f"where it was committed, run `git rm -r --cached {name}`, commit and push"
        raise MemtoolError(f"{whose} has {name} committed, which belongs to one machine", fix)
    try:
        for _, data in validation.read_entries(repo, repo.tree(commit, layout.CONFIG)):
            if isinstance(data, MemtoolError):
                raise data
            settings_file.resolve(data, b"", settings.FORMAT)
    except MemtoolError as error:
        raise MemtoolError(error.cause, error.fix, f"{whose}'s {error.path}", error.line) from None


def _local_branch(repo: Repo) -> str:
    return repo.text("symbolic-ref", "-q", "HEAD", check=False).removeprefix("refs/heads/")


def _talk(repo: Repo, *args: str) -> str:
    """Run a git command that uses the network. With nobody to answer, nothing may prompt."""
    attended = sys.stdin is not None and sys.stdin.isatty()
    env = git.environment() | ({} if attended else _NO_PROMPT)
    with subprocess.Popen(
        ["git", "-C", str(repo.root), *args],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
        env=env,
        start_new_session=not attended,  # ssh prompts on any terminal that it can open
    ) as process:
        try:
            output, errors = process.communicate(timeout=None if attended else UNATTENDED_SECONDS)
        except BaseException as error:
            if attended or sys.platform == "win32":
                process.terminate()
            elif process.poll() is None:
                os.killpg(process.pid, signal.SIGTERM)
            if not isinstance(error, subprocess.TimeoutExpired):
                raise
            output, errors = "", f"no answer in {UNATTENDED_SECONDS} seconds"
    if process.returncode == 0:
        return output
    url = shown(url_of(repo) or "")
    said = "".join(f"\n  {line.strip()}" for line in shown(errors).splitlines() if line.strip())
    if re.search(r"\(fetch first\)|\(stale info\)|cannot lock ref .* (is at|exists)", errors):
        raise Moved(f"{url} changed during the sync", "run it again")
    if args[0] == "push":
        fix = "check that you may push there; `memtool sync --no-push` only receives"
        raise MemtoolError(f"{url} refused the push:{said}", fix)
    raise MemtoolError(f"cannot read {url}:{said}", "check the URL, the network and your login")
