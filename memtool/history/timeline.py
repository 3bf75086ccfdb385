"""A chain of memories told as events: what happened, when, by whom and why."""

import difflib
from collections.abc import Sequence
from typing import Any, NamedTuple

from memtool import files, secrets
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

    def to_json(self) -> dict[str, Any]:
        result = self._asdict()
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


def of_chain(repo: Repo, chain: Sequence[Thread], *, diff: bool) -> list[Event]:
    """Return the events, oldest first. In one commit, a replaced memory precedes its successor."""
    steps = []
    visible_ids = set()
    for thread in chain:
        steps += _steps(thread)
        visible_ids |= thread.ids
    steps.sort(key=lambda step: step.change.number)
    positions: dict[str, int] = {}
    for step in steps:
        positions.setdefault(step.change.hash, len(positions))

    commits = log.details(repo, positions)
    events = [_event(step, commits[step.change.hash], visible_ids, diff) for step in steps]
    return sorted(events, key=lambda event: (positions[event.commit], event.memory.active))


def _steps(thread: Thread) -> list[_Step]:
    steps = []
    last_readable = None
    for change in thread.changes:
        before = thread.versions.get((change.old_path, change.old_blob), last_readable)
        after = thread.version_after(change)
        steps.append(_Step(change, before, after))
        if after:
            last_readable = after
    return steps


def _event(step: _Step, commit: log.Details, visible_ids: set[str], with_diff: bool) -> Event:
    version = step.after or step.before
    assert version, "a thread starts with a readable version"
    memory = version.memory
    old = (step.before or version).memory
    action = _action(step)
    changed = [name for name in Memory._fields if getattr(old, name) != getattr(memory, name)]

    trailers = dict(commit.trailers)
    successors = memory.superseded_by
    if action == "supersede" and successors and visible_ids.isdisjoint(successors):
        # The commit's reason, source and session are those of a memory that the reader may not see.
        trailers = {"Actor": trailers.get("Actor", commit.author)}

    # What the file itself says at this step goes before what the commit says.
    reason = trailers.get("Reason")
    source = trailers.get("Source")
    session = trailers.get("Session")
    if action == "add" or "reason" in changed:
        reason = memory.reason or reason
    if action == "add":
        source = memory.source or source
        session = memory.session or session
    if not reason:
        # The subject of a commit that was made by hand is its reason.
        reason = None if trailers else secrets.mask(commit.subject)

    diff = None
    if with_diff and action != "break":
        diff = _diff(step)
    return Event(
        commit=step.change.hash,
        date=commit.date,
        action=action,
        memory=memory,
        author=commit.author,
        actor=trailers.get("Actor"),
        reason=reason,
        source=source,
        session=session,
        previous_path=old.path if old.path != memory.path else None,
        changed=[name for name in changed if name not in _NOT_LISTED_AS_CHANGED],
        diff=diff,
    )


def _action(step: _Step) -> str:
    """Return what a step did, judged by the files, as a commit made by hand does not say."""
    if not step.after:
        return "break" if step.change.blob else "delete"
    if not step.before:
        return "add"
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
