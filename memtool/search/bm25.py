"""Compare a prompt with the memories by keywords: BM25 over the memories in scope."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from memtool.index import background
from memtool.index.keywords import Postings
from memtool.search.corpus import Corpus, Ints, Scores

K1 = 0.9  # how soon repeats of a term stop counting
B = 0.2  # how much a long text is marked down


class _Occurrences(NamedTuple):
    """Parallel arrays, sorted by term: which term occurs in which document, and how often.

    A document is a memory or a passage.
    """

    terms: Ints
    documents: Ints
    counts: np.ndarray


class Keywords(NamedTuple):
    """Each memory's keyword scores. A rare term that occurs once is worth 1, in any store."""

    terms: Sequence[str]
    total: Scores
    without_strongest: Scores  # leaves out each memory's strongest term, as one is often chance
    coverage: Scores  # the share of the terms that the memory has
    by_passage: Scores
    in_memories: _Occurrences

    def terms_in(self, number: int) -> list[str]:
        """Return those of the terms that this memory has."""
        found = self.in_memories.terms[self.in_memories.documents == number]
        return [self.terms[n] for n in found.tolist()]


def score(corpus: Corpus, postings: Mapping[str, Postings], terms: Sequence[str]) -> Keywords:
    """Score each memory by the mean of two BM25 scores: its own, and its best passage's."""
    in_passages = _in_passages(corpus, postings, terms)
    in_memories = _in_memories(corpus, in_passages)
    by_passage, strongest_in_passage = _bm25(
        in_passages, terms, corpus.length, len(corpus.in_scope)
    )
    by_memory, strongest = _bm25(in_memories, terms, corpus.memory_length, corpus.size)

    total = by_memory + corpus.best(by_passage)
    without_strongest = by_memory - strongest + corpus.best(by_passage - strongest_in_passage)
    matched_terms = np.bincount(in_memories.documents, minlength=corpus.size)
    coverage = matched_terms / max(len(terms), 1)
    return Keywords(terms, total / 2, without_strongest / 2, coverage, by_passage, in_memories)


def _in_passages(
    corpus: Corpus, postings: Mapping[str, Postings], terms: Sequence[str]
) -> _Occurrences:
    """Return where the terms occur in the passages that are in scope."""
    nowhere = Postings(np.zeros(0, np.intp), np.zeros(0, np.float32))
    # NumPy cannot join no arrays at all.
    found = [postings.get(term, nowhere) for term in terms] or [nowhere]
    passages = np.concatenate([one.passages for one in found])
    counts = np.concatenate([one.counts for one in found])
    term_numbers = np.repeat(np.arange(len(found)), [len(one.passages) for one in found])
    in_scope = corpus.owner[passages] >= 0
    return _Occurrences(term_numbers[in_scope], passages[in_scope], counts[in_scope])


def _in_memories(corpus: Corpus, in_passages: _Occurrences) -> _Occurrences:
    """Add up each term's occurrences in the passages of one memory, which are consecutive."""
    memories = corpus.owner[in_passages.documents]
    pairs = in_passages.terms * corpus.size + memories  # one number for a term and a memory
    starts = np.flatnonzero(np.diff(pairs, prepend=-1))
    counts = np.add.reduceat(in_passages.counts, starts)
    return _Occurrences(in_passages.terms[starts], memories[starts], counts)


def _bm25(
    occurrences: _Occurrences, terms: Sequence[str], lengths: np.ndarray, population: int
) -> tuple[Scores, Scores]:
    """Return each document's BM25 sum, and its strongest term's part of that sum."""
    rarities = np.zeros(len(terms))
    for number, holders in enumerate(np.bincount(occurrences.terms).tolist()):
        if holders > 0:
            rarities[number] = background.rarity(terms[number], holders, population)
    mean_length = max(1, lengths.sum() / population)
    damping = K1 * (1 - B + B * lengths[occurrences.documents] / mean_length)
    counts = occurrences.counts
    gains = rarities[occurrences.terms] * counts * (K1 + 1) / (counts + damping)

    total = np.zeros(len(lengths))
    np.add.at(total, occurrences.documents, gains)
    strongest = np.zeros(len(lengths))
    np.maximum.at(strongest, occurrences.documents, gains)
    return total, strongest
