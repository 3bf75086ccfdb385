"""Bring a memory back: from the archive, from deletion, or to an earlier wording."""

from collections.abc import Sequence
from typing import Any

from memtool import dates
from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.format import field_rules
from memtool.format.memory import Memory
from memtool.format.refs import NotFound
from memtool.history import withdrawn
from memtool.history.lineage import Lineage, Thread, Version
from memtool.history.lookup import at_head, find_thread
from memtool.store import lifecycle, point_in_time, validation
from memtool.store.transaction import Transaction
from memtool.write import commits

# These fields keep their present values when an earlier wording is restored.
_KEPT_FIELDS = ("user", "session", "session_only", "project", "supersedes")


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
    # The first search only tells which store to lock. The memory is found again under the lock.
    try:
        with find_thread(ctx, ref, any_session=not ctx.session) as found:
            store = found.lineage.store
    except NotFound:
        taken_back = withdrawn.restore(ctx, ref)  # no store's history has such a memory
        if not taken_back:
            raise
        return taken_back
    with (
        commits.writing(ctx, store) as tx,
        find_thread(ctx, ref, any_session=not ctx.session) as (lineage, thread),
    ):
        in_head = at_head(ctx, lineage, [thread])
        if in_head:
            memory = in_head[0]
            wording = _version_at(lineage, thread, at or "HEAD")
            was_missing = not tx.exists(memory.path)
            if was_missing:  # it was deleted, but only in the work tree
                tx.repo.run("checkout", "--quiet", "HEAD", "--", memory.path)
            if _needs_no_commit(tx, memory, wording, at, was_missing=was_missing):
                return memory
        else:
            if thread.changes[-1].blob:  # the file is still there, but it is invalid
                ctx.find(thread.changes[-1].path)  # this raises an error that says how
            memory = thread.latest.memory
            wording = _version_at(lineage, thread, at) if at else thread.latest

        later = at_head(ctx, lineage, lineage.descendants(thread))
        _unlink(tx, lineage, thread, later)
        displaced = []
        if not keep_both:
            displaced = [other for other in later if other.active]
        memory = _revive(tx, memory, wording, displaced, reason, deleted=not in_head)
        ids = [other.id for other in displaced]
        tx.commit(commits.message(ctx, "restore", memory, supersedes=ids, reason=reason))
    for other in displaced:
        ctx.notify(f"{other.short_id} is now superseded: {other.title}")
    return memory


def _version_at(lineage: Lineage, thread: Thread, when: str) -> Version:
    """Return the version that a memory had at a date or commit."""
    commit = point_in_time.resolve(lineage.repo, when).commit_in(lineage.repo)
    if commit:
        paths = {change.path for change in thread.changes}
        for entry in lineage.repo.tree(commit, *paths):
            version = thread.versions.get((entry.path, entry.blob))
            if version:
                return version
    short_id = thread.latest.memory.short_id
    fix = f"`memtool history {short_id}` shows its commits"
    raise MemtoolError(f"there was no version of {short_id} at {when}", fix)


def _needs_no_commit(
    tx: Transaction, memory: Memory, wording: Version, at: str | None, *, was_missing: bool
) -> bool:
    """Return whether a memory in HEAD is live and worded as wanted. Refuse a needless restore."""
    if not memory.active or dates.has_passed(memory.expires):
        return False
    current = tx.read(memory.path)  # this refuses a file with uncommitted edits
    if at:
        return current == wording.data
    if not was_missing:
        fix = "to bring back an earlier wording, give --at DATE or --at COMMIT"
        raise MemtoolError(f"{memory.short_id} is live already", fix)
    return True


def _unlink(tx: Transaction, lineage: Lineage, thread: Thread, later: Sequence[Memory]) -> None:
    """Remove a memory from the `supersedes` of these later ones."""
    for other in later:
        kept = [link for link in other.supersedes if lineage.linked_thread(link, other) != thread]
        if len(kept) < len(other.supersedes):
            lifecycle.amend(tx, other, {"supersedes": kept or None})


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
    earlier = wording.memory
    wanted: dict[str, Any] = {name: getattr(memory, name) for name in _KEPT_FIELDS}
    wanted["status"] = "active"
    wanted["superseded_by"] = ()
    if displaced or not memory.active:
        displaced_ids = [other.id for other in displaced]
        wanted["supersedes"] = field_rules.union(memory.supersedes, displaced_ids)
        wanted["reason"] = reason if displaced else None  # the old one says why it was retired
    if dates.has_passed(earlier.expires):
        wanted["expires"] = None
    changes = {}
    for name, value in lifecycle.differences(earlier, wanted).items():
        changes[name] = value or None  # None removes the field's line

    if not deleted:
        validation.check_stored(memory.path, tx.read(memory.path) or b"")
    data = lifecycle.revised(memory._replace(path=earlier.path), wording.data, changes)
    for other in displaced:
        lifecycle.retire(tx, other, memory, reason or f"{memory.short_id} was restored")
    return lifecycle.refile(tx, memory._replace(status="active"), data, present=not deleted)
