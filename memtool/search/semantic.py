"""Compare a prompt with the memories by meaning."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from memtool import caches
from memtool.embedding.embedder import Embedder
from memtool.embedding.encoder import Floats
from memtool.index import vector_cache, vectors
from memtool.index.library import Library
from memtool.search.corpus import Corpus, Scores
from memtool.search.long_prompts import Part

# What is near every prompt, or near every memory in scope, is that much less of a match.
PROMPT_CENTRING = 0.3
STORE_CENTRING = 0.5
_PRIOR_MEMORIES = 30  # in a store's centre, the background counts as this many memories
_SAMPLE_SIZE = 1000  # passages, from which a store's centre is taken
_NEAREST_EVERYDAY_PROMPTS = 3

# For each store: the number of its first passage in the corpus, and its vectors.
_StoreVectors = list[tuple[int, Floats]]


class Meaning(NamedTuple):
    """Likeness in standard deviations above that of an unrelated pair; NaN without a vector."""

    by_part: Scores  # a row for each part of the prompt, a column for each passage
    stores: _StoreVectors
    everyday: float  # how much the prompt is like one that needs no memory
    embedder: Embedder
    queries: Floats

    def nearest(self, texts: Sequence[str]) -> str:
        """Embed the texts, and return the one that is most like the prompt."""
        likeness = self.embedder.embed(texts) @ self.queries.T
        return texts[int(likeness.max(1).argmax())]

    def vector(self, passage: int) -> Floats | None:
        """Return a passage's vector, or None if it has not been made yet."""
        for first, matrix in self.stores:
            if first <= passage < first + len(matrix):
                row: Floats = matrix[passage - first]
                return row
        return None


class _Distribution:
    """The mean and the standard deviation of some likenesses."""

    def __init__(self, values: Floats) -> None:
        self.mean = float(values.mean())
        self.deviation = max(float(values.std()), 1e-6)


class _Scale(NamedTuple):
    """What makes likenesses comparable between models and between stores."""

    shift: Floats  # to subtract from a prompt's vector
    unrelated: _Distribution  # of a prompt and a memory that have nothing in common
    everyday: _Distribution  # of two everyday prompts


_scales = caches.Cache[_Scale](2)


def compare(library: Library, corpus: Corpus, parts: Sequence[Part]) -> Meaning | None:
    """Compare each part of the prompt with each passage. Return None if there is no model."""
    model = vectors.open_model(library.settings, library.views[0].index)
    if model is None:
        return None
    queries = model.embedder.embed([part.text for part in parts], query=True)
    vector_cache.check_width(queries[0], model.width)

    stores = []
    first = 0
    for index, snapshot, _ in library.views:
        stores.append((first, vectors.current(index, snapshot, model)))
        first += snapshot.meta.passages
    sizes = tuple(len(matrix) for _, matrix in stores)
    key = (corpus, model.embedder.key, sizes)
    scale = _scales.get(key, lambda: _scale(corpus, model, stores))

    shifted = (queries - scale.shift).astype(np.float32)
    by_part = np.full((len(parts), len(corpus.owner)), np.nan)
    for first, matrix in stores:
        by_part[:, first : first + len(matrix)] = (matrix @ shifted.T).T
    by_part = (by_part - scale.unrelated.mean) / scale.unrelated.deviation
    everyday = _likeness_to_everyday_prompts(parts, queries, model, scale)
    return Meaning(by_part, stores, everyday, model.embedder, shifted)


def _likeness_to_everyday_prompts(
    parts: Sequence[Part], queries: Floats, model: vectors.Model, scale: _Scale
) -> float:
    is_request = [part.request for part in parts]
    if any(is_request):
        queries = queries[is_request]
    likeness = (queries @ model.prompts.T).max(0)
    nearest = np.sort(likeness)[-_NEAREST_EVERYDAY_PROMPTS:]
    return float((nearest.mean() - scale.everyday.mean) / scale.everyday.deviation)


def _scale(corpus: Corpus, model: vectors.Model, stores: _StoreVectors) -> _Scale:
    step = len(corpus.in_scope) // _SAMPLE_SIZE + 1
    sample = corpus.in_scope[::step]
    sampled_by_store = []
    for first, matrix in stores:
        in_store = sample[(sample >= first) & (sample < first + len(matrix))]
        sampled_by_store.append(matrix[in_store - first])
    sampled = np.concatenate(sampled_by_store)

    total = sampled.sum(0) + _PRIOR_MEMORIES * model.memories.mean(0)
    centre = total / (len(sampled) + _PRIOR_MEMORIES)
    shift = PROMPT_CENTRING * model.prompts.mean(0) + STORE_CENTRING * centre
    unrelated = _Distribution((model.prompts - shift) @ model.memories.T)
    everyday = _Distribution(model.prompts[::4] @ model.prompts.T)  # a quarter is sample enough
    return _Scale(shift, unrelated, everyday)
