"""A BERT-family encoder in NumPy, over memory-mapped weights."""

import json
import math
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memtool import caches, platforms
from memtool.embedding.embedder import MANIFEST, Unavailable
from memtool.embedding.tokenizer import Tokenizer

Floats = NDArray[np.float32]

WEIGHTS = "weights.f32"
TOKEN_TABLE = "tokens.bin"
_BATCH_TOKENS = 1280
_MAX_THREADS = 8
_CACHED_TEXTS = 16
_GELU_CHUNK = 49_152  # so many values stay in the processor's cache from one operation to the next

# The shape of a batch: for each run of texts of one length, how many there are and that length.
_Groups = list[tuple[int, int]]

platforms.hide_false_numpy_warnings()  # whatever multiplies vectors imports this module


def as_float32(values: NDArray[Any]) -> Floats:
    """Widen stored weights. 16-bit integers hold bfloat16, the top half of a float32."""
    if values.dtype.kind == "u":
        return (values.astype(np.uint32) << 16).view(np.float32)
    return values.astype(np.float32)


def unit(vectors: Floats) -> Floats:
    """Return the vectors scaled to a length of 1."""
    length = np.sqrt((vectors * vectors).sum(-1, keepdims=True))
    scaled: Floats = vectors / np.maximum(length, 1e-12)
    return scaled


def mapped(path: Path, dtype: str = "<f4") -> NDArray[Any]:
    """Return a file as a read-only array of whole items."""
    data = caches.mapped(path)
    return np.frombuffer(data, dtype, len(data) // np.dtype(dtype).itemsize)


@contextmanager
def _reporting_damage(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, KeyError, sqlite3.Error) as error:
        fix = f"delete {folder} and run `memtool init`"
        raise Unavailable(f"the model's files are damaged ({error})", fix) from None


class Encoder:
    """An `Embedder` that runs a model which `install` has converted into this folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._recent: dict[str, Floats] = {}  # `add` embeds a new memory, and then looks it up
        with _reporting_damage(folder):
            self._manifest = json.loads((folder / MANIFEST).read_bytes())
            self.key: str = self._manifest["key"]
            self._recipe = self._manifest.get("recipe", {})
            self.tokenizer = Tokenizer(folder, self._manifest["tokenizer"])
            flat = mapped(folder / WEIGHTS)
            self._weights: dict[str, Floats] = {}
            for name, (offset, *shape) in self._manifest["weights"].items():
                self._weights[name] = flat[offset : offset + math.prod(shape)].reshape(shape)
            for name in self._manifest.get("transposed", ()):
                self._weights[name] = self._weights[name].T

    def embed(self, texts: Sequence[str], query: bool = False) -> Floats:
        prefix = self._recipe.get("query_prefix" if query else "passage_prefix", "")
        texts = [prefix + text for text in texts]
        if self._recipe.get("lower_case"):
            texts = [text.lower() for text in texts]

        vectors = dict(self._recent)  # a copy, so that threads need no lock
        new = [text for text in dict.fromkeys(texts) if text not in vectors]
        if new:
            max_tokens = self._recipe.get("length", len(self._weights["positions"]))
            with _reporting_damage(self._folder):
                made = self._embed_ids(self.tokenizer.encode(new, max_tokens))
            vectors.update(zip(new, made, strict=True))
            self._recent = dict(list(vectors.items())[-_CACHED_TEXTS:])
        return np.array([vectors[text] for text in texts])

    def _embed_ids(self, encoded: list[list[int]]) -> Floats:
        """Return a vector for each list of token ids."""
        # Texts of one length go side by side, so that attention takes them in one step.
        order = sorted(range(len(encoded)), key=lambda n: len(encoded[n]))
        batches = _batches([encoded[n] for n in order])
        if len(batches) == 1:
            made = self._forward(batches[0])
        else:
            from concurrent.futures import ThreadPoolExecutor  # a prompt is one batch

            with ThreadPoolExecutor(_thread_count()) as pool:
                made = np.concatenate(list(pool.map(self._forward, batches)))
        vectors = np.empty_like(made)
        vectors[order] = made
        return vectors

    def _forward(self, batch: list[list[int]]) -> Floats:
        """Run the model on a batch, and return a unit vector for each text.

        `x` has a row for each token of all the texts, with no padding. Only attention and pooling
        take the texts apart.
        """
        groups = [(len(list(texts)), length) for length, texts in groupby(batch, key=len)]
        x = self._token_vectors(list(chain.from_iterable(batch)))
        for texts in _split(x, groups):
            texts += self._weights["positions"][: texts.shape[1]]
        x = self._norm(x, "input_norm")

        layers = self._manifest["layers"]
        for layer in range(layers):
            # The keys' bias would add the same to each of a query's scores, to no effect.
            keys = _split(self._product(x, f"{layer}.key"), groups)
            values = _split(self._linear(x, f"{layer}.value"), groups)
            if layer == layers - 1 and self._manifest["first_token_pooling"]:
                # From here on, only each text's first token is read.
                x = np.concatenate([texts[:, 0] for texts in _split(x, groups)])
                groups = [(count, 1) for count, _ in groups]
            queries = _split(self._linear(x, f"{layer}.query"), groups)
            attended = np.empty(x.shape, np.float32)
            for group, out in enumerate(_split(attended, groups)):
                self._attend(queries[group], keys[group], values[group], out)
            x += self._linear(attended, f"{layer}.merge")
            x = self._norm(x, f"{layer}.attention_norm")

            expanded = self._linear(x, f"{layer}.expand")
            _apply_gelu(expanded)
            x += self._linear(expanded, f"{layer}.reduce")
            x = self._norm(x, f"{layer}.output_norm")

        pool = np.max if self._recipe.get("max_pooling") else np.mean
        return unit(np.concatenate([pool(texts, 1) for texts in _split(x, groups)]))

    def _token_vectors(self, ids: list[int]) -> Floats:
        """Return the token table's row for each id."""
        dtype = np.dtype(self._manifest["table"]["dtype"])
        width = self._manifest["table"]["width"]
        row_bytes = width * dtype.itemsize
        rows = {}
        # Rows are read, not mapped: each mapped row would pull its neighbours into memory.
        with (self._folder / TOKEN_TABLE).open("rb", buffering=0) as file:
            for token in set(ids):
                file.seek(token * row_bytes)
                rows[token] = file.read(row_bytes)
        stored = np.frombuffer(b"".join(rows[token] for token in ids), dtype)
        return as_float32(stored).reshape(len(ids), width)

    def _attend(self, queries: Floats, keys: Floats, values: Floats, out: Floats) -> None:
        """Write the attention's result to `out`. Each array's axes are text, token and feature."""
        q = self._by_head(queries)
        k = self._by_head(keys)
        # With the keys on the first axis, NumPy takes their maximum and their sum much faster.
        scores = np.empty((k.shape[2], *q.shape[:3]), np.float32)
        queries *= 1 / math.sqrt(q.shape[-1])
        np.matmul(k, q.mT, out=scores.transpose(1, 2, 0, 3))
        # The softmax over the keys, in place.
        scores -= scores.max(0)
        np.exp(scores, out=scores)
        scores *= 1 / scores.sum(0)
        np.matmul(scores.transpose(1, 2, 3, 0), self._by_head(values), out=self._by_head(out))

    def _by_head(self, x: Floats) -> Floats:
        """Return a view whose axes are text, head, token and feature."""
        texts, tokens, _ = x.shape
        return x.reshape(texts, tokens, self._manifest["heads"], -1).transpose(0, 2, 1, 3)

    def _product(self, x: Floats, name: str) -> Floats:
        return x @ self._weights[name].T

    def _linear(self, x: Floats, name: str) -> Floats:
        y = self._product(x, name)
        y += self._weights[f"{name}.bias"]
        return y

    def _norm(self, x: Floats, name: str) -> Floats:
        """Apply a layer normalisation in place, and return `x`."""
        width = x.shape[1]
        means = x @ np.full(width, 1 / width, np.float32)  # quicker than `x.mean(1)`
        x -= means[:, None]
        variances = np.vecdot(x, x) / width
        x *= 1 / np.sqrt(variances + self._manifest["epsilon"])[:, None]
        x *= self._weights[name]
        x += self._weights[f"{name}.bias"]
        return x


def _batches(encoded: list[list[int]]) -> list[list[list[int]]]:
    """Cut the texts into runs of at most `_BATCH_TOKENS` tokens."""
    batches: list[list[list[int]]] = []
    room = 0
    for ids in encoded:
        if len(ids) > room:
            batches.append([])
            room = _BATCH_TOKENS
        batches[-1].append(ids)
        room -= len(ids)
    return batches


def _thread_count() -> int:
    """Return how many batches to run at once. They must not compete with BLAS's own threads."""
    if os.getenv("OPENBLAS_NUM_THREADS") != "1":
        return 1
    return min(os.cpu_count() or 1, _MAX_THREADS)


def _split(x: Floats, groups: _Groups) -> list[Floats]:
    """Return a view of each group's rows, whose axes are text, token and feature."""
    views = []
    start = 0
    for count, length in groups:
        views.append(x[start : start + count * length].reshape(count, length, -1))
        start += count * length
    return views


def _apply_gelu(rows: Floats) -> None:
    """Apply GELU in place, as x/2 * (1 + tanh(p(x))) for an odd polynomial p.

    NumPy has no erf. This is within 0.0001 of the exact function.
    """
    step = _GELU_CHUNK // rows.shape[1]
    for start in range(0, len(rows), step):
        x = rows[start : start + step]
        square = x * x
        square.clip(0, 50, out=square)
        y = square * np.float32(-0.000351517)
        y += 0.0370056
        y *= square
        y += 0.797508
        y *= x
        np.tanh(y, out=y)
        y += 1
        x *= y
        x *= 0.5
