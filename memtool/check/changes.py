"""Ask git for the changes to check: a range, the staged ones, or all that are uncommitted."""

import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from memtool.check import patch
from memtool.check.patch import FilePatch
from memtool.errors import MemtoolError
from memtool.git.repo import Env, Repo

# The user's settings must not change the form of the output.
_DIFF = (
    *("-c", "core.quotePath=true"),
    *("-c", "diff.suppressBlankEmpty=false"),
    *("-c", "diff.autoRefreshIndex=false"),  # or git may write to the staging area
    "diff",
    "--no-prefix",
    "--no-color",
    "--no-ext-diff",
    "--no-textconv",
    "--find-renames",
    "--submodule=short",
    "--ignore-submodules=dirty",
    "--ignore-cr-at-eol",  # a line is not new because its ending changed
    "--unified=200",  # enough to find the function around a change
)


def staged(repo: Repo) -> list[FilePatch]:
    """Return what the next commit would change."""
    env = {}
    if os.environ.get("GIT_INDEX_FILE"):  # under `git commit -a`, git names the one to read
        env["GIT_INDEX_FILE"] = os.path.abspath(os.environ["GIT_INDEX_FILE"])
    return _diff(repo, "--cached", env=env)


def in_range(repo: Repo, revisions: str) -> list[FilePatch]:
    """Return the changes in a range, which is read as `git diff` reads it."""
    if revisions.startswith("-"):
        raise MemtoolError(f"{revisions!r} is not a range", "write one such as main...HEAD")
    is_one_commit = ".." not in revisions and repo.find_commit(revisions) is not None
    if is_one_commit:
        return _since(repo, revisions)
    try:
        return _diff(repo, revisions)
    except MemtoolError as error:
        fix = "write a range such as main...HEAD"
        if (repo.common_dir() / "shallow").exists():
            fix = "this clone is shallow; run `git fetch --unshallow`"
        detail = error.cause.splitlines()[-1]
        raise MemtoolError(f"git cannot compare {revisions!r} ({detail})", fix) from None


def uncommitted(repo: Repo) -> list[FilePatch]:
    """Return the staged and unstaged changes, and the new files that git does not ignore."""
    return _since(repo, repo.head() or repo.empty_tree())


def _since(repo: Repo, commit: str) -> list[FilePatch]:
    """Return how the work tree, with its new files, differs from a commit."""
    listed = repo.query("ls-files", "-z", "--others", "--exclude-standard").split(b"\0")[:-1]
    new_files = [path for path in listed if not path.endswith(b"/")]  # not nested repositories
    if not new_files:
        return _diff(repo, commit)

    # Git compares only files that it knows of, so they are added to a copy of the staging area.
    # That way it also sees which of them are binary, or were only moved.
    with tempfile.TemporaryDirectory() as folder:
        env = _scratch_copy(repo, Path(folder))
        settings = ("-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false")
        add = ("add", "--intent-to-add", "--pathspec-from-file=-", "--pathspec-file-nul")
        repo.query(*settings, *add, stdin=b"\0".join(new_files), env=env)
        return _diff(repo, commit, env=env)


def _scratch_copy(repo: Repo, folder: Path) -> dict[str, str]:
    """Return variables with which git reads the repository, but writes only to this folder."""
    with suppress(FileNotFoundError):  # nothing was ever staged
        shutil.copy2(repo.git_dir / "index", folder / "index")
    alternates = folder / "objects" / "info" / "alternates"
    alternates.parent.mkdir(parents=True)
    alternates.write_bytes(os.fsencode(repo.common_dir().resolve() / "objects"))
    return {
        "GIT_INDEX_FILE": str(folder / "index"),
        "GIT_OBJECT_DIRECTORY": str(folder / "objects"),
    }


def _diff(repo: Repo, what: str, env: Env = None) -> list[FilePatch]:
    return patch.parse(repo.query(*_DIFF, what, "--", env=env))
