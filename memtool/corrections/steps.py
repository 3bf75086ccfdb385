"""The changes that `undo` may take back: made on this machine, seen by the user, and not undone."""

from collections.abc import Sequence
from typing import NamedTuple

from memtool.context import Context
from memtool.git import log
from memtool.git.repo import Change, Repo
from memtool.inbox import authorship, learned
from memtool.store import local_commits, reports
from memtool.write.followup import BACKGROUND_ACTOR

_BOOKKEEPING = ("init", "mount", "decline", "sync", "relink")
# Background work of these kinds changes what is believed, so it counts once the user is told of it.
_ANNOUNCED = (authorship.LEARN, authorship.TIDY, "import")


class Step(NamedTuple):
    """One commit.

    `followers` are the later commits in which background work labelled or checked memories.
    `unseen_ids` are the memories that it has replaced or retired since, as yet unannounced.
    """

    store: str
    commit: str
    time: float
    subject: str
    action: str
    ids: Sequence[str]
    supersedes: Sequence[str]
    reason: str | None
    in_background: bool
    followers: Sequence[str] = ()
    unseen_ids: frozenset[str] = frozenset()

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


def undo_reason(action: str) -> str:
    """Return the reason in the commit that takes back a step with this action."""
    return f"undo of {action}"


def last(ctx: Context, store: str) -> Step | None:
    """Return the latest step that still stands, passing over work that the user has not seen."""
    repo = ctx.repo_of(store)
    undos: list[Step] = []  # oldest first, each until the step that it took back is reached
    followers: list[str] = []
    unseen_ids: set[str] = set()
    for step in _newest_first(store, repo):
        if step.action == "undo":
            undos.insert(0, step)
            continue
        if step.in_background and step.action not in _ANNOUNCED:
            followers.insert(0, step.commit)
            continue

        undo = _undo_of(step, undos)
        if undo:
            undos.remove(undo)
        elif step.in_background and _is_unannounced(ctx, step):
            unseen_ids.update(step.ids, step.supersedes)
        else:
            return step._replace(followers=followers, unseen_ids=frozenset(unseen_ids))
    return None


def _newest_first(store: str, repo: Repo) -> list[Step]:
    times = local_commits.commits(repo)
    steps = []
    for commit, details in log.details(repo, times).items():
        action = details.action or "commit"
        if action in _BOOKKEEPING:
            continue
        trailers = dict(details.trailers)
        step = Step(
            store,
            commit,
            times[commit],
            details.subject,
            action,
            details.ids,
            supersedes=[value for name, value in details.trailers if name == "Supersedes"],
            reason=trailers.get("Reason"),
            in_background=trailers.get("Actor") == BACKGROUND_ACTOR,
        )
        steps.append(step)
    return steps


def _undo_of(step: Step, undos: Sequence[Step]) -> Step | None:
    """Return the one of these later undos that took the step back, if any did.

    Each undo cancels the latest step before it. But it may have passed over announced work that
    the user had yet to see, so such work is matched by its memories.
    """
    of_announced = [undo_reason(action) for action in _ANNOUNCED]
    for undo in undos:
        if step.action in _ANNOUNCED:
            shares_a_memory = not step.ids or not set(undo.ids).isdisjoint(step.ids)
            if undo.subject.endswith(step.subject) and shares_a_memory:
                return undo
        elif undo.reason not in of_announced:
            return undo
    return None


def _is_unannounced(ctx: Context, step: Step) -> bool:
    if step.action == authorship.LEARN:
        return not learned.untold(ctx).isdisjoint(step.ids)
    # The report of such work offers `undo`, and is saved just after its commit.
    for report in reports.unseen(ctx.repo, ctx.user):
        if "memtool undo" in report.message and report.time >= int(step.time):
            return True
    return False
