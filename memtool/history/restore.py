"""Bring a memory back: from the archive, from deletion, or to an earlier wording."""

from collections.abc import Sequence
from typing import Any

from memtool import dates
from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.format.memory import Memory
from memtool.history.commands import at_head, find_thread
from memtool.history.lineage import Lineage, Thread, Version
from memtool.store import lifecycle, moments, validation
from memtool.store.transaction import Transaction
from memtool.write import commits

# These fields keep their present values when an earlier wording is restored.
_STAYS = ("user", "session", "session_only", "project", "supersedes")


def _version_at(lineage: Lineage, thread: Thread, when: str) -> Version:
    commit = moments.resolve(lineage.repo, when).commit_in(lineage.repo)
    paths = {change.path for change in thread.changes}
    for entry in lineage.repo.tree(commit, *paths) if commit else []:
        if version := thread.versions.get((entry.path, entry.blob)):
            return version
    short_id = thread.latest.memory.short_id
    fix = f"`memtool history {short_id}` shows its commits"
    raise MemtoolError(f"there was no version of {short_id} at {when}", fix)


def _revive(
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
    if dates.has_passed(then.expires):
        wanted["expires"] = None
    changes = {name: value or None for name, value in lifecycle.differences(then, wanted).items()}
    if not deleted:
        validation.check_stored(memory.path, tx.read(memory.path) or b"")
    data = lifecycle.revised(memory._replace(path=then.path), wording.data, changes)
    for other in displaced:
        lifecycle.retire(tx, other, memory, reason or f"{memory.short_id} was restored")
    return lifecycle.refile(tx, memory._replace(status="active"), data, present=not deleted)


def restore(
    ctx: Context,
    ref: str,
    *,
    at: str | None = None,
    keep_both: bool = False,
    reason: str | None = None,
) -> Memory:
    """Make an archived, expired or deleted memory live; with `at`, as it was worded then.

    It supersedes whatever had replaced it, unless `keep_both` is set.
    """
    reason = lifecycle.tidy({"reason": reason}).get("reason")
    with find_thread(ctx, ref, any_session=not ctx.session) as (lineage, _):
        store = lineage.store
    with (
        commits.writing(ctx, store) as tx,
        find_thread(ctx, ref, any_session=not ctx.session) as (lineage, thread),
    ):
        present = at_head(ctx, lineage, [thread])
        memory = present[0] if present else thread.latest.memory
        if not present and thread.changes[-1].blob:
            ctx.find(thread.changes[-1].path)  # the file is invalid, and this says how
        wording = _version_at(lineage, thread, at or "HEAD") if at or present else None
        wording = wording or thread.latest
        missing = bool(present) and not tx.exists(memory.path)
        if missing:  # deleted, but only in the work tree
            tx.repo.run("checkout", "--quiet", "HEAD", "--", memory.path)
        if present and memory.active and not dates.has_passed(memory.expires):
            current = tx.read(memory.path)
            if not at and not missing:
                fix = "to bring back an earlier wording, give --at DATE or --at COMMIT"
                raise MemtoolError(f"{memory.short_id} is live already", fix)
            if not at or current == wording.data:
                return memory
        later = at_head(ctx, lineage, lineage.descendants(thread))
        for other in later:
            links = [x for x in other.supersedes if thread not in lineage.linked([x], other)]
            if len(links) < len(other.supersedes):
                lifecycle.amend(tx, other, {"supersedes": links or None})
        displaced = [] if keep_both else [other for other in later if other.active]
        memory = _revive(tx, memory, wording, displaced, reason, deleted=not present)
        ids = [other.id for other in displaced]
        tx.commit(commits.message(ctx, "restore", memory, supersedes=ids, reason=reason))
    for other in displaced:
        ctx.notify(f"{other.short_id} is now superseded: {other.title}")
    return memory
