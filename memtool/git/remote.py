"""A store's git remote: finding it, talking to it, and checking what it holds."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from memtool import files
from memtool.errors import MemtoolError
from memtool.git.repo import Repo
from memtool.git.urls import shown

FETCH = ("fetch", "--quiet", "--no-tags", "--no-auto-gc", "--no-write-fetch-head")
_HEADS = "refs/heads/"
_MAIN_BRANCHES = ("refs/heads/main", "refs/heads/master")


class Moved(MemtoolError):
    """Someone else pushed first."""


class Rejected(MemtoolError):
    """The remote was reached, and its rules or its hook refused the push."""


class WouldShare(MemtoolError):
    """A sync would send personal memories to other people. The cause lists them."""


class Branch(NamedTuple):
    """The remote's branch as just fetched. `tip` is None if it has yet to be pushed.

    A side branch also has the name and the tip of the remote's default branch. `listed` has the
    commit of each of the remote's refs.
    """

    remote: str
    name: str
    tip: str | None
    listed: Mapping[str, str]
    default_name: str | None = None
    default_tip: str | None = None

    @property
    def other_refs(self) -> list[str]:
        return [ref for ref in self.listed if ref != _HEADS + self.name]

    def tip_of(self, name: str) -> str | None:
        """The commit that another branch was listed at, if the remote has that branch."""
        return self.listed.get(_HEADS + name)

    def beside(self, name: str) -> "Branch":
        """Another branch of the same remote, as it was listed."""
        return Branch(self.remote, name, self.tip_of(name), self.listed)

    @property
    def tracking(self) -> str:
        return f"refs/remotes/{self.remote}/{self.name}"


def is_configured(repo: Repo) -> bool:
    """Whether the repository has a remote, found without running git."""
    config = files.read(repo.common_dir() / "config") or b""
    return b"[remote " in config


def name_of(repo: Repo) -> str | None:
    """The branch's own remote, else origin, else the only one."""
    names = repo.text("remote").split()
    if not names:
        return None
    if len(names) == 1:
        return names[0]
    for preferred in (repo.config(f"branch.{repo.branch()}.remote"), "origin"):
        if preferred in names:
            return preferred
    return None


def url_of(repo: Repo) -> str | None:
    name = name_of(repo)
    if not name:
        return None
    return repo.config(f"remote.{name}.url")


def set_url(repo: Repo, url: str | None) -> None:
    """Set, replace or (with None) remove the remote."""
    name = name_of(repo)
    if name and url:
        repo.run("remote", "set-url", "--", name, url)
    elif name:
        repo.run("remote", "remove", name)
    elif url:
        repo.run("remote", "add", "--", "origin", url)


def fetch(repo: Repo, *options: str) -> Branch:
    """Bring the remote's counterpart of the current branch to its tracking ref."""
    remote = name_of(repo) or "origin"
    listing = _list_refs(repo, remote)
    ref = _counterpart(repo, listing)
    tip = None
    if ref in listing.commits:
        tip = _fetch_ref(repo, remote, ref, listing.commits[ref], options)
    branch = Branch(remote, ref.removeprefix(_HEADS), tip, listing.commits)
    if not listing.default or listing.default == ref:
        return branch
    commit = listing.commits[listing.default]
    default_tip = _fetch_ref(repo, remote, listing.default, commit, options)
    default_name = listing.default.removeprefix(_HEADS)
    return branch._replace(default_name=default_name, default_tip=default_tip)


def fetch_into(repo: Repo, remote: str, name: str, ref: str) -> str:
    """Fetch a branch to this ref and to no tracking ref, and give its tip."""
    _talk(repo, *FETCH, "--refmap=", remote, f"+{_HEADS}{name}:{ref}")
    return repo.text("rev-parse", "--verify", ref)


def is_side_branch(repo: Repo, branch: Branch) -> bool:
    """Whether the user has checked out a branch of their own, beside the remote's default one."""
    return branch.default_tip is not None and _HEADS + repo.branch() not in _MAIN_BRANCHES


class _Listing(NamedTuple):
    """A remote's refs with their commits, those that are branches, and the default one."""

    commits: dict[str, str]
    branches: list[str]
    default: str | None


def _list_refs(repo: Repo, remote: str) -> _Listing:
    output = _talk(repo, "ls-remote", "--symref", remote)
    commits = {}
    for commit, ref in re.findall(r"(?m)^(\w+)\t(refs/[^\s^]+)$", output):
        commits[ref] = commit
    branches = [ref for ref in commits if ref.startswith(_HEADS)]
    head = re.search(r"(?m)^ref: (\S+)\tHEAD$", output)
    default = None
    if head and head[1] in branches:
        default = head[1]
    elif len(branches) == 1:
        default = branches[0]
    return _Listing(commits, branches, default)


def _counterpart(repo: Repo, listing: _Listing) -> str:
    """The remote's branch for the current one: its upstream, else its name, else the default."""
    local = repo.branch()
    preferred = (repo.config(f"branch.{local}.merge"), _HEADS + local, listing.default)
    choices = [ref for ref in preferred if ref and ref in listing.branches]
    if listing.branches and not choices and _pairs_with(repo, local, "HEAD"):
        fix = f"choose one with `git config branch.{local}.merge refs/heads/NAME` in {repo.root}"
        raise MemtoolError("the remote has several branches, and no default one", fix)
    for ref in choices:
        if _pairs_with(repo, local, ref):
            return ref
    return _HEADS + local


def _pairs_with(repo: Repo, local: str, ref: str) -> bool:
    """Whether no other local branch has a better claim to this branch of the remote."""
    listing = repo.text("for-each-ref", "--format=%(refname) %(upstream:remoteref)", "refs/heads")
    claims = {}
    for row in listing.splitlines():
        name, _, upstream = row.partition(" ")
        # The same name counts for most, then tracking it, then being the main branch.
        claims[name] = (name == ref, upstream == ref, name in _MAIN_BRANCHES)
    return not claims or claims.get(_HEADS + local) == max(claims.values())


def _fetch_ref(repo: Repo, remote: str, ref: str, commit: str, options: Sequence[str]) -> str:
    """Fetch a branch that was listed at `commit`, and give its tip, which may be newer."""
    tracking = f"refs/remotes/{remote}/{ref.removeprefix(_HEADS)}"
    if repo.find_commit(tracking) == commit:
        return commit
    if len(commit) != len(repo.empty_tree()):
        fix = "copy the remote with `git clone URL FOLDER`, and run `memtool init` on that copy"
        raise MemtoolError("only one of the store and its remote uses git's SHA-256 format", fix)
    _talk(repo, *FETCH, *options, remote, f"+{ref}:{tracking}")
    return repo.text("rev-parse", "--verify", tracking)


def deepen(repo: Repo) -> None:
    """Fetch the history that a shallow clone lacks, so that all of it can be rewritten."""
    if not (repo.git_dir / "shallow").exists():
        return
    remote = name_of(repo)
    if remote:
        _talk(repo, *FETCH, "--unshallow", remote)


def init_for(repo: Repo, url: str) -> None:
    """Start a repository for this remote. Git fetches only between equal object formats."""
    if not repo.is_initialised:
        worked, listing = repo.talk("ls-remote", "--", url, "refs/heads/*")
        first_commit = listing.partition("\t")[0]
        repo.init("sha256" if worked and len(first_commit) == 64 else "sha1")
    set_url(repo, url)


def has_file(url: str, path: str) -> bool:
    """Whether the store at a URL has this file, found without making a store."""
    import tempfile  # slow to import, and a conversation's start loads this module

    with tempfile.TemporaryDirectory() as folder:
        repo = Repo(Path(folder))
        init_for(repo, url)
        tip = fetch(repo, "--depth=1").tip
        return bool(tip and repo.tree(tip, path))


def push(repo: Repo, branch: Branch, commit: str, *, rewrite: bool = False) -> None:
    """Advance the remote's branch. A rewrite fails if someone has pushed since the fetch."""
    ref = f"refs/heads/{branch.name}"
    lease = [f"--force-with-lease={ref}:{branch.tip or ''}"] if rewrite else []
    _talk(repo, "push", "--quiet", "--no-follow-tags", *lease, branch.remote, f"{commit}:{ref}")


def delete(repo: Repo, branch: Branch) -> None:
    """Delete the remote's branch, unless someone has pushed to it since it was listed."""
    push(repo, branch, "", rewrite=True)


def follow(repo: Repo, branch: Branch) -> None:
    """Make this branch the upstream, so that plain git agrees with sync."""
    section = f"branch.{repo.branch()}"
    if repo.config(f"{section}.merge") != f"refs/heads/{branch.name}":
        repo.set_config(f"{section}.remote", branch.remote)
        repo.set_config(f"{section}.merge", f"refs/heads/{branch.name}")


def _talk(repo: Repo, *args: str) -> str:
    """Run a git command that uses the network, and explain a failure."""
    worked, output = repo.talk(*args)
    if worked:
        return output
    url = shown(url_of(repo) or "")
    said = ""
    for line in shown(output).splitlines():
        if line.strip():
            said += f"\n  {line.strip()}"
    if re.search(r"\(fetch first\)|\(stale info\)|cannot lock ref .* (is at|exists)", output):
        raise Moved(f"{url} changed during the sync", "run it again")
    if args[0] == "push":
        fix = "check that you may push there; `memtool sync --no-push` only receives"
        refusal = Rejected if "[remote rejected]" in output else MemtoolError
        raise refusal(f"{url} refused the push:{said}", fix)
    raise MemtoolError(f"cannot read {url}:{said}", "check the URL, the network and your login")
