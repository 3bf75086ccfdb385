"""An assistant's writes. Those that reach beyond its project wait for the user's review."""

from typing import Unpack

from memtool.api import Store
from memtool.errors import MemtoolError
from memtool.format.memory import PERSONAL, Memory
from memtool.store import checkouts
from memtool.write.add import Fields


def remember(store: Store, text: str, **fields: Unpack[Fields]) -> Memory:
    """The new memory, or a candidate."""
    project = None if fields.get("project") == "global" else store.project
    wide = not project or bool(fields.get("pinned"))
    if fields.get("commands"):  # a repeat would add them to the stored memory, and widen its guard
        wide = wide or any(m.guard for m in store.read(lambda library: library.with_text(text)))
    return (store.propose if _needs_review(store, wide) else store.add)(text, **fields)


def supersede(
    store: Store, ref: str, text: str | None, by: str | None, reason: str, **fields: Unpack[Fields]
) -> Memory:
    """The successor, or a candidate that replaces the old memory once it is accepted."""
    if (text is None) == (by is None):
        raise MemtoolError("a replacement is needed", "give either `text` or `by`")
    old = _visible(store, ref)
    involved = [old, _visible(store, by)] if by else [old]
    if not _needs_review(store, any(_is_wide(store, memory) for memory in involved)):
        if text and (stored := _stored_already(store, old, text)):
            text, by = None, stored.id
        return store.supersede(old.id, text, by=by, reason=reason, **fields)
    if text is None:
        command = f"memtool supersede {old.short_id} --by {involved[-1].short_id}"
        fix = f"give `text` to propose a replacement, or ask the user to run `{command}`"
        raise MemtoolError("this change needs the user's approval", fix)
    return store.propose(text, supersedes=old.id, reason=reason, **fields)


def retire(store: Store, ref: str, reason: str) -> Memory:
    memory = _allowed(store, ref, "memtool archive {}")
    return store.archive(memory.id, reason=reason)[0]


def confirm(store: Store, ref: str) -> Memory:
    return store.verify(_allowed(store, ref, "memtool verify {}").id)


def feedback(store: Store, ref: str, *, noise: bool) -> None:
    """Calling a memory useful keeps nothing from any conversation, so it is never wide."""
    command = f"memtool feedback {{}} --{'noise' if noise else 'useful'}"
    memory = _allowed(store, ref, command, harmless=not noise)
    store.feedback(memory.id, noise=noise, useful=not noise)


def _allowed(store: Store, ref: str, command: str, *, harmless: bool = False) -> Memory:
    """The memory, if the assistant may change it. No candidate can stand for such a change."""
    memory = _visible(store, ref)
    if _needs_review(store, not harmless and _is_wide(store, memory)):
        fix = f"ask the user to run `{command.format(memory.short_id)}`"
        raise MemtoolError("this change needs the user's approval", fix)
    return memory


def _visible(store: Store, ref: str) -> Memory:
    return store.read(lambda library: library.find(ref, store.cwd))


def _is_wide(store: Store, memory: Memory) -> bool:
    beyond = memory.store != PERSONAL or memory.project != (store.project or "")
    return memory.pinned or memory.guard or beyond


def refuse_if_off(store: Store) -> None:
    if checkouts.is_off(store.cwd):
        raise MemtoolError("the user has turned memtool off in this repository", "store nothing")


def _needs_review(store: Store, wide: bool) -> bool:
    """Every write of an assistant asks this first."""
    refuse_if_off(store)
    rule: str = store.settings["agent_writes"]
    return rule == "review" or (rule == "auto" and wide)


def _stored_already(store: Store, old: Memory, text: str) -> Memory | None:
    """The replacement, if `remember` has just stored it beside the old memory."""
    for memory in store.similar(text):
        beside = (memory.project, memory.store, memory.pinned) == (
            old.project,
            old.store,
            old.pinned,
        )
        if beside and memory.id != old.id and memory.text.split() == text.split():
            return memory
    return None
