"""A conversation's hand-off: the one candidate that is served before review."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from memtool import files
from memtool.store import dates, inbox
from memtool.store.git import Repo
from memtool.store.memory import Memory


def latest(repo: Repo, project: str | None, user: str | None) -> Memory | None:
    """The newest unexpired hand-off of this project that this user may see."""
    if not any(path.startswith(inbox.HANDOFF) for path in inbox.paths(repo)):
        return None
    found = [g for g in inbox.pending(repo, user) if g.handoff and g.project == project]
    if not found:
        return None
    last = max(found, key=lambda glance: dates.timestamp(glance.created))
    content = files.decode(files.read(repo.root / last.handoff) or b"", last.handoff).rstrip()
    if not (text := content[len(content) - last.length :]):
        return None
    return Memory(
        *(last.id, last.handoff, text.partition("\n")[0], text, "candidate"),
        *(last.created, last.created, "summary"),
        project=project,
        expires=last.expires,
        user=user if last.owner else None,
        session=last.session,
    )


def sweep(repo: Repo) -> None:
    """Delete the hand-offs that have expired."""
    for glance in inbox.glances(repo):
        if glance.handoff and inbox.expired(glance.expires):
            (repo.root / glance.handoff).unlink(missing_ok=True)


def put(repo: Repo, conversation: str, text: str, fields: Mapping[str, Any]) -> Memory:
    """Write a conversation's hand-off in place of its last."""
    path = f"{inbox.HANDOFF}{inbox.digest(conversation)}.md"
    return inbox.put(repo, text, {**fields, "type": "summary"}, path)
