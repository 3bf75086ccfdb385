"""Everything that keeps old commits alive in a repository: refs, stashes, logs and objects."""

import re
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path

from memtool.errors import MemtoolError
from memtool.git.repo import Repo, line_joined

_NOTES_OF_GIT = ("*_HEAD", "*_MSG", "*EDITMSG*", "AUTO_MERGE", "rr-cache", "lost-found")


class Refs:
    """The refs and stashes as they are now."""

    def __init__(self, repo: Repo) -> None:
        self.repo = repo
        listing = repo.text("for-each-ref", "--format=%(refname) %(objectname) %(symref)")
        rows = [row for line in listing.splitlines() if len(row := line.split()) == 2]
        self.objects: dict[str, str] = dict(rows)
        stashed = self.objects.pop("refs/stash", None)
        self.stashes = repo.text("rev-list", "-g", "refs/stash").split() if stashed else []
        request = line_joined(f"{name}^{{}}" for name in self.objects.values())
        peeled = repo.query("cat-file", "--batch-check=%(objectname)", stdin=request)
        self.commits = dict(zip(self.objects, peeled.decode().split(), strict=True))

    @property
    def tips(self) -> list[str]:
        return sorted({*self.commits.values(), *self.stashes})

    def updates(self, moved: Mapping[str, str], reword: Callable[[str], str]) -> dict[str, str]:
        """The new object for each ref whose commit moved. An annotated tag is made again."""
        found = {ref: moved[commit] for ref, commit in self.commits.items() if commit in moved}
        for ref, commit in found.items():
            if self.objects[ref] != self.commits[ref]:
                tag = self.repo.text("cat-file", "tag", self.objects[ref])
                header, _, message = tag.partition("\n\n")
                unsigned = re.sub(r"(?ms)^-----BEGIN \w+ SIGNATURE.*", "", message).rstrip()
                rest = header.split("\n", 2)[2]
                tag = f"object {commit}\ntype commit\n{rest}\n\n{reword(unsigned)}\n"
                found[ref] = self.repo.run("mktag", stdin=tag.encode())
        return found

    def restash(self, moved: Mapping[str, str]) -> None:
        """Replace rewritten stashes. The new ones are added first, so that a kill loses none."""
        if any(stash in moved for stash in self.stashes):
            commits = dict.fromkeys(moved.get(stash, stash) for stash in reversed(self.stashes))
            for commit in commits:
                subject = self.repo.text("log", "-1", "--format=%s", commit)
                self.repo.run("stash", "store", "-m", subject, commit, env=self.repo.identity())
            for _ in self.stashes:
                self.repo.run("stash", "drop", "--quiet", f"stash@{{{len(commits)}}}")


def branches(repo: Repo) -> list[str]:
    """The commit of each local branch."""
    return repo.text("for-each-ref", "--format=%(objectname)", "refs/heads").split()


def logged(repo: Repo) -> list[str]:
    """The commits that the reflog remembers."""
    return repo.text("rev-list", "--walk-reflogs", "--all", check=False).split()


def strays(repo: Repo) -> list[Path]:
    """Files among the refs whose names git refuses, such as a file-syncing program's copies."""
    return [file for file in (repo.git_dir / "refs").rglob("*[ ~^:]*") if file.is_file()]


def require_rewritable(repo: Repo) -> None:
    """Refuse a repository in which the history cannot be rewritten, or the text would stay."""
    if repo.text("rev-parse", "--show-object-format") != "sha1":
        fix = (
            "convert it: `git init NEW`, `git -C OLD fast-export --all | git -C NEW fast-import`; "
            'the remaining steps are under "SHA-256 stores" in docs/forget.md'
        )
        cause = f"{repo.root} uses SHA-256 object names, which git-filter-repo cannot rewrite"
        raise MemtoolError(cause, fix)
    for file in strays(repo):
        cause = "this is not a valid git ref; a file-syncing program may have left it"
        raise MemtoolError(cause, "delete it, and run the command again", str(file))
    if repo.text("worktree", "list", "--porcelain").count("\nHEAD ") > 1:
        fix = f"remove them first; `git worktree list` in {repo.root} shows them"
        raise MemtoolError("the store has other git worktrees, which would keep the text", fix)


def purge(repo: Repo) -> None:
    """Delete every object that no ref, stash or staged file needs."""
    # A commit graph that outlived its commits, as it would after a kill, fails `git fsck`.
    for pattern in (*_NOTES_OF_GIT, "objects/info/commit-graph*"):
        for path in repo.git_dir.glob(pattern):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    repo.run("update-index", "--clear-resolve-undo")
    # Expire the reflogs through settings, since `git reflog expire` would also drop the stashes.
    now = ("-c", "gc.reflogExpire=now", "-c", "gc.reflogExpireUnreachable=now")
    try:
        repo.run(*now, "-c", "gc.bigPackThreshold=0", "gc", "--quiet", "--prune=now")
    except MemtoolError as error:
        if "gc is already running" not in error.cause:
            raise
        fix = f"run `memtool sync` when it ends; if none is running, delete {repo.git_dir}/gc.pid"
        raise MemtoolError("another git gc keeps the old commits from being deleted", fix) from None
