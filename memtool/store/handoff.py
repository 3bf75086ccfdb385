"""A conversation's hand-off: the one candidate that is served before review."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from memtool import files
from memtool.store import checkouts, dates, inbox, projects
from memtool.store.checkouts import Checkout
from memtool.store.git import Repo
from memtool.store.memory import Memory


def latest(
    repo: Repo, checkout: Checkout, named_project: str | None, user: str | None
) -> Memory | None:
    """This user's newest hand-off from the same repository and branch, or the same folder."""
    if not any(path.startswith(inbox.HANDOFF) for path in inbox.paths(repo)):
        return None
    found = [
        glance
        for glance in inbox.pending(repo, user)
        if glance.handoff and _applies(glance, checkout, named_project)
    ]
    if not found:
        return None
    last = max(found, key=lambda glance: dates.timestamp(glance.created))
    content = files.decode(files.read(repo.root / last.handoff) or b"", last.handoff).rstrip()
    if not (text := content[len(content) - last.length :]):
        return None
    return Memory(
        *(last.id, last.handoff, text.partition("\n")[0], text, "candidate"),
        *(last.created, last.created, "summary"),
        project=last.project,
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


def _applies(glance: inbox.Glance, here: Checkout, named_project: str | None) -> bool:
    there = checkouts.from_description(glance.origin)
    named_then = there.identities.get("named", [None])[0]
    if named_project and named_project != (named_then or glance.project):
        return False
    if named_then and not named_project and not projects.has_name(here, named_then):
        return False
    if not (glance.origin and here.is_repository and there.is_repository):
        return there.root == here.root and bool(glance.origin)
    if not projects.is_same(here.identities, there.identities):
        return False
    branch = there.identities.get("branch", [""])[0]
    return branch == here.branch if branch else there.root == here.root
