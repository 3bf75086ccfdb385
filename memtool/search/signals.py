"""What a text and each memory have in common, as the named signals that the judge weighs.

Likeness is counted in standard deviations above that of an unrelated prompt and memory.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from memtool.search.bm25 import Keywords
from memtool.search.corpus import Corpus, Ints, Scores
from memtool.search.long_prompts import Part
from memtool.search.semantic import Meaning
from memtool.text import is_chinese

KEYWORDS_IN_MATCH = 3.75
REQUEST_SHARE = 0.7  # what is pasted along with a request matches by chance far more often
_RUNNERS_UP, _CROWD = slice(1, 4), slice(8, 24)
# A small store has no near misses of its own, so these stand in for them.
_USUAL_CROWD = np.linspace(2, 0, _CROWD.stop)


class Shortlist(NamedTuple):
    """The memories that match best. Each signal has a value for each of them."""

    numbers: Ints
    match: Scores
    signals: dict[str, Scores]


def measure(
    corpus: Corpus,
    parts: Sequence[Part],
    sense: Meaning | None,
    whole: Keywords,
    request: Keywords,
    size: int,
) -> Shortlist:
    """`meaning` is NaN for a memory that has no vector."""
    likeness = _likeness(corpus, parts, sense)
    keywords = _strength(whole)
    if request is not whole:
        keywords = np.maximum(keywords, _strength(request))
    unknown = np.isnan(likeness)
    known = np.where(unknown, 0, likeness)
    match = known + KEYWORDS_IN_MATCH * keywords
    numbers = np.flatnonzero((whole.total > 0) | ~unknown)
    if len(numbers) > size:
        numbers = numbers[np.argpartition(-match[numbers], size)[:size]]

    best, first_passages = _best_first(match), corpus.first_passages[numbers]
    cues, store_size = corpus.has_cues[first_passages], math.log(corpus.size)
    # Such a memory cannot share words with the text, and the model scores it lower too.
    foreign = (1 - cues) * (corpus.chinese[first_passages] != is_chinese(parts[0].text))
    signals = {
        "meaning": likeness[numbers],
        "above_crowd": np.maximum(known[numbers] - _best_first(known)[_CROWD].mean(), 0),
        "keywords": keywords[numbers],
        "any_keyword": keywords[numbers] > 0,
        "coverage": np.maximum(whole.coverage[numbers], request.coverage[numbers]) ** 2,
        "lead": np.clip(match[numbers] - best[_RUNNERS_UP].mean(), -3, 3),
        "other_language": foreign,
        "meaning_in_other_language": foreign * known[numbers],
        "has_cues": cues,
        "everyday_prompt_with_cues": cues * (sense.everyday if sense else 0),
        "store_size": store_size,
        "store_size_with_cues": cues * store_size,
        "pasted": not all(part.request for part in parts),
    }
    filled = {name: np.zeros(len(numbers)) + value for name, value in signals.items()}
    return Shortlist(numbers, match[numbers], filled)


def _likeness(corpus: Corpus, parts: Sequence[Part], sense: Meaning | None) -> Scores:
    if sense is None:
        return np.full(corpus.size, np.nan)
    anywhere, asking = corpus.best(sense.by_part.max(0)), [part.request for part in parts]
    if all(asking):
        return anywhere
    asked = corpus.best(sense.by_part[asking].max(0) if any(asking) else sense.by_part.mean(0))
    return REQUEST_SHARE * asked + (1 - REQUEST_SHARE) * anywhere


def _strength(words: Keywords) -> Scores:
    """One shared word is often chance, so a memory's strongest counts half."""
    return (words.total + words.others) / 2 / float(max(len(words.terms), 1) ** (1 / 3))


def _best_first(scores: Scores) -> Scores:
    padded = np.concatenate([scores, _USUAL_CROWD])
    return -np.sort(np.partition(-padded, _CROWD.stop)[: _CROWD.stop])
