"""Long-term memory for AI coding assistants. Start with `Store.open()`."""

TYPE_CHECKING = False  # importing typing would slow every hook call
if TYPE_CHECKING:
    from memtool.api import Store
    from memtool.errors import MemtoolError
    from memtool.inject.block import Injection
    from memtool.retrieval.results import Hit
    from memtool.store.memory import Memory
    from memtool.store.remote import WouldShare

__all__ = ["Hit", "Injection", "Memory", "MemtoolError", "Store", "WouldShare"]

_HOMES = {
    "Hit": "memtool.retrieval.results",
    "Injection": "memtool.inject.block",
    "Memory": "memtool.store.memory",
    "MemtoolError": "memtool.errors",
    "Store": "memtool.api",
    "WouldShare": "memtool.store.remote",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'memtool' has no attribute {name!r}")
    return getattr(__import__(_HOMES[name], fromlist=[name]), name)
