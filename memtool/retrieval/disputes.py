"""Live memories that each claim to be the current form of one memory."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from memtool.retrieval.library import Library
from memtool.store.memory import Memory


class Fork(NamedTuple):
    """A memory that two machines replaced, or edited, in different ways."""

    replaced: str
    rivals: Sequence[Memory]

    def to_json(self) -> dict[str, Any]:
        return {"replaced": self.replaced, "rivals": [rival.to_json() for rival in self.rivals]}


def forks(library: Library) -> list[Fork]:
    """Every fork that awaits a decision, in any project."""
    found: dict[frozenset[str], Fork] = {}
    for view in library.views:
        store = library.only(view.snapshot.store).within(all_projects=True)
        for fork in _forks(store):
            found.setdefault(frozenset(rival.id for rival in fork.rivals), fork)
    return list(found.values())


def rivals(library: Library, memories: Iterable[Memory]) -> dict[str, list[Memory]]:
    """By id, the live rivals of those of these memories that have any."""
    linked = {memory.id: memory.supersedes or memory.copy_of for memory in memories}
    ids, copied = set(linked), """AND instr(data, '"copy_of":') LIMIT 1"""
    # This is on the path of every prompt. Without links, only a copy's original can be disputed.
    anywhere = library.everything().within(linked=True)
    if not (ids and (any(linked.values()) or anywhere.select(copied))):
        return {}
    found: dict[str, list[Memory]] = {}
    for fork in forks(library):
        for memory_id in ids.intersection(rival.id for rival in fork.rivals):
            known = found.setdefault(memory_id, [])
            known += [m for m in fork.rivals if m.id != memory_id and m not in known]
    return found


def _forks(store: Library) -> Iterator[Fork]:
    _, snapshot, scope = store.within(live=False, linked=True).views[0]
    successors: dict[str, list[str]] = {}
    copies: dict[str, list[str]] = {}
    columns = "id, json_extract(data, '$.supersedes'), json_extract(data, '$.copy_of')"
    for memory_id, replaced, original in snapshot.query(columns, scope):
        for old in json.loads(replaced or "[]"):
            successors.setdefault(old, []).append(memory_id)
        if original:
            copies.setdefault(original, [original]).append(memory_id)
    for old, branches in [*successors.items(), *copies.items()]:
        if len(branches) > 1:
            live = store.within(live=True).with_ids(_lines(branches, successors))
            if len(live) > 1:
                yield Fork(old, sorted(live, key=lambda rival: (rival.created, rival.id)))


def _lines(ids: Iterable[str], successors: Mapping[str, Sequence[str]]) -> set[str]:
    """These memories and all that followed them."""
    found, waiting = set(), list(ids)
    while waiting:
        if (memory_id := waiting.pop()) not in found:
            found.add(memory_id)
            waiting += successors.get(memory_id, ())
    return found
