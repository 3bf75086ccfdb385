"""Tell whether a commit was written before a tombstone. What is written after one is new."""

from memtool.forget import tombstones
from memtool.forget.tombstones import Line
from memtool.forget.versions import Past, written_entries
from memtool.format.unchecked import is_derived
from memtool.git.log import Commit


class Chronology:
    """For each commit of a history, the tombstone lines that it or one of its ancestors added."""

    def __init__(self, past: Past) -> None:
        self._lines_known: dict[str, frozenset[Line]] = {}
        self._added_at: dict[Line, int] = {}
        for commit in past.commits:
            added = _lines_added(past, commit)
            for line in added:
                self._added_at.setdefault(line, commit.authored)
            inherited = [self._lines_known.get(parent, frozenset()) for parent in commit.parents]
            if len(inherited) == 1 and not added:
                self._lines_known[commit.commit] = inherited[0]  # shared, to save memory
            else:
                self._lines_known[commit.commit] = added.union(*inherited)

    def is_before(self, commit: Commit, line: Line) -> bool:
        """Return whether the commit's author did not have this tombstone line yet."""
        if line not in self._lines_known[commit.commit]:
            return True
        # The commit comes after the tombstone, but `git pull --rebase` may have moved it there.
        # Dates are weak evidence, so they count only if the line identifies the memory for certain.
        if is_derived(line.id) and not line.marks:
            return False
        was_rebased = commit.committed > commit.authored
        was_written_first = commit.authored <= self._added_at[line]
        return was_rebased and was_written_first


def _lines_added(past: Past, commit: Commit) -> frozenset[Line]:
    added: set[Line] = set()
    for entry in written_entries(commit):
        memory_id = tombstones.id_of(entry.path)
        if memory_id:
            added |= tombstones.lines(memory_id, tombstones.parse(past.tombstones[entry]))
    return frozenset(added)
