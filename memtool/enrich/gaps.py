"""Find the labels that a memory lacks, and fill them in."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from memtool import files
from memtool.context import Context
from memtool.enrich import selection
from memtool.format import field_rules, schema
from memtool.format.memory import Memory
from memtool.format.unchecked import RawFile
from memtool.store import lifecycle
from memtool.store.forgotten import WasForgotten
from memtool.store.transaction import Transaction
from memtool.write import commits

_LABELS = ("title", "cues", "commands", "paths")
_HEADING = r"(?m)^#{1,6}[ \t]+\S"


class Answer(NamedTuple):
    """A memory as it was sent, and the labels that the model gave it."""

    memory: Memory
    labels: Mapping[str, Any]


def missing(ctx: Context, memory: Memory) -> list[str]:
    """Return the labels that the model may add. One that was left empty on purpose is not added."""
    data = files.read(ctx.repo_of(memory.store).root / memory.path) or b""
    present = {schema.canonical(key) for key in RawFile(memory.path, data).values}
    if re.search(_HEADING, memory.text):
        present.add("title")
    absent = [label for label in _LABELS if label not in present]
    return [label for label in absent if field_rules.may_set("model", label, memory)]


def fill(ctx: Context, answers: Sequence[Answer]) -> list[Memory]:
    """Add the labels, in one commit for each store. A memory that has changed is left alone."""
    labels = {(answer.memory.store, answer.memory.id): answer.labels for answer in answers}
    sent = [answer.memory for answer in answers]
    filled = []
    with commits.writing_all(ctx, {memory.store for memory in sent}) as transactions:
        present = selection.unchanged(ctx, sent)
        for store, tx in transactions.items():
            being_edited = set(tx.repo.uncommitted())
            changed = []
            for memory in present:
                if memory.store != store or memory.path in being_edited:
                    continue
                labelled = _add_labels(ctx, tx, memory, labels[store, memory.id])
                if labelled:
                    changed.append(labelled)
            if changed:
                commits.commit_as(ctx, tx, "enrich", changed, None)
            filled += changed
    return filled


def _add_labels(
    ctx: Context, tx: Transaction, memory: Memory, labels: Mapping[str, Any]
) -> Memory | None:
    """Return the memory with the labels that it lacks, or None if there are none to add."""
    changes = {name: labels[name] for name in missing(ctx, memory) if labels[name]}
    if not changes:
        return None
    changes["updated"] = memory.updated  # it says when the conclusion changed, and that has not
    try:
        return lifecycle.amend(tx, memory, changes)
    except WasForgotten:  # the model took a label from a neighbour that is forgotten by now
        return None
