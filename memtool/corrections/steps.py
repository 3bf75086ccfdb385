"""The changes that `undo` may take back: those made on this machine, and not yet undone."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memtool.git import log
from memtool.git.repo import Change, Repo
from memtool.store import made_here

_BOOKKEEPING = ("init", "mount")
_ADDING = ("add", "accept", "supersede")
_FOLLOW_UP_SECONDS = 900


class Undoable(NamedTuple):
    """One commit. `followers` are the commits in which the model then labelled new memories."""

    store: str
    commit: str
    time: float
    subject: str
    action: str
    ids: Sequence[str]
    followers: Sequence[str] = ()

    def changes(self, repo: Repo) -> dict[str, Change]:
        """Each file as it was before this step, and after the step and its followers."""
        changed = log.changes(repo, [self.commit, *self.followers], "-m")
        found = {_path(change): change for change in changed.get(self.commit, ())}
        for change in (c for commit in self.followers for c in changed.get(commit, ())):
            if (own := found.get(_path(change))) and own.after == change.before:
                found[_path(change)] = own._replace(after=change.after)
        return found


def last(store: str, repo: Repo) -> Undoable | None:
    """Each undo cancels the latest step before it that still stood."""
    steps, undone, followers = [*_steps(store, repo)], 0, list[str]()
    for number, step in enumerate(steps):
        if step.action == "undo":
            undone += 1
        elif _follows(step, steps[number + 1 :]):
            followers.insert(0, step.commit)
        elif undone:
            undone -= 1
        else:
            return step._replace(followers=followers)
    return None


def _steps(store: str, repo: Repo) -> Iterator[Undoable]:
    times = made_here.commits(repo)
    for commit, details in log.details(repo, times).items():
        action = dict(details.trailers).get("Action", "commit")
        ids = [value for name, value in details.trailers if name == "Id"]
        if action not in _BOOKKEEPING:
            yield Undoable(store, commit, times[commit], details.subject, action, ids)


def _follows(step: Undoable, earlier: Sequence[Undoable]) -> bool:
    """Whether the model was labelling what had just been added, which the user does not see."""
    before = next((other for other in earlier if other.action != "enrich"), None)
    if step.action != "enrich" or not before or before.action not in _ADDING:
        return False
    return step.time - before.time < _FOLLOW_UP_SECONDS and not {*step.ids}.isdisjoint(before.ids)


def _path(change: Change) -> str:
    return next(entry.path for entry in change if entry)
