"""What every embedding model offers, whether it runs here or behind an endpoint."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

from memtool.errors import MemtoolError

if TYPE_CHECKING:
    from memtool.embedding.encoder import Floats

MANIFEST = "manifest.json"  # written last, when a local model has been installed


class Unavailable(MemtoolError):
    """The model cannot embed just now. Keywords serve instead."""


class Interrupted(Unavailable):
    """The model failed part way. `finished` has the vectors of the first texts, to be kept."""

    finished: Sequence[Floats] = ()


class Embedder(Protocol):
    key: str  # differs whenever the vectors would

    def embed(self, texts: Sequence[str], query: bool = False) -> Floats:
        """Return a unit vector for each text. Some models treat a query unlike a passage."""
