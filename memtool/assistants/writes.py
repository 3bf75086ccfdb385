"""An assistant's writes. Those that reach beyond its project wait for the user's review.

A change is called *wide* if it is global, another project's or a team's, or if it touches a field
that only the user may set. The setting `agent_writes` says which changes wait.
"""

from typing import Unpack

from memtool.api import Store
from memtool.errors import MemtoolError
from memtool.format import field_rules
from memtool.format.memory import PERSONAL, Fields, Memory
from memtool.inbox.learned import TakenBack
from memtool.store import checkouts, past_checkouts

_NEEDS_APPROVAL = "this change needs the user's approval"


def remember(store: Store, text: str, **fields: Unpack[Fields]) -> Memory:
    """Store a memory, or propose it. Return the memory or the candidate."""
    refuse_if_off(store)
    is_global = fields.get("project") == "global"
    if not is_global and store.project is None:
        _refuse_if_repository_is_gone(store)
        is_global = True
    wide = is_global or bool(field_rules.refused("assistant", fields))
    # A repeat changes the stored memory, which may have fields that only the user may change.
    for stored in store.read(lambda library: library.with_text(text)):
        if field_rules.refused("assistant", fields, stored):
            wide = True
    if _needs_review(store, wide):
        return store.propose(text, **fields)
    return store.add(text, **fields)


def supersede(
    store: Store, ref: str, text: str | None, by: str | None, reason: str, **fields: Unpack[Fields]
) -> Memory:
    """Replace a memory, or propose that. Return the successor or the candidate."""
    refuse_if_off(store)
    if (text is None) == (by is None):
        raise MemtoolError("a replacement is needed", "give either `text` or `by`")
    old = _visible(store, ref)
    involved = [old]
    if by is not None:
        involved.append(_visible(store, by))

    if _must_wait(store, involved):
        if text is None:
            command = f"memtool supersede {old.short_id} --by {involved[-1].short_id}"
            fix = f"give `text` to propose a replacement, or ask the user to run `{command}`"
            raise MemtoolError(_NEEDS_APPROVAL, fix)
        return store.propose(text, supersedes=old.id, reason=reason, **fields)

    if text is not None:
        stored = _stored_already(store, old, text)
        if stored is not None:
            return store.supersede(old.id, by=stored.id, reason=reason, **fields)
    return store.supersede(old.id, text, by=by, reason=reason, **fields)


def retire(store: Store, ref: str, reason: str) -> Memory:
    """Archive a memory."""
    memory = _changeable(store, ref, "memtool archive {}")
    return store.archive(memory.id, reason=reason)[0]


def take_back(store: Store, ref: str) -> TakenBack:
    """Unlearn a captured memory, and restore what it replaced."""
    memory = _changeable(store, ref, "memtool review --take-back {}")
    return store.take_back(memory.id)


def confirm(store: Store, ref: str) -> Memory:
    """Record that a stale memory still holds."""
    refuse_if_off(store)
    memory = _visible(store, ref)
    # A team's memory is confirmed on this machine only, so nothing goes to the team.
    if _needs_review(store, _is_wide(store, memory)):
        raise _for_the_user(f"memtool verify {memory.short_id}")
    return store.verify(memory.id)


def feedback(store: Store, ref: str, *, noise: bool) -> None:
    """Record the user's verdict on a memory."""
    if noise:
        memory = _changeable(store, ref, "memtool feedback {} --noise")
    else:
        # This keeps nothing from any conversation and makes no commit, so it is never wide.
        refuse_if_off(store)
        memory = _visible(store, ref)
        if _needs_review(store, wide=False):
            raise _for_the_user(f"memtool feedback {memory.short_id} --useful")
    store.feedback(memory.id, noise=noise, useful=not noise)


def refuse_if_off(store: Store) -> None:
    """Raise an error if memtool is off where the assistant works."""
    if checkouts.is_off(store.cwd):
        raise MemtoolError("the user has turned memtool off in this repository", "store nothing")


def _refuse_if_repository_is_gone(store: Store) -> None:
    """What was meant for a project must not become global because its folder was removed."""
    if past_checkouts.is_removed_repository(store.repo, store.cwd):
        cause = f"the repository at {store.cwd} is gone, so there is no project to store this in"
        raise MemtoolError(cause, "ask the user to start the conversation in the project's folder")


def _changeable(store: Store, ref: str, command: str) -> Memory:
    """Return a memory, for a change that cannot wait in the inbox. If it would have to, refuse.

    `command` is what the user can run instead, with `{}` for the id.
    """
    refuse_if_off(store)
    memory = _visible(store, ref)
    if _must_wait(store, [memory]):
        raise _for_the_user(command.format(memory.short_id))
    return memory


def _for_the_user(command: str) -> MemtoolError:
    return MemtoolError(_NEEDS_APPROVAL, f"ask the user to run `{command}`")


def _visible(store: Store, ref: str) -> Memory:
    return store.read(lambda library: library.find(ref, store.cwd))


def _must_wait(store: Store, memories: list[Memory]) -> bool:
    """Return whether a change to these memories needs the user's approval."""
    # Whatever `agent_writes` says, no text goes to a team unless the user sees it go.
    if any(memory.store != PERSONAL for memory in memories):
        return True
    return _needs_review(store, any(_is_wide(store, memory) for memory in memories))


def _is_wide(store: Store, memory: Memory) -> bool:
    if memory.project is None or memory.project != store.project:
        return True
    return bool(field_rules.protected("assistant", memory))


def _needs_review(store: Store, wide: bool) -> bool:
    rule = store.settings["agent_writes"]
    if rule == "auto":
        return wide
    return bool(rule == "review")


def _stored_already(store: Store, old: Memory, text: str) -> Memory | None:
    """Return the replacement, if `remember` has just stored it beside the old memory."""
    for memory in store.similar(text):
        if memory.id == old.id or memory.text.split() != text.split():
            continue
        same_place = memory.store == old.store and memory.project == old.project
        if same_place and memory.pinned == old.pinned:
            return memory
    return None
