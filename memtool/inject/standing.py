"""Standing rules: memories that hold for every task, so that no prompt or file calls for them."""

from memtool.format.memory import CONCLUSION_TYPES, IMPORTANCES, PERSONAL, Memory
from memtool.index.library import Library
from memtool.index.passages import byte_length
from memtool.store import injection_log, restated

_MOST_READ = 200
# In bytes, of which Chinese and English need about as many to say the same.
_SHORT_RULE = 180  # such a rule costs little more in full than its line in the index
_LONGEST_RULE = 600


def rules(library: Library) -> list[Memory]:
    """Return the standing rules that are not pinned, the most needed first."""
    repo = library.view(PERSONAL).snapshot.repo
    times_missed = restated.counts(repo) + injection_log.times_broken(repo)
    candidates = library.within(types=["preference"]).select("newest", _MOST_READ)
    candidates += library.within(types=["preference"], importances=["high"]).select(
        "newest", _MOST_READ
    )
    if times_missed:
        candidates += library.within(types=CONCLUSION_TYPES).with_ids(times_missed)

    found: dict[str, Memory] = {}
    for memory in candidates:
        if _is_standing(memory, was_missed=times_missed[memory.id] > 0):
            found.setdefault(memory.id, memory)

    def order(memory: Memory) -> tuple[int, int, int]:
        return -times_missed[memory.id], IMPORTANCES.index(memory.importance), _size(memory)

    return sorted(found.values(), key=order)


def _is_standing(memory: Memory, *, was_missed: bool) -> bool:
    """`was_missed` means that the user had to say it again, or that the assistant broke it."""
    if memory.pinned or memory.importance == "low" or _has_narrow_paths(memory):
        return False
    if was_missed:
        return _size(memory) <= _LONGEST_RULE
    if memory.commands:  # it comes with its command
        return False
    if memory.importance == "high":
        return _size(memory) <= _LONGEST_RULE
    return _size(memory) <= _SHORT_RULE


def _has_narrow_paths(memory: Memory) -> bool:
    """Return whether its globs name places, and not just kinds of file as `**/*.py` does."""
    for glob in memory.paths:
        if not glob.removeprefix("**/").startswith(("*.", "!")):
            return True
    return False


def _size(memory: Memory) -> int:
    return byte_length(memory.text)
