"""Rewrite a history with git-filter-repo, in a temporary clone. No ref of the store moves."""

import json
import subprocess
import sys
from collections.abc import Collection
from pathlib import Path
from typing import Any, TypedDict

from memtool import files
from memtool.errors import MemtoolError
from memtool.forget import signing
from memtool.forget.traces import Traces
from memtool.git import log, objects, references
from memtool.git.log import Commit
from memtool.git.repo import Entry, Repo, git_environment

_PLAN_FILE = "plan.json"
# The clone borrows the store's objects, and keeps all of its own in packs, however few they are.
_CLONE_OPTIONS = ("--quiet", "--bare", "--shared", "--template=", "-c", "fastimport.unpackLimit=0")


class _Plan(TypedDict):
    """What the process that runs git-filter-repo has to do."""

    revisions: list[str]  # the commits to rewrite, as for `git rev-list`
    files: dict[str, str | None]  # for "BLOB PATH", the new blob, or None to delete the file
    messages: dict[str, str]  # the new message, by commit
    emptied: list[str]  # the commits that have no change left, and are dropped


def rewrite(repo: Repo, traces: Traces, tips: Collection[str]) -> dict[str, str]:
    """Return the rewritten commit for each affected tip. The new commits are added to the store."""
    branches = {f"refs/heads/tip-{tip}": tip for tip in tips if tip in traces.affected}
    if not branches:
        return {}
    with objects.scratch(repo) as folder:
        plan = _plan(repo, traces, branches)
        clone = Repo(folder / "clone.git")
        in_clone = {"GIT_DIR": str(clone.root)}
        repo.run("clone", *_CLONE_OPTIONS, ".", str(clone.root))
        references.update(clone, branches, env=in_clone)
        _filter_in_child(clone, plan, in_clone)
        new_tips = clone.query("rev-parse", *branches, env=in_clone).decode().split()
        _move_packs(clone, repo)
    rewritten = dict(zip(branches.values(), new_tips, strict=True))
    return signing.signed(repo, traces, rewritten)


def _move_packs(clone: Repo, repo: Repo) -> None:
    """Give the store the clone's new objects. A fetch would read and hash every tree again."""
    target = repo.common_dir() / "objects/pack"
    target.mkdir(exist_ok=True)
    for pack in (clone.root / "objects/pack").glob("*.pack"):
        for file in (pack, pack.with_suffix(".idx")):  # git sees a pack once its index is there
            if not (target / file.name).exists():  # an interrupted forget may have made the same
                files.replace(file, target / file.name)


def _plan(repo: Repo, traces: Traces, branches: Collection[str]) -> _Plan:
    new_blobs: dict[Entry, str | None] = dict.fromkeys(traces.erased)
    stored = objects.blobs(repo, list(traces.unlinked.values()))
    new_blobs.update(zip(traces.unlinked, stored, strict=True))

    plan = _Plan(revisions=list(branches), files={}, messages={}, emptied=[])
    for entry, blob in new_blobs.items():
        plan["files"][f"{entry.blob} {entry.path}"] = blob

    parents: set[str] = set()
    for name, (_, message) in log.read(repo, traces.affected).items():
        commit = traces.affected[name]
        parents.update(commit.parents)
        new_message = traces.new_message(commit, message)
        if new_message != message:
            plan["messages"][name] = new_message
        if _is_emptied(commit, new_blobs):
            plan["emptied"].append(name)

    # Unaffected commits are left out, so they keep their ids and signatures.
    for parent in sorted(parents - traces.affected.keys()):
        plan["revisions"].append(f"^{parent}")
    return plan


def _is_emptied(commit: Commit, new_blobs: dict[Entry, str | None]) -> bool:
    """Return whether a commit changes nothing once the files are rewritten."""
    if len(commit.parents) != 1:
        return False
    for before, after in commit.changes:
        if _rewritten(before, new_blobs) != _rewritten(after, new_blobs):
            return False
    return True


def _rewritten(entry: Entry | None, new_blobs: dict[Entry, str | None]) -> Entry | None:
    if entry is None:
        return None
    blob = new_blobs.get(entry, entry.blob)
    if blob is None:
        return None
    return entry._replace(blob=blob)


def _filter_in_child(clone: Repo, plan: _Plan, env: dict[str, str]) -> None:
    """git-filter-repo needs a process of its own, as it keeps global state, prints and exits."""
    (clone.root / _PLAN_FILE).write_text(json.dumps(plan))
    child = subprocess.run(
        [sys.executable, "-P", "-m", __name__],
        cwd=clone.root,
        env=git_environment() | env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    if child.returncode:
        last_line = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise MemtoolError(f"git-filter-repo failed, and nothing was changed: {last_line}")


def _filter(plan: _Plan) -> None:
    """Carry out a plan on the repository in the working folder. The child process runs this."""
    import git_filter_repo as filter_repo

    emptied = set(plan["emptied"])

    def revise_change(change: Any) -> Any:
        if not change.blob_id:  # a deletion
            return change
        key = (change.blob_id + b" " + change.filename).decode(errors="replace")
        if key not in plan["files"]:
            return change
        blob = plan["files"][key]
        if blob is None:
            return filter_repo.FileChange(b"D", change.filename)
        return filter_repo.FileChange(b"M", change.filename, blob.encode(), change.mode)

    def revise_commit(commit: Any, _metadata: object) -> None:
        original = commit.original_id.decode()
        if original in emptied:
            commit.file_changes = []
        else:
            commit.file_changes = [revise_change(change) for change in commit.file_changes]
        if original in plan["messages"]:
            commit.message = plan["messages"][original].encode()

    options = ["--force", "--quiet", "--preserve-commit-hashes", "--prune-degenerate=never"]
    arguments = filter_repo.FilteringOptions.parse_args([*options, "--refs", *plan["revisions"]])
    filter_repo.RepoFilter(arguments, commit_callback=revise_commit).run()


if __name__ == "__main__":
    _filter(json.loads(Path(_PLAN_FILE).read_bytes()))
