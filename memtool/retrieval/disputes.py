"""Live memories that each claim to be the current form of one memory."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from memtool.retrieval.library import Library
from memtool.store import refs
from memtool.store.memory import Memory


class Fork(NamedTuple):
    """A memory that was replaced or edited in two ways, or that another contradicts."""

    replaced: str
    rivals: Sequence[Memory]

    def to_json(self) -> dict[str, Any]:
        return {"replaced": self.replaced, "rivals": [rival.to_json() for rival in self.rivals]}


def forks(library: Library) -> list[Fork]:
    """Every fork that awaits a decision, in any project."""
    found: dict[frozenset[str], Fork] = {}
    for fork in _forks(library.within(all_projects=True)):
        found.setdefault(frozenset(rival.id for rival in fork.rivals), fork)
    return list(found.values())


def rivals(library: Library, memories: Iterable[Memory]) -> dict[str, list[Memory]]:
    """By id, the live rivals of those of these memories that have any."""
    linked = {m.id: m.supersedes or m.copy_of or m.conflicts_with for m in memories}
    copied = """AND (instr(data, '"copy_of":') OR instr(data, '"conflicts_with":')) LIMIT 1"""
    ids = set(linked)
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


def _forks(library: Library) -> Iterator[Fork]:
    successors: dict[str, list[str]] = {}
    opposed: dict[str, list[str]] = {}
    for _, snapshot, scope in library.within(live=False).views:
        fields = ("supersedes", "copy_of", "conflicts_with")
        columns = "id, path, project, json_extract(data, " + ", ".join(f"'$.{f}'" for f in fields)
        links = refs.Links(snapshot.targets(scope))
        for *place, values in snapshot.query(f"{columns})", scope._replace(linked=True)).fetchall():
            memory, (replaced, original, contradicted) = refs.Target(*place), json.loads(values)
            for old in links.all(replaced or (), memory):
                successors.setdefault(old, []).append(memory.id)
            for other in links.all(filter(None, [original, *(contradicted or ())]), memory):
                opposed.setdefault(other, [other]).append(memory.id)
    for old, branches in [*successors.items(), *opposed.items()]:
        if len(branches) > 1:
            live = library.within(live=True).with_ids(_lines(branches, successors))
            if len({rival.id for rival in live}) > 1:
                yield Fork(old, sorted(live, key=lambda rival: (rival.created, rival.id)))


def _lines(ids: Iterable[str], successors: Mapping[str, Sequence[str]]) -> set[str]:
    """These memories and all that followed them."""
    found, waiting = set(), list(ids)
    while waiting:
        if (memory_id := waiting.pop()) not in found:
            found.add(memory_id)
            waiting += successors.get(memory_id, ())
    return found
