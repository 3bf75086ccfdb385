"""The memories in scope as arrays, across stores. Keywords and meaning are both scored on these."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from memtool import caches
from memtool.format.memory import Memory
from memtool.index.catalog import FACTS_PER_PASSAGE
from memtool.index.library import Library, View

Ints = NDArray[np.intp]
Scores = NDArray[np.float64]


class Corpus:
    """Numbers the memories in scope from 0, and the passages of all stores from 0."""

    def __init__(self, views: Sequence[View]) -> None:
        self.size = 0
        rows_by_view = []
        owners = []
        facts_by_view = []
        for _, snapshot, scope in views:
            rows = np.sort(np.fromstring(snapshot.rows(scope), np.intp, sep=","))
            number_of_row = np.full(snapshot.meta.passages, -1)
            number_of_row[rows] = np.arange(len(rows)) + self.size
            packed = b"".join(snapshot.passage_facts())
            facts = np.frombuffer(packed, np.intc).reshape(-1, FACTS_PER_PASSAGE)
            rows_by_view.append(rows)
            owners.append(number_of_row[facts[:, 0]])
            facts_by_view.append(facts)
            self.size += len(rows)

        # For each passage. One that is out of scope has the owner -1 and the length 0.
        self.owner: Ints = np.concatenate(owners)
        _, length, self.chinese, self.has_cues = np.concatenate(facts_by_view).T
        self.length = np.where(self.owner >= 0, length, 0)
        self.in_scope: Ints = np.flatnonzero(self.owner >= 0)

        # For each memory. Its passages are consecutive, from its entry in `_starts` to the next.
        owners_in_scope = self.owner[self.in_scope]
        self.memory_length = np.bincount(owners_in_scope, self.length[self.in_scope], self.size)
        self._starts = np.searchsorted(owners_in_scope, np.arange(self.size + 1))
        self.first_passages = self.in_scope[self._starts[:-1]]
        self._rows = np.concatenate(rows_by_view)
        self._view_of = np.repeat(np.arange(len(views)), [len(rows) for rows in rows_by_view])

    def best(self, by_passage: NDArray[np.floating]) -> Scores:
        """Return, for each memory, the highest value among its passages."""
        values = by_passage
        if len(values) != len(self.in_scope):
            values = values[self.in_scope]
        if len(values) > self.size:  # some memories have more than one passage
            values = np.fmax.reduceat(values, self._starts[:-1])
        return np.asarray(values, np.float64)

    def passages_of(self, number: int) -> Ints:
        """Return the numbers of one memory's passages."""
        return self.in_scope[self._starts[number] : self._starts[number + 1]]

    def memories(self, views: Sequence[View], numbers: Ints) -> list[Memory]:
        """Load the memories with these numbers, in the same order."""
        rows = self._rows[numbers]
        view_of = self._view_of[numbers]
        loaded = []
        for position, view in enumerate(views):
            loaded.append(view.snapshot.at_rows(rows[view_of == position].tolist()))
        places = zip(view_of.tolist(), rows.tolist(), strict=True)
        return [loaded[position][row] for position, row in places]


_cache = caches.Cache[Corpus](2)


def corpus_of(library: Library) -> Corpus:
    """Return the library's corpus, which is cached until the memories in scope change."""
    return _cache.get(library.version(), lambda: Corpus(library.views))
