"""Everything that keeps old commits alive in a repository: refs, stashes, logs and objects."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path

from memtool import platforms
from memtool.errors import MemtoolError
from memtool.git.repo import Env, Repo, line_joined

# Files in the git folder that may name old commits or quote their text.
_LEFTOVERS = (
    "*_HEAD",
    "*_MSG",
    "*EDITMSG*",
    "AUTO_MERGE",
    "rr-cache",
    "lost-found",
    "objects/info/commit-graph*",  # one that outlives its commits fails `git fsck`
)


class Refs:
    """The refs and stashes as they are now.

    `objects` has what each ref points to, and `commits` the commit that it leads to. The two
    differ for an annotated tag.
    """

    def __init__(self, repo: Repo) -> None:
        self.repo = repo
        self.objects: dict[str, str] = {}
        listing = repo.text("for-each-ref", "--format=%(refname) %(objectname) %(symref)")
        for line in listing.splitlines():
            words = line.split()
            if len(words) == 2:  # a symbolic ref has a third, and follows its target by itself
                ref, target = words
                self.objects[ref] = target

        self.stashes: list[str] = []
        if "refs/stash" in self.objects:
            del self.objects["refs/stash"]
            self.stashes = repo.text("rev-list", "-g", "refs/stash").split()

        request = line_joined(f"{name}^{{}}" for name in self.objects.values())
        peeled = repo.query("cat-file", "--batch-check=%(objectname)", stdin=request)
        self.commits = dict(zip(self.objects, peeled.decode().split(), strict=True))

    @property
    def tips(self) -> list[str]:
        """The commits that the refs and stashes lead to."""
        return sorted({*self.commits.values(), *self.stashes})

    def updates(self, moved: Mapping[str, str], reword: Callable[[str], str]) -> dict[str, str]:
        """Return the new object for each ref whose commit moved. An annotated tag is made again."""
        found = {}
        for ref, commit in self.commits.items():
            if commit not in moved:
                continue
            if self.objects[ref] == commit:
                found[ref] = moved[commit]
            else:
                found[ref] = self._copy_tag(self.objects[ref], moved[commit], reword)
        return found

    def _copy_tag(self, tag: str, commit: str, reword: Callable[[str], str]) -> str:
        """Make an annotated tag again for another commit, without its signature."""
        header, _, message = self.repo.text("cat-file", "tag", tag).partition("\n\n")
        _object, _type, name_and_tagger = header.split("\n", 2)
        unsigned = re.sub(r"(?ms)^-----BEGIN \w+ SIGNATURE.*", "", message).rstrip()
        copy = f"object {commit}\ntype commit\n{name_and_tagger}\n\n{reword(unsigned)}\n"
        return self.repo.run("mktag", stdin=copy.encode())

    def restash(self, moved: Mapping[str, str]) -> None:
        """Replace rewritten stashes. The new ones are added first, so that a kill loses none."""
        if not any(stash in moved for stash in self.stashes):
            return
        commits = dict.fromkeys(moved.get(stash, stash) for stash in reversed(self.stashes))
        for commit in commits:
            subject = self.repo.text("log", "-1", "--format=%s", commit)
            self.repo.run("stash", "store", "-m", subject, commit, env=self.repo.identity())
        first_old_stash = f"stash@{{{len(commits)}}}"
        for _ in self.stashes:
            self.repo.run("stash", "drop", "--quiet", first_old_stash)


def update(
    repo: Repo,
    targets: Mapping[str, str],
    *,
    expected: Mapping[str, str] | None = None,
    reason: str | None = None,
    env: Env = None,
) -> None:
    """Point each of these refs at its target. Either all of them move, or none does.

    With `expected`, it fails unless each ref still has the value there. `reason` is for the reflog.
    """
    commands = []
    for ref, target in targets.items():
        if expected is None:
            commands.append(f"update {ref} {target}")
        else:
            commands.append(f"update {ref} {target} {expected[ref]}")
    args = ["update-ref", "--stdin"]
    if reason:
        args += ["-m", reason]
    repo.run(*args, stdin=line_joined(commands), env=env)


def branches(repo: Repo) -> list[str]:
    """Return the commit of each local branch."""
    return repo.text("for-each-ref", "--format=%(objectname)", "refs/heads").split()


def logged(repo: Repo) -> list[str]:
    """Return the commits that the reflog remembers."""
    return repo.text("rev-list", "--walk-reflogs", "--all", check=False).split()


def strays(repo: Repo) -> list[Path]:
    """Return the files among the refs whose names git refuses, such as Dropbox's copies."""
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
    stray_files = strays(repo)
    if stray_files:
        cause = "this is not a valid git ref; a file-syncing program may have left it"
        raise MemtoolError(cause, "delete it, and run the command again", str(stray_files[0]))
    if len(repo.worktrees()) > 1:
        fix = f"remove them first; `git worktree list` in {repo.root} shows them"
        raise MemtoolError("the store has other git worktrees, which would keep the text", fix)


def purge(repo: Repo) -> None:
    """Delete every object that no ref, stash or staged file needs."""
    for pattern in _LEFTOVERS:
        for path in repo.git_dir.glob(pattern):
            platforms.remove(path)
    repo.run("update-index", "--clear-resolve-undo")
    # Expire the reflogs through settings, since `git reflog expire` would also drop the stashes.
    expire_reflogs = ("-c", "gc.reflogExpire=now", "-c", "gc.reflogExpireUnreachable=now")
    repack_everything = ("-c", "gc.bigPackThreshold=0")
    try:
        repo.run(*expire_reflogs, *repack_everything, "gc", "--quiet", "--prune=now")
    except MemtoolError as error:
        if "gc is already running" not in error.cause:
            raise
        fix = f"run `memtool sync` when it ends; if none is running, delete {repo.git_dir}/gc.pid"
        raise MemtoolError("another git gc keeps the old commits from being deleted", fix) from None
