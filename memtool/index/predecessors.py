"""Follow the `supersedes` links of a memory back in time."""

from memtool.format import refs
from memtool.format.memory import Memory
from memtool.index.library import Library


def chain(library: Library, memory: Memory) -> list[Memory]:
    """The memory, then those in the library's scope that it replaced, nearest first."""
    if not memory.supersedes:
        return [memory]

    def replaced_by(memory_id: str) -> list[str]:
        ids: list[str] = []
        for found in library.with_ids([memory_id]):
            ids += found.supersedes
        return ids

    memories = []
    for memory_id in refs.reach([memory.id], replaced_by):
        memories += library.with_ids([memory_id])
    return memories
