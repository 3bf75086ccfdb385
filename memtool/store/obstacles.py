"""Settings of git that keep memtool from committing, each with its fix."""

import os
import shlex
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from memtool.errors import MemtoolError
from memtool.format import document
from memtool.git.repo import Repo, nul_joined, nul_split
from memtool.store import validation


def large_file_storage(repo: Repo, paths: Iterable[str]) -> list[MemtoolError]:
    """Git LFS would commit a pointer in place of the text, and memtool reads what is committed."""
    listed = nul_joined(filter(validation.is_checked, paths))
    rows = nul_split(repo.query("check-attr", "-z", "--stdin", "filter", stdin=listed))
    taken = [path for path, name in zip(rows[::3], rows[2::3], strict=True) if name == "lfs"]
    if not taken:
        return []
    cause = f"git is set to keep the memories of {repo.root} in Git LFS, where they cannot be read"
    return [MemtoolError(cause, document.LFS_FIX)]


def to_commit(repo: Repo, message: str) -> Iterator[MemtoolError]:
    """Try the commit-msg hook and the signing key, without making a commit on any branch."""
    hook = repo.root / repo.text("rev-parse", "--git-path", "hooks/commit-msg")
    if os.access(hook, os.X_OK):
        with tempfile.TemporaryDirectory() as folder:
            (file := Path(folder, "message")).write_bytes(message.encode(errors="replace"))
            # As an alias, it is run by the shell that git uses on every system.
            alias = f"alias.commit-msg=!{shlex.quote(hook.as_posix())}"
            try:
                repo.run("-c", alias, "commit-msg", file.as_posix())
            except MemtoolError as error:
                cause = f"the hook {hook} refuses memtool's commit messages; {error.cause}"
                yield MemtoolError(cause, hook_fix(repo))
    if repo.signs():
        try:
            repo.run("commit-tree", "-S", "-m", "Trial", repo.empty_tree(), env=repo.identity())
        except MemtoolError as error:
            fix = f"repair the key, or run `git config commit.gpgsign false` in {repo.root}"
            yield MemtoolError(f"git is set to sign commits, and cannot; {error.cause}", fix)


def hook_fix(repo: Repo) -> str:
    """What to do about a commit that a hook may have refused."""
    folder, own = repo.root / repo.text("rev-parse", "--git-path", "hooks"), repo.git_dir / "hooks"
    if folder.resolve() == own.resolve():
        return f"if a hook of yours refused it, change or remove that hook in {own}"
    return (
        f"to keep the hooks in {folder} out of this store, "
        f"run `git config core.hooksPath .git/hooks` in {repo.root}"
    )
