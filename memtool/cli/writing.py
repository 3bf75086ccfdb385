"""A write on two cores: one commits it, while the other gets ready to index it.

Each process imports only what it needs, so this module imports little before they part.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from memtool.api import Store
from memtool.cli import output, second_core
from memtool.errors import MemtoolError
from memtool.format.memory import Memory

if TYPE_CHECKING:
    from memtool.format.document import Readings

T = TypeVar("T")
NewMemory = tuple[str, dict[str, Any]]  # its text and fields


def run(
    store: Store,
    write: Callable[[Store], T],
    report: Callable[[T], None],
    new: NewMemory | None = None,
) -> None:
    """Write, report the result, and index it. A `new` memory is also compared with the others."""
    with second_core.prepared(partial(_prepare, store, new), partial(_finish, store)) as finish:
        from memtool.format import document

        with document.reading_once() as readings:
            result = write(store.using(indexes_writes=False))
        report(result)
        finish((readings, result if new and isinstance(result, Memory) else None))


def _prepare(store: Store, new: NewMemory | None) -> list[Memory] | None:
    """The memories like the new one. It is not yet validated, so it must stay on this machine."""
    from memtool.store import lifecycle
    from memtool.write import indexing

    expected = new and lifecycle.outline(*new)
    is_local = indexing.prepare(store, expected)
    return store.similar(expected) if expected and is_local else None


def _finish(
    store: Store, similar: list[Memory] | None, done: tuple[Readings, Memory | None]
) -> None:
    from memtool.format import document
    from memtool.write import indexing

    readings, added = done
    with store.operation() as opened, document.reading_once(readings):
        indexing.after_commit(opened)
        if added:
            with suppress(MemtoolError, OSError):  # it is stored, and the fault is reported already
                _mention(opened.similar(added) if similar is None else similar, added)


def _mention(similar: list[Memory], memory: Memory) -> None:
    for other in similar:
        if other.id != memory.id:
            output.say(
                f"similar to {other.short_id}: {other.title}\n  If the new one replaces it: "
                f'memtool supersede {other.short_id} --by {memory.short_id} --reason "…"'
            )
