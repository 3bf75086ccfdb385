"""Work out what `undo` must write to take back the last change, or why it cannot."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from memtool import state
from memtool.context import Context
from memtool.corrections import steps
from memtool.corrections.steps import Step
from memtool.errors import MemtoolError
from memtool.format import document, layout
from memtool.format.unchecked import RawFile
from memtool.git.repo import Change, Entry, Repo
from memtool.store import unsent, validation

_BY_NAME = "`memtool archive REF` retires a memory, and `memtool restore REF` brings one back"


class Reversal(NamedTuple):
    """What taking back one step does.

    `files` has the content to write, or None to delete. By id, `taken_out` has the memories as the
    step left them, and `put_back` as they were before it.
    """

    step: Step
    files: Mapping[str, bytes | None]
    taken_out: Mapping[str, RawFile]
    put_back: Mapping[str, RawFile]


def plan(ctx: Context) -> list[Reversal]:
    """The reversal of the last change in any store.

    A move between stores has two. The store that gets the memory back comes first.
    """
    last_steps = []
    for store in ctx.repos():
        step = steps.last(ctx, store)
        if step:
            last_steps.append(step)
    latest = max(last_steps, key=lambda step: step.time, default=None)
    _refuse_after_forget(ctx, latest)
    if not latest:
        raise MemtoolError("there is no change of this machine's left to undo", _BY_NAME)
    # A team's review drops the user's commits, and an earlier change must not go in their place.
    if latest.time < max(unsent.last_reviewed(repo) for repo in ctx.repos().values()):
        raise MemtoolError("your last change has been through a team's review", _BY_NAME)

    reversals = [_reverse(ctx, latest)]
    if latest.action == "move" and not reversals[0].taken_out:
        for step in last_steps:
            if step != latest and step.action == "move" and step.ids == latest.ids:
                other_half = _reverse(ctx, step)
                if not other_half.put_back:
                    reversals.append(other_half)
                    break
    for reversal in reversals:
        _refuse_second_copy(ctx, reversal, reversals)
    _refuse_losing_a_moved_memory(ctx, reversals[0])
    return reversals


def _refuse_after_forget(ctx: Context, latest: Step | None) -> None:
    marker = state.LAST_ERASURE.of(ctx.repo)
    if not marker.exists():
        return
    if latest is None or latest.time <= marker.stat().st_mtime:
        raise MemtoolError("a forget cannot be undone, nor can the changes before it", _BY_NAME)


def _reverse(ctx: Context, step: Step) -> Reversal:
    repo = ctx.repo_of(step.store)
    changes = _changes_to_take_back(repo, step)
    before = repo.read(change.before for change in changes.values())
    after = repo.read(change.after for change in changes.values())
    put_back, taken_out = _memories_in(before), _memories_in(after)
    for memory_id in _replaced_unseen(step, taken_out):
        for side in (put_back, taken_out):
            if memory_id in side:
                changes.pop(side.pop(memory_id).path, None)
    if step.unseen_ids and not changes:
        cause = f"your last change ({step.subject}) has been replaced by what was learned since"
        raise MemtoolError(cause, "`memtool review` shows that, and takes it back")
    for memory in (taken_out | put_back).values():
        if not memory.visible_to(ctx.reader):
            raise MemtoolError("the last change is to another user's memory", "pass their --user")

    blobs_now = {entry.path: entry.blob for entry in repo.tree("HEAD")}
    files: dict[str, bytes | None] = {}
    for path, change in changes.items():
        blob_then = change.after.blob if change.after else None
        if blobs_now.get(path) != blob_then:
            cause = f"your last change ({step.subject}) stays, as this file was changed after it"
            raise MemtoolError(cause, _BY_NAME, path)
        files[path] = before[change.before] if change.before else None
    return Reversal(step, files, taken_out, put_back)


def _replaced_unseen(step: Step, taken_out: Mapping[str, RawFile]) -> set[str]:
    """Return the step's memories that background work has replaced, with those that they replaced.

    They are live no more, so they stay as they are while the rest of the step is taken back.
    """
    ids = set()
    for memory_id in step.unseen_ids.intersection(taken_out):
        file = taken_out[memory_id]
        ids.add(memory_id)
        ids.update(document.parse(file.path, file.data, stored=file.data).supersedes)
    return ids


def _changes_to_take_back(repo: Repo, step: Step) -> dict[str, Change]:
    changes = step.changes(repo)
    later = repo.changes(step.commit, "HEAD").keys() - changes.keys()
    for path in list(changes):
        if not validation.is_checked(path):
            fix = f"run `git revert {step.commit[:12]}` in {repo.root}"
            raise MemtoolError(f"the last change, to {path}, was made with git", fix)
        if layout.is_project_file(path) and step.action != "link" and _has_sibling(path, later):
            del changes[path]  # other memories of the project have come to rely on it
    return changes


def _has_sibling(path: str, others: Iterable[str]) -> bool:
    folder = path.rpartition("/")[0]
    return any(other.startswith(f"{folder}/") for other in others)


def _memories_in(contents: Mapping[Entry, bytes]) -> dict[str, RawFile]:
    memories = {}
    for entry, data in contents.items():
        file = RawFile(entry.path, data)
        if file.is_memory:
            memories[file.id] = file
    return memories


def _refuse_second_copy(ctx: Context, reversal: Reversal, planned: Sequence[Reversal]) -> None:
    """Refuse to put back a memory that is there already, or that has moved on since."""
    step = reversal.step
    returning = reversal.put_back.keys() - reversal.taken_out.keys()
    for memory in ctx.read(lambda library: library.by_id(returning)):
        if step.action != "move" and memory.store != step.store:
            continue
        is_leaving = any(
            other.step.store == memory.store and memory.id in other.taken_out for other in planned
        )
        if not is_leaving:
            cause = f"{memory.short_id} has changed since, and is now in {memory.place}"
            raise MemtoolError(cause, "`memtool move REF --store NAME` moves it back")


def _refuse_losing_a_moved_memory(ctx: Context, reversal: Reversal) -> None:
    """A move out of a team's store leaves no commit there to undo, if the team never had it."""
    if reversal.step.action != "move" or reversal.put_back:
        return
    copies = ctx.read(lambda library: library.by_id(reversal.taken_out))
    elsewhere = {copy.id for copy in copies if copy.store != reversal.step.store}
    for memory_id in reversal.taken_out:
        if memory_id not in elsewhere:
            cause = f"{memory_id:.8} was moved here, and its old store has no record of it"
            raise MemtoolError(cause, "`memtool move REF --store NAME` moves it back")
