"""Compare a prompt with the memories by meaning."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from memtool import caches
from memtool.embedding.embedder import Embedder, Unavailable
from memtool.embedding.encoder import Floats
from memtool.index import vectors
from memtool.index.library import Library
from memtool.index.vectors import open_model
from memtool.search.corpus import Corpus, Scores
from memtool.search.long_prompts import Part

# What is near every prompt, or near every memory in scope, is that much less of a match.
PROMPT_CENTRING, STORE_CENTRING = 0.3, 0.5
_PRIOR_MEMORIES, _SAMPLE = 30, 1000


class Meaning(NamedTuple):
    """Likeness in standard deviations above that of an unrelated pair; NaN without a vector."""

    by_part: Scores  # a row for each part of the prompt, a column for each passage
    vectors: Sequence[tuple[int, Floats]]  # each store's first passage, and its vectors
    everyday: float  # how much the prompt is like one that needs no memory
    embedder: Embedder
    queries: Floats

    def nearest(self, texts: Sequence[str]) -> str:
        """The one that is most like the prompt. They are embedded for this."""
        return texts[int((self.embedder.embed(texts) @ self.queries.T).max(1).argmax())]

    def vector(self, passage: int) -> Floats | None:
        rows = (m[passage - first] for first, m in self.vectors if 0 <= passage - first < len(m))
        return next(rows, None)


class _Scale(NamedTuple):
    """What to take from a prompt's vector, and the mean and deviation of two kinds of likeness."""

    shift: Floats
    unrelated: tuple[float, float]  # of a prompt and a memory
    usual: tuple[float, float]  # of two everyday prompts


_scales = caches.Cache[_Scale](2)


def compare(library: Library, corpus: Corpus, parts: Sequence[Part]) -> Meaning | None:
    """Each part of the prompt against each passage. None with no model."""
    opened = open_model(library.settings, library.views[0].index)
    if opened is None:
        return None
    embedder, prompts, _ = opened
    queries = embedder.embed([part.text for part in parts], query=True)
    if queries.shape[1] != opened.width:
        raise Unavailable("the model's vectors changed size", "give the new model a new name")
    stores, first = [], 0
    for index, snapshot, _ in library.views:
        stores.append((first, vectors.current(index, snapshot, opened)))
        first += snapshot.meta.passages

    key = corpus, embedder.key, *(len(matrix) for _, matrix in stores)
    scale = _scales.get(key, lambda: _scale(corpus, opened, stores))
    asking = queries[[part.request for part in parts]]
    nearest = (asking if len(asking) else queries) @ prompts.T
    everyday = (np.sort(nearest.max(0))[-3:].mean() - scale.usual[0]) / scale.usual[1]
    queries = (queries - scale.shift).astype(np.float32)

    by_part = np.full((len(parts), len(corpus.owner)), np.nan)
    for first, matrix in stores:
        by_part[:, first : first + len(matrix)] = (matrix @ queries.T).T
    by_part = (by_part - scale.unrelated[0]) / scale.unrelated[1]
    return Meaning(by_part, stores, float(everyday), embedder, queries)


def _scale(corpus: Corpus, opened: vectors.Model, stores: list[tuple[int, Floats]]) -> _Scale:
    _, prompts, memories = opened
    sample = corpus.in_scope[:: len(corpus.in_scope) // _SAMPLE + 1]
    sampled = np.concatenate(
        [m[sample[(sample >= at) & (sample < at + len(m))] - at] for at, m in stores]
    )
    total = sampled.sum(0) + _PRIOR_MEMORIES * memories.mean(0)
    centre = total / (len(sampled) + _PRIOR_MEMORIES)
    shift = PROMPT_CENTRING * prompts.mean(0) + STORE_CENTRING * centre
    return _Scale(shift, _spread((prompts - shift) @ memories.T), _spread(prompts[::4] @ prompts.T))


def _spread(values: Floats) -> tuple[float, float]:
    return float(values.mean()), max(float(values.std()), 1e-6)
