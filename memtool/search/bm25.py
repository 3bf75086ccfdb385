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


class _Entries(NamedTuple):
    """Which term occurs in which memory or passage, and how often. They are in order of term."""

    terms: Ints
    places: Ints
    counts: np.ndarray


class Keywords(NamedTuple):
    """A rare term that occurs once is worth 1, in a store of any size.

    One shared word is often chance, so `others` leaves out each memory's strongest term.
    """

    terms: Sequence[str]
    total: Scores
    others: Scores
    coverage: Scores  # the share of the terms that the memory has
    by_passage: Scores
    in_memories: _Entries

    def terms_in(self, number: int) -> list[str]:
        """Those of the terms that a memory has."""
        found = self.in_memories.terms[self.in_memories.places == number]
        return [self.terms[n] for n in found.tolist()]


def score(corpus: Corpus, postings: Postings, terms: Sequence[str]) -> Keywords:
    """The mean of two scores: the whole memory's and its best passage's."""
    blocks = [(n, block) for n, term in enumerate(terms) for block in postings.get(term, ())]
    places = np.frombuffer(b"".join(ids for _, (_, ids, _) in blocks), np.intc)
    counts = np.frombuffer(b"".join(block[2] for _, block in blocks), np.float32)
    sizes = [len(ids) // places.itemsize for _, (_, ids, _) in blocks]
    of_term, firsts = np.repeat(
        np.array([(n, block[0]) for n, block in blocks], np.intp).reshape(-1, 2), sizes, 0
    ).T
    visible = corpus.owner[places + firsts] >= 0
    in_passages = _Entries(of_term[visible], (places + firsts)[visible], counts[visible])
    owners = corpus.owner[in_passages.places]
    starts = np.flatnonzero(np.diff(in_passages.terms * corpus.size + owners, prepend=-1))
    summed = np.add.reduceat(in_passages.counts, starts)
    in_memories = _Entries(in_passages.terms[starts], owners[starts], summed)

    pieces, best_in_piece = _tally(in_passages, terms, corpus.length, len(corpus.in_scope))
    whole, best = _tally(in_memories, terms, corpus.memory_length, corpus.size)
    total = whole + corpus.best(pieces)
    others = whole - best + corpus.best(pieces - best_in_piece)
    matched = np.bincount(in_memories.places, minlength=corpus.size)
    return Keywords(terms, total / 2, others / 2, matched / max(len(terms), 1), pieces, in_memories)


def _tally(
    entries: _Entries, terms: Sequence[str], lengths: np.ndarray, population: int
) -> tuple[Scores, Scores]:
    """For each memory or passage, its BM25 sum and its strongest term's part of that."""
    holders = np.bincount(entries.terms, minlength=len(terms)).tolist()
    rarities = [
        n and background.rarity(t, n, population) for t, n in zip(terms, holders, strict=True)
    ]
    damping = K1 * (1 - B + B * lengths[entries.places] / max(1, lengths.sum() / population))
    counts = entries.counts
    gains = np.array(rarities)[entries.terms] * counts * (K1 + 1) / (counts + damping)
    total, strongest = np.zeros((2, len(lengths)))
    np.add.at(total, entries.places, gains)
    np.maximum.at(strongest, entries.places, gains)
    return total, strongest
