"""Keep a chain of replacements whole when a memory in its middle is forgotten."""

from collections.abc import Collection
from typing import NamedTuple

from memtool.context import Context
from memtool.format import refs
from memtool.git.log import Message
from memtool.index.library import Library
from memtool.store import lifecycle
from memtool.write import commits


class Bridge(NamedTuple):
    """The ids of a memory, and of the one that replaced it by way of forgotten ones."""

    old: str
    new: str


def across(library: Library, forgotten_ids: Collection[str]) -> list[Bridge]:
    """Return the bridges that one store needs. Call it before the memories are erased."""
    library = library.everything()
    ((_, snapshot, scope),) = library.views
    links = refs.Links(snapshot.targets(scope))
    successors: dict[str, list[str]] = {}
    for memory, replaced, _ in snapshot.links(scope):
        for old in links.all(replaced, memory):
            successors.setdefault(old, []).append(memory.id)

    def after_forgotten(memory_id: str) -> list[str]:
        return successors.get(memory_id, []) if memory_id in forgotten_ids else []

    bridges = []
    for old, direct in successors.items():
        if old in forgotten_ids:
            continue
        gaps = [memory_id for memory_id in direct if memory_id in forgotten_ids]
        for new in refs.reach(gaps, after_forgotten):
            if new not in forgotten_ids and new != old:
                bridges.append(Bridge(old, new))
    return bridges


def commit(ctx: Context, store: str, bridges: Collection[Bridge]) -> None:
    """Link each pair of memories. A file with uncommitted edits is left as it is."""
    with commits.writing(ctx, store) as tx:
        edited = set(tx.repo.uncommitted())
        linked_ids = {memory_id for bridge in bridges for memory_id in bridge}
        for memory in ctx.read(lambda library: library.only(store).by_id(linked_ids)):
            earlier = [bridge.old for bridge in bridges if bridge.new == memory.id]
            later = [bridge.new for bridge in bridges if bridge.old == memory.id]
            changes: dict[str, object] = {"updated": memory.updated}
            if earlier:
                changes["supersedes"] = [*memory.supersedes, *earlier]
            if later:
                changes["superseded_by"] = [*memory.superseded_by, *later]
            if memory.path not in edited:
                lifecycle.amend(tx, memory, changes)
        if tx.changes:
            tx.commit(Message("relink", "join a chain of replacements", actor=ctx.author))
