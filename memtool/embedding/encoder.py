"""A BERT-family encoder in NumPy, over memory-mapped weights."""

import json
import math
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memtool import caches
from memtool.embedding.embedder import MANIFEST, Unavailable
from memtool.embedding.tokenizer import Tokenizer

Floats = NDArray[np.float32]

WEIGHTS = "weights.f32"
TOKEN_TABLE = "tokens.bin"
_BATCH_TOKENS = 1280
_REMEMBERED = 16
_FEW_TOKENS, _BLOCK_ROWS = 40, 16
_CACHED_VALUES = 49_152  # so many stay in the processor's cache from one operation to the next


def as_float32(values: NDArray[Any]) -> Floats:
    """Widen stored weights. 16-bit integers hold bfloat16, the top half of a float32."""
    if values.dtype.kind == "u":
        return (values.astype(np.uint32) << 16).view(np.float32)
    return values.astype(np.float32)


def unit(vectors: Floats) -> Floats:
    length = np.sqrt((vectors * vectors).sum(-1, keepdims=True))
    scaled: Floats = vectors / np.maximum(length, 1e-12)
    return scaled


def mapped(path: Path, dtype: str = "<f4") -> NDArray[Any]:
    """A file as a read-only array of whole items."""
    data = caches.mapped(path)
    return np.frombuffer(data, dtype, len(data) // np.dtype(dtype).itemsize)


@contextmanager
def _reading(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, KeyError, sqlite3.Error) as error:
        fix = f"delete {folder} and run `memtool init`"
        raise Unavailable(f"the model's files are damaged ({error})", fix) from None


class Encoder:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._last: dict[str, Floats] = {}  # a new memory is embedded, and then looked up
        with _reading(folder):
            self._facts = facts = json.loads((folder / MANIFEST).read_bytes())
            self.key: str = facts["key"]
            self._recipe = facts.get("recipe", {})
            self.tokenizer = Tokenizer(folder, facts["tokenizer"])
            flat = mapped(folder / WEIGHTS)
            self._weights = {
                name: flat[offset : offset + math.prod(shape)].reshape(shape)
                for name, (offset, *shape) in facts["weights"].items()
            }

    def embed(self, texts: Sequence[str], query: bool = False) -> Floats:
        prefix = self._recipe.get("query_prefix" if query else "passage_prefix", "")
        texts = [prefix + text for text in texts]
        if self._recipe.get("lower_case"):
            texts = [text.lower() for text in texts]
        length = self._recipe.get("length", len(self._weights["positions"]))
        known = self._last
        if new := [text for text in dict.fromkeys(texts) if text not in known]:
            with _reading(self._folder):
                made = self._in_batches(self.tokenizer.encode(new, length))
            known = known | dict(zip(new, made, strict=True))
            self._last = dict([*known.items()][-_REMEMBERED:])
        return np.array([known[text] for text in texts])

    def _in_batches(self, encoded: list[list[int]]) -> Floats:
        """Texts of one length are put side by side, so that attention takes them in one step."""
        order = sorted(range(len(encoded)), key=lambda n: len(encoded[n]))
        batches: list[list[list[int]]] = []
        room = 0
        for n in order:
            if len(encoded[n]) > room:
                batches.append([])
                room = _BATCH_TOKENS
            batches[-1].append(encoded[n])
            room -= len(encoded[n])
        if len(batches) == 1:
            made = self._forward(batches[0])
        else:
            from concurrent.futures import ThreadPoolExecutor

            # Batches run side by side only where BLAS has no threads of its own to compete with.
            workers = min(os.cpu_count() or 1, 8) if os.getenv("OPENBLAS_NUM_THREADS") == "1" else 1
            with ThreadPoolExecutor(workers) as pool:
                made = np.concatenate(list(pool.map(self._forward, batches)))
        vectors = np.empty_like(made)
        vectors[order] = made
        return vectors

    def _forward(self, batch: list[list[int]]) -> Floats:
        """The texts' tokens are stacked without padding; only attention looks at each apart."""
        groups = [(len(list(texts)), length) for length, texts in groupby(map(len, batch))]
        x = self._tokens([n for ids in batch for n in ids])
        for texts in _split(x, groups):
            texts += self._weights["positions"][: texts.shape[1]]
        x = self._norm(x, "input_norm")
        for n in range(self._facts["layers"]):
            # The keys' bias would add the same to each of a query's scores, to no effect.
            keys = _split(self._product(x, f"{n}.key"), groups)
            values = _split(self._linear(x, f"{n}.value"), groups)
            if n == self._facts["layers"] - 1 and self._facts["first_token_pooling"]:
                x = np.concatenate([texts[:, 0] for texts in _split(x, groups)])
                groups = [(count, 1) for count, _ in groups]  # nothing else is read from here on
            queries = _split(self._linear(x, f"{n}.query"), groups)
            attended = np.empty(x.shape, np.float32)
            for parts in zip(queries, keys, values, _split(attended, groups), strict=True):
                self._attend(*parts)
            x += self._linear(attended, f"{n}.merge")
            x = self._norm(x, f"{n}.attention_norm")
            x += self._linear(_gelu(self._linear(x, f"{n}.expand")), f"{n}.reduce")
            x = self._norm(x, f"{n}.output_norm")
        pool = np.max if self._recipe.get("max_pooling") else np.mean
        return unit(np.concatenate([pool(texts, 1) for texts in _split(x, groups)]))

    def _tokens(self, ids: list[int]) -> Floats:
        """Rows are read, not mapped: each mapped row would pull its neighbours into memory."""
        dtype = np.dtype(self._facts["table"]["dtype"])
        width = self._facts["table"]["width"]
        rows = {}
        with (self._folder / TOKEN_TABLE).open("rb", buffering=0) as file:
            for n in set(ids):
                file.seek(n * width * dtype.itemsize)
                rows[n] = file.read(width * dtype.itemsize)
        stored = np.frombuffer(b"".join(rows[n] for n in ids), dtype)
        return as_float32(stored).reshape(len(ids), width)

    def _attend(self, queries: Floats, keys: Floats, values: Floats, out: Floats) -> None:
        """Each array's axes are text, token and feature."""
        q, k, v, mixed = (
            part.reshape(*part.shape[:2], self._facts["heads"], -1).transpose(0, 2, 1, 3)
            for part in (queries, keys, values, out)
        )
        # With the keys on the first axis, NumPy takes their maximum and their sum much faster.
        scores = np.empty((k.shape[2], *q.shape[:3]), np.float32)
        queries *= 1 / math.sqrt(q.shape[-1])
        np.matmul(k, q.mT, out=scores.transpose(1, 2, 0, 3))
        scores -= scores.max(0)
        np.exp(scores, out=scores)
        scores *= 1 / scores.sum(0)
        np.matmul(scores.transpose(1, 2, 3, 0), v, out=mixed)

    def _product(self, x: Floats, name: str) -> Floats:
        weights = self._weights[name]
        if len(x) > _FEW_TOKENS or not _has_small_kernels():
            return x @ weights.T
        blocks = weights.reshape(-1, math.gcd(len(weights), _BLOCK_ROWS), x.shape[1])
        return (blocks @ x.T).reshape(len(weights), -1).T.copy()

    def _linear(self, x: Floats, name: str) -> Floats:
        y = self._product(x, name)
        y += self._weights[f"{name}.bias"]
        return y

    def _norm(self, x: Floats, name: str) -> Floats:
        width = x.shape[1]
        x -= (x @ np.full(width, 1 / width, np.float32))[:, None]
        x *= 1 / np.sqrt(np.vecdot(x, x) / width + self._facts["epsilon"])[:, None]
        x *= self._weights[name]
        x += self._weights[f"{name}.bias"]
        return x


@cache
def _has_small_kernels() -> bool:
    """With AVX-512, OpenBLAS multiplies small blocks where they lie. For a few tokens, that is
    quicker than its usual way, which first copies all the weights.
    """
    found = np.show_config("dicts").get("SIMD Extensions", {}).get("found", ())
    return not os.getenv("OPENBLAS_CORETYPE") and ("X86_V4" in found or "AVX512_SKX" in found)


def _split(x: Floats, groups: list[tuple[int, int]]) -> list[Floats]:
    """A view of the stacked tokens for each group, which is so many texts of such a length."""
    views, start = [], 0
    for count, length in groups:
        views.append(x[start : start + count * length].reshape(count, length, -1))
        start += count * length
    return views


def _gelu(rows: Floats) -> Floats:
    """In place. NumPy has no erf; this tanh of a polynomial is within 0.0001 of the function."""
    step = _CACHED_VALUES // rows.shape[1]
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
    return rows
