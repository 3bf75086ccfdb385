"""Long-term memory for AI coding assistants. Start with `Store.open()`."""

TYPE_CHECKING = False  # importing typing would slow every hook call
if TYPE_CHECKING:
    from memtool.api import Store
    from memtool.errors import MemtoolError
    from memtool.format.memory import Memory
    from memtool.git.remote import WouldShare
    from memtool.inject.block import Injection
    from memtool.inject.moment import Moment
    from memtool.search.hit import Hit

__all__ = ["Hit", "Injection", "Memory", "MemtoolError", "Moment", "Store", "WouldShare"]

# Each name is imported at its first use, as the hook needs few of them.
_MODULES = {
    "Hit": "memtool.search.hit",
    "Injection": "memtool.inject.block",
    "Memory": "memtool.format.memory",
    "MemtoolError": "memtool.errors",
    "Moment": "memtool.inject.moment",
    "Store": "memtool.api",
    "WouldShare": "memtool.git.remote",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'memtool' has no attribute {name!r}")
    module = __import__(_MODULES[name], fromlist=[name])
    return getattr(module, name)
