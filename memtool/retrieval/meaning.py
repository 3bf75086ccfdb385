"""The vector lane: keep the vectors up to date, and compare a text with them."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

from memtool import files
from memtool.retrieval import model, vectors
from memtool.retrieval.catalog import Snapshot
from memtool.retrieval.index import PATIENCE, Index
from memtool.retrieval.model.encoder import Floats
from memtool.store.settings import Settings

if TYPE_CHECKING:
    pass

QUICK_PASSAGES = 16


def open_model(settings: Settings, *, patient: bool) -> tuple[model.Embedder, int] | None:
    embedder = model.load(settings, timeout=30 if patient else 1)
    return (embedder, embedder.embed(["x"]).shape[1]) if embedder else None


def catch_up(index: Index, snapshot: Snapshot, settings: Settings) -> None:
    """Embed what is new, now if there is time and otherwise in the background."""
    if opened := open_model(settings, patient=index.patient):
        current(index, snapshot, *opened)


def current(index: Index, snapshot: Snapshot, embedder: model.Embedder, width: int) -> Floats:
    missing = vectors.missing(snapshot, embedder, width)
    if missing > QUICK_PASSAGES and not index.patient:
        index.catch_up_later()
    elif missing:
        with suppress(files.Busy):
            vectors.fill(snapshot, embedder, width, index.progress, PATIENCE * index.patient)
    return vectors.load(snapshot, embedder, width)
