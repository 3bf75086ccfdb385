"""What became of a proposal, judged by the files, as a squash or a rebase keeps no commit."""

from collections.abc import Collection
from typing import NamedTuple

from memtool import files, state
from memtool.format.unchecked import RawFile
from memtool.git import log, objects, revisions
from memtool.git.repo import Entry, Repo
from memtool.store import local_commits, memory_changes
from memtool.store.memory_changes import Changed
from memtool.sync import merge
from memtool.sync.proposal import Commits


class Verdict(NamedTuple):
    """`declined` has the ids of the memories whose proposed text the team will not have."""

    has_ended: bool
    was_merged: bool
    declined: set[str]


def judge(repo: Repo, commits: Commits, theirs: str, host_says: str) -> Verdict:
    """Compare a proposal with the remote's main branch, `theirs`.

    `host_says` is "merged" or "closed" if the host or the loss of the branch has ended it.
    """
    proposed = memory_changes.between(repo, commits.base, commits.proposed)
    main = _Main(repo, commits.base, theirs)
    was_merged = (
        host_says == "merged" or main.has_all(commits.proposed) or main.has_all(commits.reviewed)
    )
    if was_merged or host_says == "closed":
        declined = {change.latest.id for change in proposed if main.lacks_text_of(change)}
        return Verdict(True, was_merged, declined)

    reviewed = memory_changes.between(repo, commits.base, commits.reviewed)
    remaining_ids = {change.latest.id for change in reviewed}
    added_ids = {change.latest.id for change in proposed if change.before is None}
    return Verdict(False, False, added_ids - remaining_ids)


class _Main:
    """What the remote's main branch has gained since a proposal was sent."""

    def __init__(self, repo: Repo, base: str, tip: str) -> None:
        self._repo = repo
        self._base = base
        self._tip = tip
        self._now = {change.latest.id: change for change in memory_changes.between(repo, base, tip)}
        entries: set[Entry | None] = set()
        for commit in log.walk(repo, [tip, f"^{base}"]):
            entries.update(change.after for change in commit.changes)
        self._versions: dict[str, list[RawFile]] = {}
        for version in memory_changes.read(repo, entries):
            self._versions.setdefault(version.id, []).append(version)

    def has_all(self, proposal: str) -> bool:
        """Whether each change of this commit arrived, though it may have been changed since."""
        if revisions.is_ancestor(self._repo, proposal, self._tip):
            return True
        changes = memory_changes.between(self._repo, self._base, proposal)
        if changes:
            return all(self._has(change) for change in changes)
        other_files = self._repo.changes(self._base, proposal)
        now = self._repo.changes(self._base, self._tip)
        return bool(other_files) and other_files.items() <= now.items()

    def lacks_text_of(self, change: Changed) -> bool:
        """Whether a change wrote a text that would be lost with the proposal."""
        if change.after is None:
            return False
        if change.before is None:
            return change.after.id not in self._now
        texts = [version.body for version in self._versions.get(change.after.id, ())]
        return change.after.body not in [change.before.body, *texts]

    def _has(self, change: Changed) -> bool:
        memory_id = change.latest.id
        versions = self._versions.get(memory_id, [])
        if change.after is None:
            return memory_id in self._now and self._now[memory_id].after is None
        if change.before is None:
            return bool(versions)
        before = _content(change.before)
        after = _content(change.after)
        changed_keys = [key for key in before | after if before.get(key) != after.get(key)]
        for version in map(_content, versions):
            if all(version.get(key) == after.get(key) for key in changed_keys):
                return True
        return False


def _content(file: RawFile) -> dict[str, object]:
    """Return a file's fields, path and text, without the time that any edit changes."""
    return {**file.values, "updated": None, "the path": file.path, "the text": file.body}


def rebase(
    repo: Repo,
    ours: str,
    onto: str,
    commits: Commits,
    declined: Collection[str],
    reader: str | None,
) -> tuple[str, list[str]]:
    """Return `onto` with only our commits that came after the proposal, and any conflicts.

    A merge would keep the proposal's commits in the history, to be proposed again.
    """
    later = log.walk(repo, [ours, f"^{onto}", f"^{commits.proposed}", f"^{commits.reviewed}"])
    made_here = local_commits.commits(repo)
    dropped = repo.text("rev-list", commits.proposed, f"^{onto}").split()
    times = [made_here[commit] for commit in dropped if commit in made_here]
    if times:  # `undo` cannot take these back any more, and must not take an earlier one instead
        files.write_json(state.LAST_REVIEWED.of(repo), 1, max(times))

    conflicts: list[str] = []
    for commit in later:
        if len(commit.parents) != 1:
            continue
        changes, clashes = merge.changes_for(repo, commit.parents[0], commit.commit, onto, reader)
        if declined:
            changes = _without(repo, onto, changes, declined)
        tree = objects.tree(repo, onto, changes)
        if not repo.changes(onto, tree):
            continue
        conflicts += clashes
        _, message = log.read(repo, [commit.commit])[commit.commit]
        authored = {"GIT_AUTHOR_DATE": f"@{commit.authored} +0000"}
        onto = objects.commit(repo, tree, [onto], message, repo.identity() | authored)
        if commit.commit in made_here:  # so that `undo` still finds it
            made_here[onto] = made_here[commit.commit]
    files.write_json(state.MADE_HERE.of(repo), 1, made_here)
    return onto, conflicts


def _without(
    repo: Repo, onto: str, changes: objects.Changes, ids: Collection[str]
) -> objects.Changes:
    """Return the changes, less those to these memories. `onto` is the commit that they are for."""
    replaced = repo.tree(onto, *changes) if changes else []
    touched = memory_changes.read(repo, [*changes.values(), *replaced])
    unwanted = {file.path for file in touched if file.id in ids or file.field("copy_of") in ids}
    return {path: entry for path, entry in changes.items() if path not in unwanted}
