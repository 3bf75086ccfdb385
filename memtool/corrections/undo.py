"""The `undo` command: take back the last change with a new commit."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from memtool import files, state
from memtool.context import Context
from memtool.corrections import steps
from memtool.corrections.steps import Undoable
from memtool.errors import MemtoolError
from memtool.forget import tombstones
from memtool.format import document, layout
from memtool.format.memory import PERSONAL
from memtool.format.unchecked import RawFile
from memtool.git.log import Message
from memtool.inbox import candidates
from memtool.inbox.reviewed import Reviewed
from memtool.store import lifecycle, validation
from memtool.store.transaction import Transaction
from memtool.write import commits

_BY_NAME = "`memtool archive REF` retires a memory, and `memtool restore REF` brings one back"


class _Reversal(NamedTuple):
    """What taking back a step writes, and by id the memories that it takes out and puts back."""

    step: Undoable
    files: Mapping[str, bytes | None]
    taken: Mapping[str, RawFile]
    restored: Mapping[str, RawFile]


def undo(ctx: Context, *, dry_run: bool = False) -> dict[str, Any]:
    """Take back the last change made on this machine. Each further call goes one change back.

    Gives the change's `action` and `subject`, its `commits`, and the `memories` with what became
    of each, as `outcome`: removed, restored, reverted, moved back or back in the inbox.
    """
    with commits.writing_all(ctx, ctx.repos()) as transactions:
        reversals = _plan(ctx)
        for reversal in reversals:
            _check(ctx, reversal, reversals)
            for path, data in reversal.files.items():
                transactions[reversal.step.store].read(path)  # refuses uncommitted edits
                transactions[reversal.step.store].write(path, data)
        accepted = [found for reversal in reversals for found in _accepted(ctx, reversal)]
        for note in () if dry_run else accepted:  # first, so that a kill loses nothing
            _return_to_inbox(ctx, note, reversals[0].step.store)
        for reversal in () if dry_run else reversals:
            _commit(ctx, transactions[reversal.step.store], reversal)
        ctx.reload()
    step = reversals[0].step
    return {
        "action": step.action,
        "subject": step.subject,
        "commits": [{"store": each.step.store, "commit": each.step.commit} for each in reversals],
        "memories": _outcomes(reversals, accepted),
    }


def _plan(ctx: Context) -> list[_Reversal]:
    """A move between stores has two commits. The store that gets the memory back comes first."""
    found = [step for store, repo in ctx.repos().items() if (step := steps.last(store, repo))]
    latest = max(found, key=lambda step: step.time, default=None)
    erased = state.LAST_ERASURE.of(ctx.repo)
    if erased.exists() and not (latest and latest.time > erased.stat().st_mtime):
        raise MemtoolError("a forget cannot be undone, nor can the changes before it", _BY_NAME)
    if not latest:
        raise MemtoolError("there is no change of this machine's left to undo", _BY_NAME)
    own = _reversal(ctx, latest)
    if latest.action == "move" and not own.taken:
        halves = (s for s in found if s != latest and (s.action, s.ids) == ("move", latest.ids))
        return [own, *(r for step in halves if not (r := _reversal(ctx, step)).restored)][:2]
    return [own]


def _reversal(ctx: Context, step: Undoable) -> _Reversal:
    repo = ctx.repo_of(step.store)
    changes, since = step.changes(repo), repo.changes(step.commit, "HEAD")
    for path in [*filter(layout.is_project_file, changes)] if step.action != "link" else ():
        folder = path.rpartition("/")[0]
        if any(other.startswith(f"{folder}/") and other not in changes for other in since):
            del changes[path]  # other memories have come to rely on it
    if others := [path for path in changes if not validation.is_checked(path)]:
        fix = f"run `git revert {step.commit[:12]}` in {repo.root}"
        raise MemtoolError(f"the last change, to {others[0]}, was made with git", fix)
    content = repo.read(entry for change in changes.values() for entry in change)
    before, after = (
        [RawFile(e.path, content[e]) for c in changes.values() if (e := c[side])] for side in (0, 1)
    )
    restored, taken = ({n.id: n for n in notes if n.is_memory} for notes in (before, after))
    if not all(note.visible_to(ctx.reader) for note in (taken | restored).values()):
        raise MemtoolError("the last change is to another user's memory", "pass their --user")
    now = {entry.path: entry.blob for entry in repo.tree("HEAD")}
    if stale := [p for p, (_, new) in changes.items() if now.get(p) != (new and new.blob)]:
        cause = f"your last change ({step.subject}) stays, as this file was changed after it"
        raise MemtoolError(cause, _BY_NAME, stale[0])
    written = {path: old and content[old] for path, (old, _) in changes.items()}
    return _Reversal(step, written, taken, restored)


def _check(ctx: Context, reversal: _Reversal, planned: Sequence[_Reversal]) -> None:
    """Refuse to bring back forgotten text, or to make a second copy of a memory."""
    step, reviewed = reversal.step, Reviewed(ctx.repo)
    forgotten = tombstones.read(ctx.repo_of(step.store), "HEAD")
    for memory_id, old in reversal.restored.items():
        new = reversal.taken.get(memory_id)
        if memory_id in forgotten and not new:
            raise MemtoolError(f"{memory_id:.8} was forgotten, and cannot be brought back")
        repeats = reviewed.any_forgotten and reviewed.without_forgotten(old.body) != old.body
        if repeats and not any(
            memory_id in r.taken and r.taken[memory_id].body == old.body for r in planned
        ):
            raise MemtoolError(f"undoing it would bring back forgotten text in {memory_id:.8}")
    leaving = {(r.step.store, memory_id) for r in planned for memory_id in r.taken}
    returning = reversal.restored.keys() - reversal.taken.keys()
    for memory in ctx.read(lambda library: library.by_id(returning)):
        is_twin = step.action == "move" or memory.store == step.store
        if is_twin and (memory.store, memory.id) not in leaving:
            cause = f"{memory.short_id} has changed since, and is now in {memory.place}"
            raise MemtoolError(cause, "`memtool move REF --store NAME` moves it back")


def _accepted(ctx: Context, reversal: _Reversal) -> list[RawFile]:
    """The candidates that this step took out of the inbox, as they were accepted."""
    action, found = reversal.step.action, []
    for memory_id, note in reversal.taken.items():
        old = reversal.restored.get(memory_id)
        if old and action == "append" and len(reversal.taken) == 1:
            text = note.body.removeprefix(old.body)
            fields = {"project": note.project, "user": note.field("user") or None}
            fields |= {name: note.field(name) or None for name in ("session", "session_only")}
            found.append(RawFile(note.path, lifecycle.draft(text, fields)[1]))
        elif not old and action in ("accept", "supersede"):
            memory = document.parse(note.path, note.data, stored=note.data)
            if action == "accept" or Reviewed(ctx.repo).has(memory.text, note.project, memory.user):
                found.append(note)
    return found


def _return_to_inbox(ctx: Context, note: RawFile, store: str) -> None:
    fields = {"status": "candidate", "project": note.project, "conflicts_with": None}
    data = document.amend(
        note.path, note.data, fields | {"store": store if store != PERSONAL else None}
    )
    with candidates.locked(ctx.repo):
        files.write(ctx.root / layout.INBOX / f"{note.name}-{note.id:.8}.md", data, durable=True)


def _commit(ctx: Context, tx: Transaction, reversal: _Reversal) -> None:
    step, ids = reversal.step, [*{**reversal.taken, **reversal.restored}]
    reason = f"undo of {step.action}"
    tx.commit(Message("undo", step.subject, ids, (), reason, None, ctx.session, ctx.author))


def _outcomes(reversals: Sequence[_Reversal], accepted: Sequence[RawFile]) -> list[dict[str, Any]]:
    found: dict[str, tuple[str, RawFile, str]] = {}
    for step, _, taken, restored in reversed(reversals):
        found |= {i: (step.store, note, "removed") for i, note in taken.items()}
        for memory_id, note in restored.items():
            new = taken.get(memory_id)
            is_revived = not new or ("/active/" in note.path and "/active/" not in new.path)
            outcome = "restored" if is_revived else "reverted"
            found[memory_id] = step.store, note, "moved back" if step.action == "move" else outcome
    found |= {n.id: (reversals[0].step.store, n, "back in the inbox") for n in accepted}
    return [
        {"id": note.id, "title": note.title, "store": store, "outcome": outcome}
        for store, note, outcome in found.values()
    ]
