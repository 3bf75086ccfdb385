"""Putting a candidate in the inbox."""

from collections.abc import Mapping
from typing import Any, Unpack

from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.format import document, field_rules, patterns
from memtool.format.memory import PERSONAL, Fields, Memory
from memtool.inbox import candidates, expiry, waiting
from memtool.inbox.reviewed import Reviewed
from memtool.index.library import Library
from memtool.store import lifecycle
from memtool.write import destination, repeats
from memtool.write.add import pinned_if_global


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

    A repeat of a live or waiting memory returns that one. A repeat of a rejected one is refused.
    """
    given = lifecycle.tidy({**fields, "reason": reason})
    for pattern in given.get("forbid", ()):
        patterns.check(pattern)
    if supersedes:
        old = ctx.find_live(supersedes)
        store = old.store
        given = field_rules.inherited(old) | given
        given["supersedes"] = [old.id]
        given["project"] = given["project"] or "global"
        replacement, _ = lifecycle.draft(text, ctx.stamped(given))
        destination.refuse_private(replacement, old)

    header = pinned_if_global(addressed(ctx, given, store))
    draft, _ = lifecycle.draft(text, header)
    draft = draft._replace(store=header["store"] or PERSONAL)
    for other in waiting.in_inbox(ctx):
        if _is_same_proposal(other.memory, draft) and waiting.is_from_here(ctx, other):
            return _merge_into_waiting(ctx, other.memory, given)

    if not supersedes:
        # A repeat that brings new fields does become a candidate: accepting it merges them.
        repeat = repeats.find(ctx, draft.store, text, header)
        if repeat and not lifecycle.additions(repeat, given):
            ctx.notify(f"already there as {repeat.short_id}; nothing was added")
            return repeat
        if not repeat and Reviewed(ctx.repo).has(text, draft.project, draft.user):
            fix = "if it is wanted after all, store it with `memtool add`"
            raise MemtoolError("this was proposed before, and has been reviewed", fix)
    expiry.set_aside_old(ctx)
    return candidates.put(ctx.repo, text, header)


def _is_same_proposal(one: Memory, other: Memory) -> bool:
    return (
        one.text.split() == other.text.split()
        and one.project == other.project
        and one.store == other.store
        and one.user == other.user
        and one.session_only == other.session_only
        and list(one.supersedes) == list(other.supersedes)
    )


def _merge_into_waiting(ctx: Context, memory: Memory, fields: Mapping[str, Any]) -> Memory:
    """Merge the fields of a repeated proposal into the candidate that waits already."""
    changes = lifecycle.additions(memory, fields)
    if not changes:
        ctx.notify(f"already there as {memory.short_id}; nothing was added")
        return memory
    data = document.amend(memory.path, (ctx.root / memory.path).read_bytes(), changes)
    memory = candidates.parse(memory.path, data).memory
    candidates.write(ctx.repo, memory.path, data)
    ctx.notify(f"already there as {memory.short_id}; updated its {', '.join(changes)}")
    return memory


def addressed(ctx: Context, fields: Mapping[str, Any], store: str | None = None) -> dict[str, Any]:
    """Return a candidate's fields with its user, project and store, and where it was said."""
    named = fields.get("project")
    target = store or PERSONAL
    ctx.repo_of(target)  # refuses an unknown store

    def project_in_store(library: Library) -> str | None:
        if named:
            library = library.in_project(named)
        return library.view(target).scope.project

    project = ctx.read(project_in_store)
    how = "named" if named or ctx.named_project else "project"
    return ctx.stamped(fields) | {
        "project": project,
        "store": None if target == PERSONAL else target,
        "checkout": [*ctx.checkout().described(), f"{how} {project or 'global'}"],
    }
