"""Embeddings from an OpenAI-compatible server."""

import hashlib
from collections.abc import Sequence

import numpy as np

from memtool import secrets
from memtool.embedding.embedder import Unavailable
from memtool.embedding.encoder import Floats, unit
from memtool.embedding.http import post_json
from memtool.errors import MemtoolError

_BATCH = 64


class Endpoint:
    def __init__(self, base_url: str, model: str, api_key: str, timeout: float) -> None:
        self._url = base_url.rstrip("/").removesuffix("/embeddings") + "/embeddings"
        self._model, self._api_key, self._timeout = model, api_key, timeout
        self.key = hashlib.sha256(f"{self._url} {model}".encode()).hexdigest()[:16]

    def embed(self, texts: Sequence[str], query: bool = False) -> Floats:
        batches = [texts[n : n + _BATCH] for n in range(0, len(texts), _BATCH)]
        try:
            return unit(np.concatenate([self._request(batch) for batch in batches]))
        except (MemtoolError, ValueError, KeyError, TypeError) as error:
            fix = "check embedding.endpoint and embedding.model"
            raise Unavailable(f"the embedding endpoint failed: {error}", fix) from None

    def _request(self, texts: Sequence[str]) -> Floats:
        body = {"model": self._model, "input": [secrets.mask(text) for text in texts]}
        answer = post_json(self._url, body, self._api_key, self._timeout)
        rows = [row["embedding"] for row in sorted(answer["data"], key=lambda row: row["index"])]
        vectors = np.array(rows, np.float32)
        if vectors.ndim != 2 or len(vectors) != len(texts) or not np.isfinite(vectors).all():
            raise ValueError("it did not give one vector for each text")
        return vectors
