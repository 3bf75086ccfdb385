"""The fields that mark a committed candidate as rejected. `restore` removes them."""

from memtool.format.memory import Memory

MARK = {"status": "archived", "reason": "rejected in review"}


def is_marked(memory: Memory) -> bool:
    return all(getattr(memory, name) == value for name, value in MARK.items())
