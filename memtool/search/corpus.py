"""The memories in scope as arrays, across stores: what both lanes score."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from memtool import caches
from memtool.format.memory import Memory
from memtool.index.library import Library, View

Ints = NDArray[np.intp]
Scores = NDArray[np.float64]


class Corpus:
    """Numbers the memories in scope from 0. `owner` gives each passage's memory, or -1."""

    def __init__(self, views: Sequence[View]) -> None:
        owners, facts, rows = [], [np.zeros((0, 4), np.intc)], []
        memories = 0
        for _, snapshot, scope in views:
            visible = np.sort(np.fromstring(snapshot.rows(scope), np.intp, sep=","))
            numbers = np.full(snapshot.meta.passages, -1)
            numbers[visible] = np.arange(len(visible)) + memories
            for packed in snapshot.passage_facts():
                facts.append(np.frombuffer(packed, np.intc).reshape(-1, 4))
                owners.append(numbers[facts[-1][:, 0]])
            rows.append(visible)
            memories += len(visible)
        self.size = memories
        self.owner: Ints = np.concatenate([np.zeros(0, np.intp), *owners])
        _, length, self.chinese, self.has_cues = np.concatenate(facts).T
        self.length = length * (self.owner >= 0)  # of each passage, or 0 if it is not in scope
        self.in_scope: Ints = np.flatnonzero(self.owner >= 0)
        self.memory_length = np.bincount(
            self.owner[self.in_scope], self.length[self.in_scope], memories
        )
        # A memory's passages are consecutive: this is where each one's begin, within `in_scope`.
        self._starts = np.searchsorted(self.owner[self.in_scope], np.arange(memories + 1))
        self.first_passages = self.in_scope[self._starts[:-1]]
        self._rows = np.concatenate(rows)
        self._view_of = np.repeat(np.arange(len(rows)), [len(part) for part in rows])

    def best(self, by_passage: NDArray[np.floating]) -> Scores:
        """For each memory, the highest value among its passages."""
        values = by_passage if len(self.in_scope) == len(by_passage) else by_passage[self.in_scope]
        if len(values) > self.size:  # some have more than one
            values = np.fmax.reduceat(values, self._starts[:-1])
        return np.asarray(values, np.float64)

    def passages_of(self, number: int) -> Ints:
        return self.in_scope[self._starts[number] : self._starts[number + 1]]

    def memories(self, views: Sequence[View], numbers: Sequence[int]) -> list[Memory]:
        loaded = [
            view.snapshot.at_rows([int(self._rows[n]) for n in numbers if self._view_of[n] == at])
            for at, view in enumerate(views)
        ]
        return [loaded[self._view_of[n]][self._rows[n]] for n in numbers]


_recent = caches.Cache[Corpus](2)


def corpus_of(library: Library) -> Corpus:
    return _recent.get(library.version(), lambda: Corpus(library.views))
