"""The vector lane: keep the vectors up to date, and compare a prompt with them."""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from memtool import files
from memtool.retrieval import background, model, vectors
from memtool.retrieval.catalog import Snapshot
from memtool.retrieval.corpus import Corpus, Scores
from memtool.retrieval.index import PATIENCE, Index
from memtool.retrieval.model.encoder import Floats
from memtool.store.settings import Settings

QUICK_BYTES = 2000
# What is near every prompt, or near every memory in scope, is that much less of a match.
PROMPT_CENTRING, STORE_CENTRING = 0.3, 0.5
_PRIOR_MEMORIES, _SAMPLE = 30, 1000


class Model(NamedTuple):
    embedder: model.Embedder
    prompts: Floats  # the background's
    memories: Floats

    @property
    def width(self) -> int:
        return int(self.prompts.shape[1])


class Meaning(NamedTuple):
    """Likeness in standard deviations above that of an unrelated pair; NaN without a vector."""

    by_part: Scores  # a row for each part of the prompt, a column for each passage
    vectors: Sequence[tuple[int, Floats]]  # each store's first passage, and its vectors

    def vector(self, passage: int) -> Floats | None:
        rows = (m[passage - first] for first, m in self.vectors if 0 <= passage - first < len(m))
        return next(rows, None)


def open_model(settings: Settings, index: Index) -> Model | None:
    """The model with its view of the background, which takes a second or two to make, once."""
    embedder = model.load(settings, timeout=30 if index.patient else 1)
    if embedder is None:
        return None
    prompts = background.lines("prompts")
    texts = [*prompts, *background.lines("memories")]
    name = f"{embedder.key}-{zlib.crc32(''.join(texts).encode()):08x}.f32"
    path = model.cache_root() / "background" / name
    data = files.read(path)
    if not data or len(data) % (4 * len(texts)):
        if not index.patient:
            index.catch_up_later()
            return None
        data = embedder.embed(texts).tobytes()
        with suppress(OSError):
            files.write(path, data)
    known = np.frombuffer(data, np.float32).reshape(len(texts), -1)
    return Model(embedder, known[: len(prompts)], known[len(prompts) :])


def catch_up(index: Index, snapshot: Snapshot, settings: Settings) -> None:
    if opened := open_model(settings, index):
        _current(index, snapshot, opened)


def compare(corpus: Corpus, parts: Sequence[str], settings: Settings) -> Meaning | None:
    """Each part of the prompt against each passage. None with no model."""
    opened = open_model(settings, corpus.views[0].index)
    if opened is None:
        return None
    embedder, prompts, memories = opened
    queries = embedder.embed(parts)
    if queries.shape[1] != opened.width:
        raise model.Unavailable("the model's vectors changed size", "give the new model a new name")
    stores, first = [], 0
    for index, snapshot, _ in corpus.views:
        stores.append((first, _current(index, snapshot, opened)))
        first += snapshot.meta.passages

    sample = corpus.in_scope[:: len(corpus.in_scope) // _SAMPLE + 1]
    sampled = np.concatenate(
        [m[sample[(sample >= at) & (sample < at + len(m))] - at] for at, m in stores]
    )
    centre = (sampled.sum(0) + _PRIOR_MEMORIES * memories.mean(0)) / (
        len(sampled) + _PRIOR_MEMORIES
    )
    shift = PROMPT_CENTRING * prompts.mean(0) + STORE_CENTRING * centre
    unrelated = (prompts - shift) @ memories.T
    queries = (queries - shift).astype(np.float32)

    by_part = np.full((len(parts), len(corpus.owner)), np.nan)
    for first, matrix in stores:
        by_part[:, first : first + len(matrix)] = (matrix @ queries.T).T
    return Meaning((by_part - unrelated.mean()) / max(unrelated.std(), 1e-6), stores)


def _current(index: Index, snapshot: Snapshot, opened: Model) -> Floats:
    """Embed what is new, now if there is time and otherwise in the background."""
    embedder, width = opened.embedder, opened.width
    missing = vectors.missing(snapshot, embedder, width)
    if missing and not index.patient and not vectors.at_most(snapshot, missing, QUICK_BYTES):
        index.catch_up_later()
    elif missing:
        with suppress(files.Busy):
            vectors.fill(snapshot, embedder, width, index.progress, PATIENCE * index.patient)
    return vectors.load(snapshot, embedder, width)
