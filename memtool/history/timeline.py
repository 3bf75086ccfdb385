"""A chain of memories told as events: what happened, when, by whom and why."""

import difflib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from memtool import files, secrets
from memtool.format.memory import Memory
from memtool.git import log
from memtool.git.repo import Repo
from memtool.history.lineage import Thread, Version
from memtool.index.changelog import Revision

_TOLD_OTHERWISE = ("id", "path", "updated", "reason", "superseded_by")
_RETIRED = {"superseded": "supersede", "archived": "archive"}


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
        kept = ("id", "name", "path", "title", "text", "status", "supersedes", "superseded_by")
        memory, own = self.memory.to_json(), self._asdict()
        del own["memory"]
        return own | {name: memory[name] for name in (*kept, "store")}

    def __str__(self) -> str:
        memory, when = self.memory, self.date[:16].replace("T", " ")
        who = self.author if self.actor in (None, "user") else str(self.actor)
        details = {
            "replaces": self.action in ("add", "restore") and _short(memory.supersedes),
            "replaced by": self.action == "supersede" and _short(memory.superseded_by),
            "moved": self.action in ("rename", "edit")
            and self.previous_path
            and f"{self.previous_path} → {memory.path}",
            "changed": self.action in ("rename", "edit", "restore") and ", ".join(self.changed),
            "why": self.reason,
            "source": self.source,
            "conversation": self.session,
        }
        lines = [
            f"{when}  {self.commit[:8]}  {self.action} by {who}",
            f"    {memory.short_id}  {memory.title}",
            *(f"    {label}: {value}" for label, value in details.items() if value),
            *(f"    {line}" for line in (self.diff or "").splitlines()),
        ]
        return "\n".join(lines)


def of_chain(repo: Repo, chain: Sequence[Thread], *, diff: bool) -> list[Event]:
    """The events, oldest first. Within a commit, a replaced memory comes before its successor."""
    steps = sorted((s for thread in chain for s in _steps(thread)), key=lambda s: s[0].number)
    order = {h: n for n, h in enumerate(dict.fromkeys(change.hash for change, _, _ in steps))}
    commits = log.details(repo, order)
    visible = {memory_id for thread in chain for memory_id in thread.ids}
    events = [_event(*step, commits[step[0].hash], visible, diff) for step in steps]
    return sorted(events, key=lambda event: (order[event.commit], event.memory.active))


def _steps(thread: Thread) -> Iterator[tuple[Revision, Version | None, Version | None]]:
    """Each change, with the last readable version before it and the one that it made."""
    last = None
    for change in thread.changes:
        after = thread.versions.get((change.path, change.blob))
        yield change, thread.versions.get((change.old_path, change.old_blob), last), after
        last = after or last


def _event(
    change: Revision,
    before: Version | None,
    after: Version | None,
    commit: log.Details,
    visible: set[str],
    diff: bool,
) -> Event:
    version = after or before
    assert version
    memory, old = version.memory, (before or version).memory
    action = _action(change, before and old, after and memory)
    changed = [f for f in Memory._fields if getattr(old, f) != getattr(memory, f)]
    trailers, new = dict(commit.trailers), action == "add"
    if action == "supersede" and memory.superseded_by and visible.isdisjoint(memory.superseded_by):
        trailers = {"Actor": trailers.get("Actor", commit.author)}  # hide the successor's facts
    written = memory.reason if new or "reason" in changed else None
    reason = written or trailers.get("Reason")
    shows_diff = diff and action != "break"
    return Event(
        commit=change.hash,
        date=commit.date,
        action=action,
        memory=memory,
        author=commit.author,
        actor=trailers.get("Actor"),
        reason=reason or (None if trailers else secrets.mask(commit.subject)),
        source=(memory.source if new else None) or trailers.get("Source"),
        session=(memory.session if new else None) or trailers.get("Session"),
        previous_path=old.path if old.path != memory.path else None,
        changed=[name for name in changed if name not in _TOLD_OTHERWISE],
        diff=_diff(before if change.old_blob else None, after) if shows_diff else None,
    )


def _action(change: Revision, before: Memory | None, after: Memory | None) -> str:
    if not after:
        return "break" if change.blob else "delete"
    if not before:
        return "add"
    if not change.old_blob or (after.active and before.status != "candidate" and not before.active):
        return "restore"
    if after.status != before.status and after.status in _RETIRED:
        return _RETIRED[after.status]
    if before.active and after.status == "active" and not after.active:
        return "archive"
    return "edit" if (before.name, before.project) == (after.name, after.project) else "rename"


def _diff(before: Version | None, after: Version | None) -> str:
    old, new = (files.decode(v.data, "").splitlines() if v else [] for v in (before, after))
    source, target = (v.memory.path if v else "/dev/null" for v in (before, after))
    return "\n".join(difflib.unified_diff(old, new, source, target, n=2, lineterm=""))


def _short(ids: Sequence[str]) -> str:
    return ", ".join(memory_id[:8] for memory_id in ids)
