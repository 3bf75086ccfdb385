"""Whether one result only repeats another, so that the two take one slot."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from memtool import likeness
from memtool.embedding.encoder import Floats
from memtool.format.memory import Memory
from memtool.index import terms

DUPLICATE_COSINE = 0.93
DUPLICATE_OVERLAP = 0.8
# A name is a capitalised word that does not start a sentence.
_FIGURE_OR_NAME = r"\d+|(?<=[^.!?\n] )[A-Z][A-Za-z]+|(?<=[^\0-\x7f])[A-Z][A-Za-z]+"
_TOKEN = r"[\u3040-\ud7af]|[^\W\u3040-\ud7af]+|[<>=]"  # a CJK character, a word or a comparison
_FEW_WORDS = 4
_NEGATION = r"(?i)\b(?:no|not|never)\b|n['’]t\b|不|别|禁止"


class Result(NamedTuple):
    """A memory, with the passage that matched and the vector of its first passage."""

    memory: Memory
    passage: str
    vector: Floats | None

    def repeats(self, other: Result, prompt_terms: set[str]) -> bool:
        """Return whether it is like the other in wording or meaning, and adds nothing asked for."""
        # Opposite decisions look most alike, and the assistant should see both.
        if _differ_in_facts(self.memory.text, other.memory.text):
            return False
        if not self._is_like(other, prompt_terms):
            return False
        return not _differ_in_one_place(self.memory.text, other.memory.text)

    def _is_like(self, other: Result, prompt_terms: set[str]) -> bool:
        ours = _terms(self.passage)
        theirs = _terms(other.passage)
        adds_prompt_terms = not prompt_terms.isdisjoint(ours - theirs)
        if likeness.jaccard(ours, theirs) >= DUPLICATE_OVERLAP:
            return not adds_prompt_terms
        if self.vector is None or other.vector is None:
            return False
        if adds_prompt_terms and not prompt_terms.isdisjoint(theirs - ours):
            return False  # each answers another part of the prompt
        return float(self.vector @ other.vector) >= DUPLICATE_COSINE


def _differ_in_facts(one: str, other: str) -> bool:
    """Return whether two texts differ in a negation, a figure or a name."""
    if _has_negation(one) != _has_negation(other):
        return True
    ours = _figures_and_names(one)
    theirs = _figures_and_names(other)
    if any(map(str.isdecimal, ours ^ theirs)):
        return True
    return not (ours <= theirs or theirs <= ours)


def _differ_in_one_place(one: str, other: str) -> bool:
    """Return whether the texts are the same but for a few words in a row.

    In any language, that is how a rule is reversed or a value changed. A rewording differs more.
    """
    ours = re.findall(_TOKEN, one.casefold())
    theirs = re.findall(_TOKEN, other.casefold())
    for end in (-1, 0):  # drop the words that they end with alike, and then those they start with
        while ours and theirs and ours[end] == theirs[end]:
            del ours[end], theirs[end]
    changed = max(len(ours), len(theirs))
    return changed in range(1, _FEW_WORDS + 1)


@lru_cache(maxsize=128)
def _terms(text: str) -> frozenset[str]:
    return frozenset(terms.of_text(text))


@lru_cache(maxsize=128)
def _figures_and_names(text: str) -> frozenset[str]:
    return frozenset(re.findall(_FIGURE_OR_NAME, text))


@lru_cache(maxsize=128)
def _has_negation(text: str) -> bool:
    return re.search(_NEGATION, text) is not None
