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
        failure = _try_hook(repo, shlex.quote(hook.as_posix()), message)
        if failure:
            cause = f"the hook {hook} refuses memtool's commit messages; {failure}"
            yield MemtoolError(cause, _folder_fix(repo))
    for name in _configured_hooks(repo, "commit-msg"):
        failure = _try_hook(repo, repo.config(f"hook.{name}.command"), message)
        if failure:
            cause = f"the commit-msg hook {name} refuses memtool's commit messages; {failure}"
            yield MemtoolError(cause, _configured_hook_fix(repo, name))
    if repo.signs():
        try:
            repo.run("commit-tree", "-S", "-m", "Trial", repo.empty_tree(), env=repo.identity())
        except MemtoolError as error:
            fix = f"repair the key, or run `git config commit.gpgsign false` in {repo.root}"
            yield MemtoolError(f"git is set to sign commits, and cannot; {error.cause}", fix)


def hook_fix(repo: Repo) -> str:
    """Return what to do about a commit that a hook may have refused."""
    fixes = [_folder_fix(repo)]
    for name in _configured_hooks(repo, "pre-commit", "prepare-commit-msg"):
        fixes.append(_configured_hook_fix(repo, name))
    return "; ".join(fixes)


def _try_hook(repo: Repo, command: str, message: str) -> str:
    """Run a commit-msg hook on the message. Return why it failed, or "" if it passed."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "message")
        file.write_bytes(message.encode(errors="replace"))
        try:
            # As an alias, it is run by the shell that git uses on every system.
            repo.run("-c", f"alias.commit-msg=!{command}", "commit-msg", file.as_posix())
        except MemtoolError as error:
            return error.cause
    return ""


def _configured_hooks(repo: Repo, *events: str) -> list[str]:
    """Return the names of the hooks that git's settings have for these events.

    Only git knows which are in effect. One too old to list them does not run them either.
    """
    names = []
    for event in events:
        for name in nul_split(repo.query("hook", "list", "-z", event, check=False)):
            enabled = repo.text("config", "--bool", f"hook.{name}.enabled", check=False)
            if repo.config(f"hook.{name}.command") and enabled != "false":
                names.append(name)
    return names


def _configured_hook_fix(repo: Repo, name: str) -> str:
    setting = shlex.quote(f"hook.{name}.enabled")
    return (
        f"to keep the hook {name} out of this store, "
        f"run `git config {setting} false` in {repo.root}"
    )


def _folder_fix(repo: Repo) -> str:
    folder = repo.hooks_folder()
    own = repo.git_dir / "hooks"
    if folder.resolve() == own.resolve():
        return f"if a hook of yours refused it, change or remove that hook in {own}"
    return (
        f"to keep the hooks in {folder} out of this store, "
        f"run `git config core.hooksPath .git/hooks` in {repo.root}"
    )
