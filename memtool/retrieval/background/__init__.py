"""Ordinary prompts and notes (model-written), for telling a match from everyday likeness.

A store of five memories has no statistics of its own, and every model has its own scale.
"""

from __future__ import annotations

import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from memtool import files
from memtool.retrieval import model, terms
from memtool.retrieval.model.encoder import Floats


class Background(NamedTuple):
    """The background as one model sees it."""

    prompts: Floats
    memories: Floats

    @property
    def width(self) -> int:
        return int(self.prompts.shape[1])


@cache
def _text(name: str) -> str:
    return Path(__file__).with_name(f"{name}.txt").read_text(encoding="utf-8")


@cache
def _words() -> str:
    return f" {_text('prompts')}{_text('memories')}".lower().replace("\n", " ")


def size() -> int:
    return _text("prompts").count("\n") + _text("memories").count("\n")


def frequency(term: str) -> int:
    """About how many of the texts have this term."""
    if terms.is_unspaced(term):
        return _words().count(term)
    return _words().count(f" {term.removesuffix('i')}" if len(term) > 3 else f" {term} ")


def load(embedder: model.Embedder, *, make: bool) -> Background | None:
    """The background's vectors. Making them takes a second or two, once for each model."""
    prompts, memories = _text("prompts").splitlines(), _text("memories").splitlines()
    name = f"{embedder.key}-{zlib.crc32(_words().encode()):08x}.f32"
    path = model.cache_root() / "background" / name
    data = files.read(path)
    if not data or len(data) % (4 * size()):
        if not make:
            return None
        data = embedder.embed([*prompts, *memories]).tobytes()
        with suppress(OSError):
            files.write(path, data)
    vectors = np.frombuffer(data, np.float32).reshape(size(), -1)
    return Background(vectors[: len(prompts)], vectors[len(prompts) :])
