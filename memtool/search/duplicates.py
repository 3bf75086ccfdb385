"""Whether one result only repeats another, so that the two take one slot."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from memtool.embedding.encoder import Floats
from memtool.format.memory import Memory
from memtool.index import terms

DUPLICATE_COSINE, DUPLICATE_OVERLAP = 0.93, 0.8
_FIGURE_OR_NAME = r"\d+|(?<=[^.!?\n] )[A-Z][A-Za-z]+|(?<=[^\0-\x7f])[A-Z][A-Za-z]+"
_NEGATION = r"(?i)\b(?:no|not|never)\b|n['’]t\b|不|别|禁止"


class Gist(NamedTuple):
    memory: Memory
    passage: str
    vector: Floats | None

    def repeats(self, other: Gist, wanted: set[str]) -> bool:
        """Alike in wording or meaning, with nothing else that was asked about."""
        return self._is_like(other, wanted) and not _may_disagree(
            self.memory.text, other.memory.text
        )

    def _is_like(self, other: Gist, wanted: set[str]) -> bool:
        ours, theirs = _words(self.passage), _words(other.passage)
        only_here, only_there = ours - theirs, theirs - ours
        overlap = (len(ours) - len(only_here)) / max(1, len(ours) + len(only_there))
        if overlap >= DUPLICATE_OVERLAP:
            return not wanted & only_here
        if self.vector is None or other.vector is None:
            return False
        both_asked_about = wanted & only_here and wanted & only_there
        return not both_asked_about and float(self.vector @ other.vector) >= DUPLICATE_COSINE


def _may_disagree(one: str, other: str) -> bool:
    """Opposite decisions look most alike, and the assistant should see both."""
    (ours, we_deny), (theirs, they_deny) = _particulars(one), _particulars(other)
    return we_deny != they_deny or bool(ours - theirs and theirs - ours)


@lru_cache(maxsize=128)
def _words(text: str) -> frozenset[str]:
    return frozenset(terms.of_text(text))


@lru_cache(maxsize=128)
def _particulars(text: str) -> tuple[set[str], bool]:
    """A text's figures and names, and whether it has a negation."""
    return set(re.findall(_FIGURE_OR_NAME, text)), bool(re.search(_NEGATION, text))
