"""Embeddings from an OpenAI-compatible server."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np

from memtool import secrets
from memtool.embedding import api_client
from memtool.embedding.embedder import Interrupted
from memtool.embedding.encoder import Floats, unit
from memtool.errors import MemtoolError
from memtool.text import short_hash

# Servers do not publish their limits, so the next size is tried when a batch is refused.
# DashScope takes ten texts.
BATCH_SIZES = (64, 10, 1)
_BAD_REQUEST = (400, 413, 422)
_PROMPT_TIMEOUT = 5  # a timeout of at most this many seconds means that a prompt is waiting
_FEW_TEXTS = 10  # a search or one write, for which the user is waiting
_FIX = "check embedding.endpoint, embedding.model and embedding.api_key_env"


class Endpoint:
    """An `Embedder` that asks a server. Secrets are masked before a text is sent."""

    def __init__(self, base_url: str, model: str, api_key: str, timeout: float) -> None:
        self._base_url = base_url.rstrip("/").removesuffix("/embeddings")
        self._model = model
        self._api_key = api_key
        self._timeout = timeout
        self._batch_size = BATCH_SIZES[0]
        self.key = short_hash(f"{self._base_url}/embeddings {model}")

    def embed(self, texts: Sequence[str], query: bool = False) -> Floats:
        finished: list[Floats] = []
        try:
            for vectors in self._batches(texts):
                if finished and len(finished[0]) != vectors.shape[1]:
                    raise MemtoolError("its vectors differ in size")
                finished.extend(vectors)
        except MemtoolError as error:
            cause = f"the embedding endpoint failed: {error.cause}"
            failure = Interrupted(cause, error.fix or _FIX)
            failure.finished = finished
            raise failure from None
        return np.stack(finished)

    @cached_property
    def _client(self) -> api_client.Client:
        """The client, made on first use so that a bad URL or key fails as a request does."""
        return api_client.Client(self._base_url, self._api_key, self._timeout)

    def _batches(self, texts: Sequence[str]) -> Iterator[Floats]:
        """Yield the vectors batch by batch, in the largest size that the server accepts."""
        retry = self._retry_for(len(texts))
        size = self._batch_size
        done = 0
        while done < len(texts):
            batch = texts[done : done + size]
            try:
                vectors = self._request(batch, retry)
            except api_client.Refused as refused:
                if refused.status not in _BAD_REQUEST or len(batch) == 1:
                    raise
                size = max(smaller for smaller in BATCH_SIZES if smaller < len(batch))
                continue
            yield vectors
            done += len(batch)
        self._batch_size = size

    def _retry_for(self, count: int) -> api_client.Retry:
        if self._timeout <= _PROMPT_TIMEOUT:
            return api_client.NEVER
        if count <= _FEW_TEXTS:
            return api_client.AFTER_RATE_LIMIT
        return api_client.AFTER_TRANSIENT_ERRORS

    def _request(self, texts: Sequence[str], retry: api_client.Retry) -> Floats:
        body = {"model": self._model, "input": [secrets.mask(text) for text in texts]}
        answer = self._client.post("/embeddings", body, retry)
        with suppress(ValueError, KeyError, TypeError, AttributeError):
            rows = json.loads(answer)["data"]
            rows.sort(key=lambda row: row.get("index") or 0)  # Gemini leaves out an index of 0
            vectors = np.array([row["embedding"] for row in rows], np.float32)
            has_one_each = vectors.ndim == 2 and len(rows) == len(texts) and vectors.size > 0
            if has_one_each and np.isfinite(vectors).all():
                return unit(vectors)
        # Some servers report a failure with the status 200.
        cause = self._client.describe(200, answer)
        raise MemtoolError(f"it did not give one vector for each text ({cause})")
