"""A BERT-family encoder in NumPy, over memory-mapped weights."""

import json
import math
import mmap
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memtool.embedding.embedder import MANIFEST, Unavailable
from memtool.embedding.tokenizer import Tokenizer

Floats = NDArray[np.float32]

WEIGHTS = "weights.f32"
TOKEN_TABLE = "tokens.bin"
_BATCH_TOKENS = 768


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
    with path.open("rb") as file:
        data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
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
        with _reading(self._folder):
            return self._in_batches(self.tokenizer.encode(texts, length))

    def _in_batches(self, encoded: list[list[int]]) -> Floats:
        batches: list[list[list[int]]] = [[]]
        for ids in encoded:
            if batches[-1] and sum(map(len, batches[-1])) + len(ids) > _BATCH_TOKENS:
                batches.append([])
            batches[-1].append(ids)
        if len(batches) == 1:
            return self._forward(batches[0])
        from concurrent.futures import ThreadPoolExecutor

        # Batches run side by side only where BLAS has no threads of its own to compete with.
        workers = min(os.cpu_count() or 1, 8) if os.getenv("OPENBLAS_NUM_THREADS") == "1" else 1
        with ThreadPoolExecutor(workers) as pool:
            return np.concatenate(list(pool.map(self._forward, batches)))

    def _forward(self, batch: list[list[int]]) -> Floats:
        """The texts' tokens are stacked without padding; only attention looks at each apart."""
        ends = np.cumsum([len(ids) for ids in batch]).tolist()
        spans = [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]
        x = self._tokens([n for ids in batch for n in ids])
        x += np.concatenate([self._weights["positions"][: len(ids)] for ids in batch])
        x = self._norm(x, "input_norm")
        askers = spans
        for n in range(self._facts["layers"]):
            keys, values = self._linear(x, f"{n}.key"), self._linear(x, f"{n}.value")
            if n == self._facts["layers"] - 1 and self._facts["first_token_pooling"]:
                x = x[[span.start for span in spans]]  # nothing else is read after this layer
                askers = [slice(row, row + 1) for row in range(len(batch))]
            queries = self._linear(x, f"{n}.query")
            attended = np.concatenate(
                [
                    self._attend(queries[asker], keys[span], values[span])
                    for asker, span in zip(askers, spans, strict=True)
                ]
            )
            x = self._norm(x + self._linear(attended, f"{n}.merge"), f"{n}.attention_norm")
            expanded = _gelu(self._linear(x, f"{n}.expand"))
            x = self._norm(x + self._linear(expanded, f"{n}.reduce"), f"{n}.output_norm")
        pool = np.max if self._recipe.get("max_pooling") else np.mean
        return unit(np.stack([pool(x[asker], 0) for asker in askers]))

    def _tokens(self, ids: list[int]) -> Floats:
        """Rows are read, not mapped: each mapped row would pull its neighbours into memory."""
        dtype = np.dtype(self._facts["table"]["dtype"])
        size = dtype.itemsize * self._facts["table"]["width"]
        rows = []
        with (self._folder / TOKEN_TABLE).open("rb", buffering=0) as file:
            for n in ids:
                file.seek(n * size)
                rows.append(file.read(size))
        return as_float32(np.frombuffer(b"".join(rows), dtype)).reshape(len(ids), -1)

    def _attend(self, queries: Floats, keys: Floats, values: Floats) -> Floats:
        q, k, v = (
            part.reshape(len(part), self._facts["heads"], -1).transpose(1, 0, 2)
            for part in (queries, keys, values)
        )
        scores = (q / math.sqrt(q.shape[-1])) @ k.transpose(0, 2, 1)
        scores -= scores.max(-1, keepdims=True)
        np.exp(scores, out=scores)
        mixed: Floats = (scores @ v) / scores.sum(-1, keepdims=True)
        return mixed.transpose(1, 0, 2).reshape(len(queries), -1)

    def _linear(self, x: Floats, name: str) -> Floats:
        weights = self._weights[name]  # for a few rows, BLAS is quicker with the big matrix first
        y: Floats = (weights @ x.T).T if len(x) < 48 else x @ weights.T
        y += self._weights[f"{name}.bias"]
        return y

    def _norm(self, x: Floats, name: str) -> Floats:
        x -= x.mean(-1, keepdims=True)
        x /= np.sqrt((x * x).mean(-1, keepdims=True) + self._facts["epsilon"])
        x *= self._weights[name]
        x += self._weights[f"{name}.bias"]
        return x


def _gelu(x: Floats) -> Floats:
    """NumPy has no erf. This tanh of a polynomial is within 0.0001 of the exact function."""
    square = np.minimum(x * x, 50)
    y: Floats = square * np.float32(-0.000351517)
    y += 0.0370056
    y *= square
    y += 0.797508
    y *= x
    np.tanh(y, out=y)
    y += 1
    y *= x
    y *= 0.5
    return y
