"""Rewrite a history with git-filter-repo, in a temporary clone. No ref of the store moves."""

import json
import subprocess
import sys
from collections.abc import Collection
from pathlib import Path
from typing import Any

from memtool.errors import MemtoolError
from memtool.forget import signing
from memtool.forget.traces import Traces
from memtool.git import log, objects, remote
from memtool.git.log import Commit
from memtool.git.repo import Entry, Repo, git_environment

_PLAN = "plan.json"


def rewrite(repo: Repo, traces: Traces, tips: Collection[str]) -> dict[str, str]:
    """Give the rewritten commit for each affected tip. The new commits are added to the store."""
    affected = {f"refs/heads/tip-{tip}": tip for tip in tips if tip in traces.affected}
    if not affected:
        return {}
    with objects.scratch(repo) as folder:
        plan = _plan(repo, traces)
        # Unaffected commits are left out, so they keep their ids and signatures.
        parents = {parent for step in traces.affected.values() for parent in step.parents}
        plan["refs"] = [*affected, *(f"^{c}" for c in sorted(parents - set(traces.affected)))]
        clone = Repo(folder / "clone.git")
        repo.run("clone", "--quiet", "--bare", "--shared", "--template=", ".", str(clone.root))
        in_clone = {"GIT_DIR": str(clone.root)}
        creations = "".join(f"update {ref} {tip}\n" for ref, tip in affected.items())
        clone.run("update-ref", "--stdin", stdin=creations.encode(), env=in_clone)
        (clone.root / _PLAN).write_text(json.dumps(plan))
        done = subprocess.run(
            [sys.executable, "-P", "-m", __name__],
            cwd=clone.root,
            env=git_environment() | in_clone,
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise MemtoolError(f"git-filter-repo failed, and nothing was changed: {said}")
        made = clone.query("rev-parse", *affected, env=in_clone).decode().split()
        repo.run("-c", "protocol.file.allow=always", *remote.FETCH, str(clone.root), *affected)
    return signing.signed(repo, traces, dict(zip(affected.values(), made, strict=True)))


def _plan(repo: Repo, traces: Traces) -> dict[str, Any]:
    made = objects.blobs(repo, list(traces.scrubbed.values()))
    replaced: dict[Entry, str | None] = dict.fromkeys(traces.erased)
    replaced |= zip(traces.scrubbed, made, strict=True)

    def outcome(entry: Entry | None) -> tuple[str, str] | None:
        blob = entry and replaced.get(entry, entry.blob)
        return (blob, entry.mode) if entry and blob else None

    def emptied(step: Commit) -> bool:
        return len(step.parents) == 1 and all(outcome(a) == outcome(b) for a, b in step.changes)

    steps = list(traces.affected.values())
    messages = {}
    for step, (_, text) in zip(steps, log.read(repo, traces.affected).values(), strict=True):
        if (message := traces.message(step, text)) != text:
            messages[step.commit] = message
    return {
        "files": {f"{entry.blob} {entry.path}": blob for entry, blob in replaced.items()},
        "messages": messages,
        "emptied": [step.commit for step in steps if emptied(step)],
    }


def _filter(plan: dict[str, Any]) -> None:
    """Run git-filter-repo. It needs its own process: it keeps global state, prints and exits."""
    import git_filter_repo as library

    emptied = set(plan["emptied"])

    def change(file: Any) -> Any:
        key = file.blob_id and (file.blob_id + b" " + file.filename).decode(errors="replace")
        if key not in plan["files"]:
            return file
        if blob := plan["files"][key]:
            return library.FileChange(b"M", file.filename, blob.encode(), file.mode)
        return library.FileChange(b"D", file.filename)

    def revise(commit: Any, _: object) -> None:
        original = commit.original_id.decode()
        commit.file_changes = [] if original in emptied else list(map(change, commit.file_changes))
        if original in plan["messages"]:
            commit.message = plan["messages"][original].encode()

    options = ["--force", "--quiet", "--preserve-commit-hashes", "--prune-degenerate=never"]
    arguments = library.FilteringOptions.parse_args([*options, "--refs", *plan["refs"]])
    library.RepoFilter(arguments, commit_callback=revise).run()


if __name__ == "__main__":
    _filter(json.loads(Path(_PLAN).read_bytes()))
