"""Whether one result only repeats another, so that the two take one slot."""

from __future__ import annotations

import re
from typing import NamedTuple

from memtool.retrieval.model.encoder import Floats
from memtool.store.memory import Memory

DUPLICATE_COSINE, DUPLICATE_OVERLAP = 0.93, 0.8


class Gist(NamedTuple):
    memory: Memory
    words: set[str]
    vector: Floats | None

    def repeats(self, other: Gist, wanted: set[str]) -> bool:
        """Alike in wording or meaning, with no figure of its own and nothing else asked about."""
        figures = [set(re.findall(r"\d+", gist.memory.text)) for gist in (self, other)]
        if figures[0] - figures[1] and figures[1] - figures[0]:
            return False
        overlap = len(self.words & other.words) / max(1, len(self.words | other.words))
        if overlap >= DUPLICATE_OVERLAP:
            return not wanted & (self.words - other.words)
        if self.vector is None or other.vector is None:
            return False
        both_asked_about = wanted & (self.words - other.words) and wanted & (
            other.words - self.words
        )
        return not both_asked_about and float(self.vector @ other.vector) >= DUPLICATE_COSINE
