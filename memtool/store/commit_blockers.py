"""Find the settings of git that keep memtool from committing, each with its fix."""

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
    """Return an error if Git LFS would take any of these files.

    It commits a pointer in place of the text, and memtool reads what is committed.
    """
    listed = nul_joined(path for path in paths if validation.is_checked(path))
    # Each file has three fields: its path, the attribute's name and its value.
    fields = nul_split(repo.query("check-attr", "-z", "--stdin", "filter", stdin=listed))
    filters = fields[2::3]
    if "lfs" not in filters:
        return []
    cause = f"git is set to keep the memories of {repo.root} in Git LFS, where they cannot be read"
    return [MemtoolError(cause, document.LFS_FIX)]


def to_commit(repo: Repo, message: str) -> Iterator[MemtoolError]:
    """Try the commit-msg hook and the signing key, and yield an error for each that fails.

    No commit is made on any branch.
    """
    hook = repo.hooks_folder() / "commit-msg"
    if os.access(hook, os.X_OK):
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "message")
            file.write_bytes(message.encode(errors="replace"))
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
    """Return what to do about a commit that a hook may have refused."""
    folder = repo.hooks_folder()
    own = repo.git_dir / "hooks"
    if folder.resolve() == own.resolve():
        return f"if a hook of yours refused it, change or remove that hook in {own}"
    return (
        f"to keep the hooks in {folder} out of this store, "
        f"run `git config core.hooksPath .git/hooks` in {repo.root}"
    )
