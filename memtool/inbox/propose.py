"""Putting a candidate in the inbox."""

from collections.abc import Mapping
from typing import Any, Unpack

from memtool import files
from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.format import document
from memtool.format.memory import PERSONAL, Memory
from memtool.inbox import candidates, waiting
from memtool.inbox.reviewed import Reviewed
from memtool.store import lifecycle
from memtool.write import destination, repeats
from memtool.write.add import Fields, pinned_if_global


def propose(
    ctx: Context,
    text: str,
    *,
    supersedes: str | None = None,
    reason: str | None = None,
    store: str | None = None,
    **fields: Unpack[Fields],
) -> Memory:
    """Put a candidate in the inbox, to replace the memory `supersedes` if one is named.

    A repeat of a live or waiting memory gives that one; of a rejected one, it is refused.
    """
    given = lifecycle.tidy({**fields, "reason": reason})
    if supersedes:
        old = ctx.find_live(supersedes)
        given, store = lifecycle.inheritance(old) | given | {"supersedes": [old.id]}, old.store
        given["project"] = given["project"] or "global"
        destination.refuse_private(lifecycle.draft(text, ctx.stamped(given))[0], old)
    stated, given = given, pinned_if_global(addressed(ctx, given, store))
    draft = lifecycle.draft(text, given)[0]._replace(store=given["store"] or PERSONAL)
    for other in waiting.in_inbox(ctx):
        memory = other.memory
        same = _claim(memory) == _claim(draft) and _aim(memory) == _aim(draft)
        if same and waiting.is_from_here(ctx, other):
            return _proposed_again(ctx, memory, stated)
    repeat = None if supersedes else repeats.find(ctx, draft.store, text, given)
    if repeat and not lifecycle.additions(repeat, stated):
        ctx.notify(f"already there as {repeat.short_id}; nothing was added")
        return repeat
    if not (supersedes or repeat) and Reviewed(ctx.repo).has(text, draft.project, draft.user):
        fix = "if it is wanted after all, store it with `memtool add`"
        raise MemtoolError("this was proposed before, and has been reviewed", fix)
    return candidates.put(ctx.repo, text, given)


def _proposed_again(ctx: Context, memory: Memory, fields: Mapping[str, Any]) -> Memory:
    if not (changes := lifecycle.additions(memory, fields)):
        ctx.notify(f"already there as {memory.short_id}; nothing was added")
        return memory
    data = document.amend(memory.path, (ctx.root / memory.path).read_bytes(), changes)
    memory = candidates.parse(memory.path, data).memory
    files.write(ctx.root / memory.path, data, durable=True)
    ctx.notify(f"already there as {memory.short_id}; updated its {', '.join(changes)}")
    return memory


def addressed(ctx: Context, fields: Mapping[str, Any], store: str | None = None) -> dict[str, Any]:
    """A candidate's fields, with whom, which project and which store it is for."""
    named, fields = fields.get("project"), ctx.stamped(fields)
    store = store or PERSONAL
    ctx.repo_of(store)
    project = ctx.read(
        lambda lib: (lib.in_project(named) if named else lib).view(store).scope.project
    )
    named = named or ctx.named_project
    origin = f"{'named' if named else 'project'} {project or 'global'}"
    return fields | {
        "project": project,
        "store": None if store == PERSONAL else store,
        "checkout": [*ctx.checkout().described(), origin],
    }


def _claim(memory: Memory) -> object:
    return memory.text.split(), memory.project, memory.store, memory.user, memory.session_only


def _aim(memory: Memory) -> object:
    return list(memory.supersedes)
