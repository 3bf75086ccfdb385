"""The memories in scope as arrays, across stores: what both lanes score."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from memtool.retrieval import catalog, keywords
from memtool.store.memory import Memory

if TYPE_CHECKING:
    from memtool.retrieval.library import View

Ints = NDArray[np.intp]
Scores = NDArray[np.float64]

POSTINGS_BUDGET = 250_000


class Corpus:
    """Numbers the memories in scope from 0. `owner` gives each passage's memory, or -1."""

    def __init__(self, views: Sequence[View]) -> None:
        self.views = views
        self._segments: list[tuple[int, catalog.Snapshot, str]] = []
        owners, lengths, rows = [], [], []
        passages = memories = 0
        for _, snapshot, scope in views:
            (listed,) = snapshot.query("group_concat(row)", scope).fetchone()
            visible = np.sort(np.fromstring(listed or "", np.intp, sep=","))
            numbers = np.full(snapshot.meta.passages, -1)
            numbers[visible] = np.arange(len(visible)) + memories
            sql = "SELECT first, folder, passages FROM segments ORDER BY first"
            for first, folder, packed in snapshot.db.execute(sql):
                pairs = np.frombuffer(packed, np.intc).reshape(-1, 2)
                owners.append(numbers[pairs[:, 0]])
                lengths.append(pairs[:, 1])
                self._segments.append((passages + first, snapshot, folder))
            rows.append(visible)
            passages += snapshot.meta.passages
            memories += len(visible)
        nothing = np.zeros(0, np.intp)
        self.size = memories
        self.owner: Ints = np.concatenate([nothing, *owners])
        self.length: Ints = np.concatenate([nothing, *lengths])
        self.in_scope: Ints = np.flatnonzero(self.owner >= 0)
        # A memory's passages are consecutive: this is where each one's begin, within `in_scope`.
        self._starts = np.searchsorted(self.owner[self.in_scope], np.arange(memories + 1))
        self._rows = np.concatenate(rows)
        self._view_of = np.repeat(np.arange(len(rows)), [len(part) for part in rows])

    def best(self, by_passage: NDArray[np.floating]) -> Scores:
        """For each memory, the highest value among its passages."""
        highest = np.fmax.reduceat(by_passage[self.in_scope], self._starts[:-1])
        return np.asarray(highest, np.float64)

    def passages_of(self, number: int) -> Ints:
        return self.in_scope[self._starts[number] : self._starts[number + 1]]

    def memories(self, numbers: Sequence[int]) -> list[Memory]:
        loaded = [
            view.snapshot.at_rows([int(self._rows[n]) for n in numbers if self._view_of[n] == at])
            for at, view in enumerate(self.views)
        ]
        return [loaded[self._view_of[n]][self._rows[n]] for n in numbers]

    def postings(self, terms: Sequence[str]) -> dict[str, tuple[Ints, Scores]]:
        """Each term's passages in scope, with its count in each.

        Terms are read rarest first. Those past the budget are left out: they are in so many
        passages that they tell none apart.
        """
        try:
            with ExitStack() as stack:
                segments = [
                    (first, stack.enter_context(closing(keywords.Segment(snapshot.folder / name))))
                    for first, snapshot, name in self._segments
                ]
                frequency = {t: sum(s.frequency(t) for _, s in segments) for t in terms}
                found, spent = {}, 0
                for term in sorted(terms, key=frequency.__getitem__):
                    if spent > POSTINGS_BUDGET:
                        break
                    spent += frequency[term]
                    found[term] = self._read(segments if frequency[term] else [], term)
                return found
        except Exception as error:  # Whoosh raises many kinds for a damaged or vanished file
            raise catalog.Damaged(f"the keyword index is unreadable: {error!r}") from error

    def _read(self, segments: list[tuple[int, keywords.Segment]], term: str) -> tuple[Ints, Scores]:
        places, counts = [np.zeros(0, np.intp)], [np.zeros(0)]
        for first, segment in segments:
            for ids, weights in segment.postings(term):
                places.append(np.array(ids, np.intp) + first)
                counts.append(np.array(weights, np.float64))
        passages = np.concatenate(places)
        visible = self.owner[passages] >= 0
        return passages[visible], np.concatenate(counts)[visible]
