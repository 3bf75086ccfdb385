"""The keyword lane: BM25 over the memories in scope, from Whoosh's postings."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import NamedTuple

import numpy as np

from memtool.retrieval import background, catalog, keywords
from memtool.retrieval.corpus import Corpus, Ints, Scores

POSTINGS_BUDGET = 150_000
K1, B = 0.9, 0.2
_PRIOR_MEMORIES = 20


class Wording(NamedTuple):
    """A rare term that occurs once is worth 1, in a store of any size.

    One shared word is often chance, so `others` leaves out each memory's strongest term.
    """

    terms: Sequence[str]
    total: Scores
    others: Scores
    coverage: Scores  # the share of the terms that the memory has
    by_passage: Scores


class Lane:
    def __init__(self, corpus: Corpus, segments: list[tuple[int, keywords.Segment]]) -> None:
        self._corpus, self._segments = corpus, segments

    def rarity(self, terms: Sequence[str]) -> dict[str, float]:
        """A quick weight for each term that the index has, in or out of scope."""
        counts = {term: self._frequency(term) for term in terms}
        return {t: _idf(t, n, len(self._corpus.owner)) for t, n in counts.items() if n}

    def score(self, terms: Sequence[str]) -> Wording:
        """Terms are read rarest first. Those past the budget are too common to tell much."""
        corpus = self._corpus
        owners = corpus.owner[corpus.in_scope]
        lengths = np.bincount(owners, corpus.length[corpus.in_scope], corpus.size)
        whole, pieces = (
            _Tally(lengths, lengths),
            _Tally(corpus.length, corpus.length[corpus.in_scope]),
        )
        spent, matched = 0, np.zeros(corpus.size)
        for count, term in sorted((self._frequency(term), term) for term in terms):
            if count and spent <= POSTINGS_BUDGET:
                spent += count
                places, counts = self._postings(term)
                pieces.add(term, places, counts)
                summed = np.bincount(corpus.owner[places], counts)
                holders = np.flatnonzero(summed)
                whole.add(term, holders, summed[holders])
                matched[holders] += 1
        total = (whole.total + corpus.best(pieces.total)) / 2
        others = whole.total - whole.strongest + corpus.best(pieces.total - pieces.strongest)
        return Wording(terms, total, others / 2, matched / max(len(terms), 1), pieces.total)

    def _frequency(self, term: str) -> int:
        with _reading():
            return sum(segment.frequency(term) for _, segment in self._segments)

    def _postings(self, term: str) -> tuple[Ints, Scores]:
        with _reading():
            blocks = [
                (np.array(ids, np.intp) + first, np.array(counts, np.float64))
                for first, segment in self._segments
                for ids, counts in segment.postings(term)
            ]
            places, counts = map(np.concatenate, zip(*blocks, strict=True))
            visible = self._corpus.owner[places] >= 0
            return places[visible], counts[visible]


class _Tally:
    """BM25 sums for memories or for passages."""

    def __init__(self, lengths: Ints | Scores, visible_lengths: Ints | Scores) -> None:
        self._damping = K1 * (1 - B + B * lengths / max(1, visible_lengths.mean()))
        self._population = len(visible_lengths)
        self.total, self.strongest = np.zeros(len(lengths)), np.zeros(len(lengths))

    def add(self, term: str, places: Ints, counts: Ints | Scores) -> None:
        weight = _idf(term, len(places), self._population)
        gains = weight * counts * (K1 + 1) / (counts + self._damping[places])
        self.total[places] += gains
        self.strongest[places] = np.maximum(self.strongest[places], gains)


def _idf(term: str, holders: int, population: int) -> float:
    """From 0 to 1: a term must be rare both here and in ordinary talk about code."""

    def rare(among: int, of: int) -> float:
        return math.log((of + 1) / min(max(among, 1), of)) / math.log(of + 1)

    here = rare(holders, population + _PRIOR_MEMORIES)
    return here * rare(1 + background.frequency(term), background.size())


@contextmanager
def lane(corpus: Corpus) -> Iterator[Lane]:
    with ExitStack() as stack:
        with _reading():
            segments = [
                (first, stack.enter_context(closing(keywords.Segment(folder))))
                for first, folder in corpus.segments
            ]
        yield Lane(corpus, segments)


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Whoosh raises many kinds for a damaged or vanished file
        raise catalog.Damaged(f"the keyword index is unreadable: {error!r}") from error
