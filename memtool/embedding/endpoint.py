"""Embeddings from an OpenAI-compatible server."""

import hashlib
import json
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

import numpy as np

from memtool import secrets
from memtool.embedding import servers
from memtool.embedding.embedder import Interrupted
from memtool.embedding.encoder import Floats, unit
from memtool.errors import MemtoolError

# Servers do not publish their limits, so the next size is tried when a batch is refused.
# DashScope takes ten texts.
BATCH_SIZES = (64, 10, 1)
_BAD_REQUEST = (400, 413, 422)
_RATE_LIMIT = 429
_PATIENT_SECONDS = 5

Post = Callable[[object], bytes]


class Endpoint:
    """With a timeout of a few seconds, a prompt is waiting: a rate limit is not waited for."""

    def __init__(self, base_url: str, model: str, api_key: str, timeout: float) -> None:
        self._base = base_url.rstrip("/").removesuffix("/embeddings")
        self._model, self._api_key, self._timeout = model, api_key, timeout
        self._is_patient = timeout > _PATIENT_SECONDS
        self._batch_size = BATCH_SIZES[0]
        self.key = hashlib.sha256(f"{self._base}/embeddings {model}".encode()).hexdigest()[:16]

    def embed(self, texts: Sequence[str], query: bool = False) -> Floats:
        made: list[Floats] = []
        try:
            if self._is_patient and len(texts) > BATCH_SIZES[1]:
                with self._library() as post:
                    self._fill(made, texts, post)
            else:
                self._fill(made, texts, self._post_directly)
        except MemtoolError as error:
            fix = error.fix or "check embedding.endpoint, embedding.model and embedding.api_key_env"
            failure = Interrupted(f"the embedding endpoint failed: {error.cause}", fix)
            failure.finished = made
            raise failure from None
        return np.stack(made)

    def _fill(self, made: list[Floats], texts: Sequence[str], post: Post) -> None:
        size = self._batch_size
        while batch := texts[len(made) : len(made) + size]:
            body = {"model": self._model, "input": [secrets.mask(text) for text in batch]}
            try:
                vectors = _vectors(post(body), len(batch), self._api_key)
            except servers.Refused as refused:
                if refused.status not in _BAD_REQUEST or len(batch) == 1:
                    raise
                size = next(smaller for smaller in BATCH_SIZES if smaller < len(batch))
                continue
            if made and len(made[0]) != vectors.shape[1]:
                raise MemtoolError("its vectors differ in size")
            made.extend(vectors)
        self._batch_size = size

    def _post_directly(self, body: object) -> bytes:
        """For a few texts, importing the library would take longer than the request."""
        try:
            return servers.post(f"{self._base}/embeddings", body, self._api_key, self._timeout)
        except servers.Refused as refused:
            can_wait = self._is_patient and refused.retry_after <= self._timeout
            if refused.status != _RATE_LIMIT or not can_wait:
                raise
            time.sleep(refused.retry_after)
        with self._library() as post:
            return post(body)

    @contextmanager
    def _library(self) -> Iterator[Post]:
        """The library keeps its connection open, and waits out a rate limit."""
        from memtool.embedding import api_client

        with api_client.client(self._base, self._api_key, self._timeout) as client:
            yield lambda body: api_client.post(client, "/embeddings", body, self._api_key)


def _vectors(answer: bytes, count: int, api_key: str) -> Floats:
    """Gemini leaves out an index of 0. Some servers tell of a failure with the status 200."""
    with suppress(ValueError, KeyError, TypeError, AttributeError):
        rows = sorted(json.loads(answer)["data"], key=lambda row: row.get("index") or 0)
        vectors = np.array([row["embedding"] for row in rows], np.float32)
        if vectors.ndim == 2 and len(rows) == count and vectors.size and np.isfinite(vectors).all():
            return unit(vectors)
    said = servers.refusal(200, answer.decode(errors="replace"), api_key)
    raise MemtoolError(f"it did not give one vector for each text ({said})")
