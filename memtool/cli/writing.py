"""Run a write and report it."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from memtool.api import Store
from memtool.cli import output
from memtool.errors import MemtoolError
from memtool.format.memory import Memory

T = TypeVar("T")


def run(
    store: Store, write: Callable[[Store], T], report: Callable[[T], None], new: object = None
) -> None:
    result = write(store)
    report(result)
    if new and isinstance(result, Memory):
        with suppress(MemtoolError, OSError):  # it is stored, and the fault is reported already
            _mention(store.similar(result), result)


def _mention(similar: list[Memory], memory: Memory) -> None:
    for other in similar:
        if other.id != memory.id:
            output.say(
                f"similar to {other.short_id}: {other.title}\n  If the new one replaces it: "
                f'memtool supersede {other.short_id} --by {memory.short_id} --reason "…"'
            )
