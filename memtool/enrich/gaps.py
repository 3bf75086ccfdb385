"""Which labels a memory lacks, and filling them in."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from memtool import files
from memtool.context import Context
from memtool.format import schema
from memtool.format.memory import Memory
from memtool.format.unchecked import RawFile
from memtool.store import lifecycle
from memtool.write import commits

_LABELS = ("title", "cues", "commands", "paths")


def missing(ctx: Context, memory: Memory) -> list[str]:
    """The labels that its file does not have. One that was left empty on purpose is there."""
    data = files.read(ctx.repo_of(memory.store).root / memory.path) or b""
    present = {schema.canonical(key) for key in RawFile(memory.path, data).values}
    if re.search(r"(?m)^#{1,6}[ \t]+\S", memory.text):
        present.add("title")
    if memory.guard:  # which commands are held is for the user to say
        present.add("commands")
    return [label for label in _LABELS if label not in present]


def fill(ctx: Context, answers: Sequence[tuple[Memory, Mapping[str, Any]]]) -> list[Memory]:
    """Add labels, with one commit to a store. A memory that has changed meanwhile is left be."""
    filled, ids = [], [memory.id for memory, _ in answers]
    with commits.writing_all(ctx, {memory.store for memory, _ in answers}) as transactions:
        found = ctx.read(lambda library: library.within(all_projects=True).with_ids(ids))
        present = {(memory.store, memory.id, memory.text): memory for memory in found}
        for store, tx in transactions.items():
            edited, changed = set(tx.repo.uncommitted()), []
            for old, labels in answers:
                memory = present.get((store, old.id, old.text))
                if not memory or memory.path in edited:
                    continue
                if new := {key: labels[key] for key in missing(ctx, memory) if labels[key]}:
                    # The date says when the conclusion last changed, and it has not.
                    changed.append(lifecycle.amend(tx, memory, new | {"updated": memory.updated}))
            if changed:
                commits.commit_as(ctx, tx, "enrich", changed, None)
            filled += changed
    return filled
