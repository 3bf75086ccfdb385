"""A chain of memories told as events: what happened, when, by whom and why."""

import difflib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from memtool import files, secrets
from memtool.format import refs
from memtool.format.memory import Memory
from memtool.git import log
from memtool.git.repo import Repo
from memtool.history.lineage import Thread, Version
from memtool.index.changelog import Revision

# An event's `changed` leaves these out, as the rest of the event shows them.
_NOT_LISTED_AS_CHANGED = ("id", "path", "updated", "reason", "superseded_by")
_ACTION_FOR_STATUS = {"superseded": "supersede", "archived": "archive"}
# What an event's JSON has of its memory.
_JSON_KEYS = (
    "id",
    "name",
    "path",
    "title",
    "text",
    "status",
    "supersedes",
    "superseded_by",
    "store",
)


class Event(NamedTuple):
    """One step in a memory's life.

    `action` is add, edit, rename, supersede, archive, restore, delete, or break for an edit that
    left the file invalid. `memory` is how the step left it or, after those last two, how it was.
    `earlier` is the version that the step started from. On another branch, that is not the one
    that the event before it left.
    """

    commit: str
    date: str
    action: str
    memory: Memory
    author: str
    actor: str | None
    reason: str | None
    source: str | None
    session: str | None
    previous_path: str | None
    changed: Sequence[str]
    diff: str | None
    earlier: Memory | None

    def to_json(self) -> dict[str, Any]:
        result = self._asdict()
        del result["earlier"]
        memory = result.pop("memory").to_json()
        for key in _JSON_KEYS:
            result[key] = memory[key]
        return result

    def __str__(self) -> str:
        when = self.date[:16].replace("T", " ")
        who = self.author if self.actor in (None, "user") else self.actor
        lines = [f"{self.memory.short_id}  {self.memory.title}"]
        for label, value in self._details().items():
            if value:
                lines.append(f"{label}: {value}")
        if self.diff:
            lines += self.diff.splitlines()
        heading = f"{when}  {self.commit[:8]}  {self.action} by {who}"
        return "\n    ".join([heading, *lines])

    def _details(self) -> dict[str, str | None]:
        """Return the facts that suit this kind of event, by their labels."""
        details: dict[str, str | None] = {}
        if self.action in ("add", "restore"):
            details["replaces"] = _short_ids(self.memory.supersedes)
        if self.action == "supersede":
            details["replaced by"] = _short_ids(self.memory.superseded_by)
        if self.action in ("rename", "edit") and self.previous_path:
            details["moved"] = f"{self.previous_path} → {self.memory.path}"
        if self.action in ("rename", "edit", "restore"):
            details["changed"] = ", ".join(self.changed)
        details["why"] = self.reason
        details["source"] = self.source
        details["conversation"] = self.session
        return details


class _Step(NamedTuple):
    """A change, with the last readable version before it and the one that it made."""

    change: Revision
    before: Version | None
    after: Version | None
    is_merge: bool = False


def of_chain(repo: Repo, chain: Sequence[Thread], *, diff: bool) -> list[Event]:
    """Return the events, oldest first. In one commit, a replaced memory precedes its successor."""
    commits = log.details(repo, {change.hash for thread in chain for change in thread.changes})
    steps = []
    visible: list[refs.Target] = []
    for thread in chain:
        steps += _steps(thread, commits)
        for version in thread.versions.values():
            memory = version.memory
            visible.append(refs.Target(memory.id, memory.path, memory.project))
    steps.sort(key=lambda step: step.change.number)
    positions: dict[str, int] = {}
    for step in steps:
        positions.setdefault(step.change.hash, len(positions))

    links = refs.Links(visible)
    visible_ids = {memory_id for thread in chain for memory_id in thread.ids}
    events = []
    for step in steps:
        events.append(_event(step, commits[step.change.hash], links, visible_ids, diff))
    return sorted(events, key=lambda event: (positions[event.commit], event.memory.active))


def _steps(thread: Thread, commits: Mapping[str, log.Details]) -> list[_Step]:
    steps: list[_Step] = []
    last_readable = None
    for change in thread.changes:
        before = thread.versions.get((change.old_path, change.old_blob), last_readable)
        after = thread.version_after(change)
        step = _Step(change, before, after)
        if commits[change.hash].is_merge and after and steps:
            step = step._replace(is_merge=True)
        if not step.is_merge or _has_new_text(step, steps):
            steps.append(step)
        if after:
            last_readable = after
    return steps


def _has_new_text(merge: _Step, earlier: Sequence[_Step]) -> bool:
    """Return whether a merge made a text of its own. All else in it was done on its two sides."""
    assert merge.after
    texts = [step.after.memory.text for step in earlier if step.after]
    return merge.after.memory.text not in texts


def _event(
    step: _Step, commit: log.Details, links: refs.Links, visible_ids: set[str], with_diff: bool
) -> Event:
    version = step.after or step.before
    assert version, "a thread starts with a readable version"
    memory = version.memory
    old = (step.before or version).memory
    action = _action(step)
    changed = [name for name in Memory._fields if getattr(old, name) != getattr(memory, name)]

    trailers = dict(commit.trailers)
    is_by_hand = not trailers
    actor = trailers.get("Actor")
    successors = links.all(memory.superseded_by, memory)
    if action == "supersede" and memory.superseded_by and visible_ids.isdisjoint(successors):
        # What the commit says is about a memory that the reader may not see.
        trailers, is_by_hand = {}, False

    # What the file itself says at this step goes before what the commit says.
    reason = trailers.get("Reason")
    source = trailers.get("Source")
    session = trailers.get("Session")
    if action == "add" or "reason" in changed:
        reason = memory.reason or reason
    if action == "add":
        source = memory.source or source
        session = memory.session or session
    if step.is_merge:
        reason = None
    elif is_by_hand and not reason:
        reason = secrets.mask(commit.subject)

    diff = None
    if with_diff and action != "break":
        diff = _diff(step)
    return Event(
        commit=step.change.hash,
        date=commit.date,
        action=action,
        memory=memory,
        author=commit.author,
        actor=actor,
        reason=reason,
        source=source,
        session=session,
        previous_path=old.path if old.path != memory.path else None,
        changed=[name for name in changed if name not in _NOT_LISTED_AS_CHANGED],
        diff=diff,
        earlier=_earlier(step),
    )


def _earlier(step: _Step) -> Memory | None:
    # A merge states no link of its own, so it counts as having started with them all.
    version = step.after if step.is_merge else step.before
    return version.memory if version else None


def _action(step: _Step) -> str:
    """Return what a step did, judged by the files, as a commit made by hand does not say."""
    if not step.after:
        return "break" if step.change.blob else "delete"
    if not step.before:
        return "add"
    if step.is_merge:
        return "edit"
    before = step.before.memory
    after = step.after.memory
    was_deleted = not step.change.old_blob
    was_retired = not before.active and before.status != "candidate"
    if was_deleted or (was_retired and after.active):
        return "restore"
    if after.status != before.status and after.status in _ACTION_FOR_STATUS:
        return _ACTION_FOR_STATUS[after.status]
    if before.active and after.status == "active" and not after.active:
        return "archive"  # the file was moved to `archived/` by hand
    if before.name != after.name or before.project != after.project:
        return "rename"
    return "edit"


def _diff(step: _Step) -> str:
    """Return a step as a unified diff."""
    before = step.before if step.change.old_blob else None  # a deleted file starts from nothing
    old_path, old_lines = _diff_side(before)
    new_path, new_lines = _diff_side(step.after)
    lines = difflib.unified_diff(old_lines, new_lines, old_path, new_path, n=2, lineterm="")
    return "\n".join(lines)


def _diff_side(version: Version | None) -> tuple[str, list[str]]:
    if not version:
        return "/dev/null", []
    return version.memory.path, files.decode(version.data, "").splitlines()


def _short_ids(ids: Sequence[str]) -> str:
    return ", ".join(memory_id[:8] for memory_id in ids)
