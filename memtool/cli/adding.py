"""`memtool add` on two cores: one commits the memory, and the other indexes and compares it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from memtool.api import Store
from memtool.cli import output, second_core
from memtool.errors import MemtoolError
from memtool.format.memory import Memory

if TYPE_CHECKING:
    from memtool.format.document import Readings


def add(
    store: Store,
    text: str,
    store_name: str | None,
    fields: dict[str, Any],
    report: Callable[[Memory], None],
) -> None:
    """Each process imports only what it needs, so this module imports little before they part."""
    prepare = partial(_compare_ahead, store, text, fields)
    with second_core.prepared(prepare, partial(_index_and_compare, store)) as finish:
        from memtool.format import document

        with document.reading_once() as readings:
            memory = store.add(text, store=store_name, index=False, **fields)
        report(memory)
        finish((memory, readings))


def _compare_ahead(store: Store, text: str, fields: dict[str, Any]) -> list[Memory] | None:
    """The memories like the new one. It is not yet validated, so it must stay on this machine."""
    from memtool.store import lifecycle
    from memtool.write import indexing

    expected = lifecycle.outline(text, fields)
    return store.similar(expected) if indexing.prepare(store, expected) else None


def _index_and_compare(
    store: Store, similar: list[Memory] | None, added: tuple[Memory, Readings]
) -> None:
    from memtool.format import document
    from memtool.write import indexing

    memory, readings = added
    with store.operation() as opened, document.reading_once(readings):
        indexing.after_commit(opened)
        try:
            similar = opened.similar(memory) if similar is None else similar
        except (MemtoolError, OSError):  # it is stored, and the index's fault is reported already
            return
    for other in similar:
        if other.id != memory.id:
            output.say(
                f"similar to {other.short_id}: {other.title}\n  If the new one replaces it: "
                f'memtool supersede {other.short_id} --by {memory.short_id} --reason "…"'
            )
