"""Bring a memory back: from the archive, from deletion, or to an earlier wording."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from memtool.errors import MemtoolError
from memtool.history.lineage import Lineage, Thread, Version
from memtool.store import inbox, lifecycle, moments, validation
from memtool.store.memory import Memory
from memtool.store.transaction import Transaction

# An earlier wording does not bring back an earlier audience, or earlier links.
_STAYS = ("user", "session", "session_only", "project", "supersedes")


def descendants(lineage: Lineage, thread: Thread) -> list[Thread]:
    """Its replacements, their replacements, and so on."""
    found = [thread]
    for earlier in found:
        found += [t for t in lineage.successors(earlier) if all(t is not seen for seen in found)]
    return found[1:]


def version_at(lineage: Lineage, thread: Thread, when: str) -> Version:
    commit = moments.resolve(lineage.repo, when).commit_in(lineage.repo)
    paths = {change.path for change in thread.changes}
    for entry in lineage.repo.tree(commit, *paths) if commit else []:
        if version := thread.versions.get((entry.path, entry.blob)):
            return version
    short_id = thread.latest.memory.short_id
    fix = f"`memtool history {short_id}` shows its commits"
    raise MemtoolError(f"there was no version of {short_id} at {when}", fix)


def revive(
    tx: Transaction,
    memory: Memory,
    wording: Version,
    displaced: Sequence[Memory],
    reason: str | None,
    *,
    deleted: bool,
) -> Memory:
    """Make `memory` live with this wording, in place of the `displaced` memories."""
    then = wording.memory
    wanted: dict[str, Any] = {name: getattr(memory, name) for name in _STAYS}
    wanted |= {"status": "active", "superseded_by": ()}
    if displaced or not memory.active:
        ids = [*memory.supersedes, *(other.id for other in displaced)]
        wanted |= {"supersedes": list(dict.fromkeys(ids)), "reason": reason if displaced else None}
    if inbox.expired(then.expires):
        wanted["expires"] = None
    changes = {name: value or None for name, value in lifecycle.differences(then, wanted).items()}
    if not deleted:
        validation.check_stored(memory.path, tx.read(memory.path) or b"")
    data = lifecycle.revised(memory._replace(path=then.path), wording.data, changes)
    for other in displaced:
        lifecycle.retire(tx, other, memory, reason or f"{memory.short_id} was restored")
    return lifecycle.refile(tx, memory._replace(status="active"), data, present=not deleted)
