"""A store's git remote: finding it, talking to it, and checking what it holds."""

import re
import tempfile
from pathlib import Path
from typing import NamedTuple

from memtool.errors import MemtoolError
from memtool.git.repo import Repo
from memtool.git.urls import shown

FETCH = ("fetch", "--quiet", "--no-tags", "--no-auto-gc", "--no-write-fetch-head")


class Moved(MemtoolError):
    """Someone else pushed first."""


class WouldShare(MemtoolError):
    """A sync would send personal memories to other people. The cause lists them."""


class Branch(NamedTuple):
    """The remote's branch as just fetched. `tip` is None if it has yet to be pushed.

    A side branch also has the `default_tip`, of the remote's default branch.
    """

    remote: str
    name: str
    tip: str | None
    other_refs: list[str]
    default_tip: str | None

    @property
    def tracking(self) -> str:
        return f"refs/remotes/{self.remote}/{self.name}"


def name_of(repo: Repo) -> str | None:
    """The branch's own remote, else origin, else the only one."""
    names = repo.text("remote").split()
    if len(names) < 2:
        return names[0] if names else None
    preferred = (repo.config(f"branch.{repo.branch()}.remote"), "origin")
    return next((name for name in preferred if name in names), None)


def url_of(repo: Repo) -> str | None:
    name = name_of(repo)
    return name and repo.config(f"remote.{name}.url")


def set_url(repo: Repo, url: str | None) -> None:
    """Set, replace or (with None) remove the remote."""
    if name := name_of(repo):
        repo.run("remote", *(("set-url", "--", name, url) if url else ("remove", name)))
    elif url:
        repo.run("remote", "add", "--", "origin", url)


def fetch(repo: Repo, *options: str) -> Branch:
    """Bring the remote's counterpart of the current branch to its tracking ref."""
    remote, local = name_of(repo) or "origin", repo.branch()
    listing = _talk(repo, "ls-remote", "--symref", remote)
    refs = {row[2]: row[1] for row in re.finditer(r"(?m)^(\w+)\t(refs/[^\s^]+)$", listing)}
    heads = [ref for ref in refs if ref.startswith("refs/heads/")]
    named = re.findall(r"(?m)^ref: (\S+)\tHEAD$", listing)
    defaults = [ref for ref in named if ref in heads] or (heads if len(heads) == 1 else [])
    choices = [repo.config(f"branch.{local}.merge"), f"refs/heads/{local}", *defaults]
    choices = [ref for ref in choices if ref in heads]
    if heads and not choices and _pairs_with(repo, local, "HEAD"):
        fix = f"choose one with `git config branch.{local}.merge refs/heads/NAME` in {repo.root}"
        raise MemtoolError("the remote has several branches, and no default one", fix)
    ref = next((ref for ref in choices if _pairs_with(repo, local, ref)), f"refs/heads/{local}")

    def bring(ref: str) -> str:
        tracking = f"refs/remotes/{remote}/{ref.removeprefix('refs/heads/')}"
        tracked = ("rev-parse", "--verify", "-q", tracking)
        if refs[ref] == repo.text(*tracked, check=False):
            return str(refs[ref])
        if len(refs[ref]) != len(repo.empty_tree()):
            fix = "copy the remote with `git clone URL FOLDER`, and run `memtool init` on that copy"
            raise MemtoolError(
                "only one of the store and its remote uses git's SHA-256 format", fix
            )
        _talk(repo, *FETCH, *options, remote, f"+{ref}:{tracking}")
        return repo.text(*tracked)

    return Branch(
        *(remote, ref.removeprefix("refs/heads/"), bring(ref) if ref in refs else None),
        other_refs=[other for other in refs if other != ref],
        default_tip=next((bring(other) for other in defaults if other != ref), None),
    )


def _pairs_with(repo: Repo, local: str, ref: str) -> bool:
    """Whether no other local branch has a better claim to this branch of the remote."""
    listing = repo.text("for-each-ref", "--format=%(refname) %(upstream:remoteref)", "refs/heads")
    claims = {
        name: (name == ref, upstream == ref, name in ("refs/heads/main", "refs/heads/master"))
        for name, _, upstream in (row.partition(" ") for row in listing.splitlines())
    }
    return not claims or claims.get(f"refs/heads/{local}") == max(claims.values())


def deepen(repo: Repo) -> None:
    """Fetch the history that a shallow clone lacks, so that all of it can be rewritten."""
    if (repo.git_dir / "shallow").exists() and (remote := name_of(repo)):
        _talk(repo, *FETCH, "--unshallow", remote)


def init_for(repo: Repo, url: str) -> None:
    """Start a repository for this remote. Git fetches only between equal object formats."""
    if not repo.is_initialised:
        worked, listing = repo.talk("ls-remote", "--", url, "refs/heads/*")
        repo.init("sha256" if worked and listing.find("\t") == 64 else "sha1")
    set_url(repo, url)


def has_file(url: str, path: str) -> bool:
    """Whether the store at a URL has this file, found without making a store."""
    with tempfile.TemporaryDirectory() as folder:
        repo = Repo(Path(folder))
        init_for(repo, url)
        tip = fetch(repo, "--depth=1").tip
        return bool(tip and repo.tree(tip, path))


def push(repo: Repo, branch: Branch, commit: str, *, rewrite: bool = False) -> None:
    """Advance the remote's branch. A rewrite fails if someone has pushed since the fetch."""
    ref = f"refs/heads/{branch.name}"
    lease = [f"--force-with-lease={ref}:{branch.tip}"] if rewrite else []
    _talk(repo, "push", "--quiet", "--no-follow-tags", *lease, branch.remote, f"{commit}:{ref}")


def follow(repo: Repo, branch: Branch) -> None:
    """Make this branch the upstream, so that plain git agrees with sync."""
    section = f"branch.{repo.branch()}"
    if repo.config(f"{section}.merge") != f"refs/heads/{branch.name}":
        repo.run("config", f"{section}.remote", branch.remote)
        repo.run("config", f"{section}.merge", f"refs/heads/{branch.name}")


def _talk(repo: Repo, *args: str) -> str:
    """Run a git command that uses the network, and explain a failure."""
    worked, output = repo.talk(*args)
    if worked:
        return output
    url = shown(url_of(repo) or "")
    said = "".join(f"\n  {line.strip()}" for line in shown(output).splitlines() if line.strip())
    if re.search(r"\(fetch first\)|\(stale info\)|cannot lock ref .* (is at|exists)", output):
        raise Moved(f"{url} changed during the sync", "run it again")
    if args[0] == "push":
        fix = "check that you may push there; `memtool sync --no-push` only receives"
        raise MemtoolError(f"{url} refused the push:{said}", fix)
    raise MemtoolError(f"cannot read {url}:{said}", "check the URL, the network and your login")
