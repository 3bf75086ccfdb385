"""The changes that `undo` may take back: those made on this machine, and not yet undone."""

from collections.abc import Sequence
from typing import NamedTuple

from memtool.git import log
from memtool.git.repo import Change, Repo
from memtool.store import local_commits

_BOOKKEEPING = ("init", "mount", "decline", "sync")
_ADDING = ("add", "accept", "supersede")
_FOLLOW_UP_SECONDS = 900


class Step(NamedTuple):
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
        found = {change.path: change for change in changed.get(self.commit, ())}
        for follower in self.followers:
            for change in changed.get(follower, ()):
                own = found.get(change.path)
                if own and own.after == change.before:
                    found[change.path] = own._replace(after=change.after)
        return found


def last(store: str, repo: Repo) -> Step | None:
    """The latest step that still stands. Each undo cancels the latest one before it."""
    steps = _newest_first(store, repo)
    undone = 0
    followers: list[str] = []
    for position, step in enumerate(steps):
        if step.action == "undo":
            undone += 1
        elif _is_follower(step, earlier=steps[position + 1 :]):
            followers.insert(0, step.commit)
        elif undone:
            undone -= 1
        else:
            return step._replace(followers=followers)
    return None


def _newest_first(store: str, repo: Repo) -> list[Step]:
    times = local_commits.commits(repo)
    steps = []
    for commit, details in log.details(repo, times).items():
        action = details.action or "commit"
        if action not in _BOOKKEEPING:
            steps.append(Step(store, commit, times[commit], details.subject, action, details.ids))
    return steps


def _is_follower(step: Step, earlier: Sequence[Step]) -> bool:
    """Whether the model was labelling what had just been added, which the user does not see."""
    if step.action != "enrich":
        return False
    for before in earlier:
        if before.action != "enrich":
            is_soon_after = step.time - before.time < _FOLLOW_UP_SECONDS
            shares_a_memory = not set(step.ids).isdisjoint(before.ids)
            return before.action in _ADDING and is_soon_after and shares_a_memory
    return False
