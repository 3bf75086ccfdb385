"""The keyword lane: BM25 over the memories in scope, from Whoosh's postings."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from memtool.index import background
from memtool.search.corpus import Corpus, Ints, Scores

if TYPE_CHECKING:
    from memtool.search.postings import Postings

K1, B = 0.9, 0.2


class Keywords(NamedTuple):
    """A rare term that occurs once is worth 1, in a store of any size.

    One shared word is often chance, so `others` leaves out each memory's strongest term.
    """

    terms: Sequence[str]
    total: Scores
    others: Scores
    coverage: Scores  # the share of the terms that the memory has
    by_passage: Scores


def score(corpus: Corpus, postings: Postings, terms: Sequence[str]) -> Keywords:
    """The mean of two scores: the whole memory's and its best passage's."""
    visible_lengths = corpus.length[corpus.in_scope]
    lengths = np.bincount(corpus.owner[corpus.in_scope], visible_lengths, corpus.size)
    whole, pieces = _Tally(lengths, lengths), _Tally(corpus.length, visible_lengths)
    matched = np.zeros(corpus.size)
    for blocks, term in ((postings[term], term) for term in terms if term in postings):
        places = np.concatenate([np.frombuffer(ids, np.intc) + first for first, ids, _ in blocks])
        counts = np.frombuffer(b"".join(block[2] for block in blocks), np.float32)
        visible = corpus.owner[places] >= 0
        places, counts = places[visible], counts[visible]
        pieces.add(term, places, counts)
        owners = corpus.owner[places]
        starts = np.flatnonzero(np.diff(owners, prepend=-1))
        whole.add(term, owners[starts], np.add.reduceat(counts, starts))
        matched[owners[starts]] += 1
    total = whole.total + corpus.best(pieces.total)
    others = whole.total - whole.strongest + corpus.best(pieces.total - pieces.strongest)
    return Keywords(terms, total / 2, others / 2, matched / max(len(terms), 1), pieces.total)


class _Tally:
    """BM25 sums for memories or for passages."""

    def __init__(self, lengths: np.ndarray, visible_lengths: np.ndarray) -> None:
        self._lengths, self._usual = lengths, max(1, visible_lengths.mean())
        self._population = len(visible_lengths)
        self.total, self.strongest = np.zeros(len(lengths)), np.zeros(len(lengths))

    def add(self, term: str, places: Ints, counts: np.ndarray) -> None:
        weight = background.rarity(term, len(places), self._population)
        damping = K1 * (1 - B + B * self._lengths[places] / self._usual)
        gains = weight * counts * (K1 + 1) / (counts + damping)
        self.total[places] += gains
        self.strongest[places] = np.maximum(self.strongest[places], gains)
