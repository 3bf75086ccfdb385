"""What a text and each memory have in common, as the signals that `relevance_model` weighs.

Likeness is counted in standard deviations above that of an unrelated prompt and memory.
docs/retrieval.md says what each signal means.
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

KEYWORDS_IN_MATCH = 3.75  # the weight of the keywords in the text match; the meaning has 1
REQUEST_SHARE = 0.7  # what is pasted along with a request matches by chance far more often
# Ranks, with the best memory at 0: those just behind it, and the near misses.
_RUNNERS_UP = slice(1, 4)
_CROWD = slice(8, 24)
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
    meaning: Meaning | None,
    whole: Keywords,
    request: Keywords,
    size: int,
) -> Shortlist:
    """Return the `size` best matches. The signal `meaning` is NaN for one that has no vector.

    `whole` has the keyword scores of all the parts, and `request` those of the request alone.
    """
    likeness = _likeness(corpus, parts, meaning)
    has_vector = ~np.isnan(likeness)
    likeness_or_zero = np.where(has_vector, likeness, 0)
    keywords = _keyword_strength(whole)
    if request is not whole:
        keywords = np.maximum(keywords, _keyword_strength(request))
    match = likeness_or_zero + KEYWORDS_IN_MATCH * keywords

    numbers = np.flatnonzero((whole.total > 0) | has_vector)
    if len(numbers) > size:
        numbers = numbers[np.argpartition(-match[numbers], size)[:size]]

    first_passages = corpus.first_passages[numbers]
    has_cues = corpus.has_cues[first_passages] == 1
    # Such a memory cannot share words with the text, and the model scores it lower too.
    other_language = ~has_cues & (corpus.chinese[first_passages] != is_chinese(parts[0].text))
    crowd = _highest(likeness_or_zero)[_CROWD].mean()
    runners_up = _highest(match)[_RUNNERS_UP].mean()
    everyday = meaning.everyday if meaning else 0
    store_size = math.log(corpus.size)
    signals = {
        "meaning": likeness[numbers],
        "above_crowd": np.maximum(likeness_or_zero[numbers] - crowd, 0),
        "keywords": keywords[numbers],
        "any_keyword": keywords[numbers] > 0,
        "coverage": np.maximum(whole.coverage[numbers], request.coverage[numbers]) ** 2,
        "lead": np.clip(match[numbers] - runners_up, -3, 3),
        "other_language": other_language,
        "meaning_in_other_language": np.where(other_language, likeness_or_zero[numbers], 0),
        "has_cues": has_cues,
        "everyday_prompt_with_cues": np.where(has_cues, everyday, 0),
        "store_size": store_size,
        "store_size_with_cues": np.where(has_cues, store_size, 0),
        "pasted": not all(part.request for part in parts),
    }
    columns = {name: np.full(len(numbers), value, np.float64) for name, value in signals.items()}
    return Shortlist(numbers, match[numbers], columns)


def _likeness(corpus: Corpus, parts: Sequence[Part], meaning: Meaning | None) -> Scores:
    """Return each memory's likeness to the prompt, in which the request counts most."""
    if meaning is None:
        return np.full(corpus.size, np.nan)
    to_any_part = corpus.best(meaning.by_part.max(0))
    is_request = [part.request for part in parts]
    if all(is_request):
        return to_any_part
    if any(is_request):
        to_request = corpus.best(meaning.by_part[is_request].max(0))
    else:
        to_request = corpus.best(meaning.by_part.mean(0))
    return REQUEST_SHARE * to_request + (1 - REQUEST_SHARE) * to_any_part


def _keyword_strength(keywords: Keywords) -> Scores:
    """Return each memory's BM25 score, marked down for a long prompt, which has more chances."""
    # One shared word is often chance, so a memory's strongest counts half.
    score = (keywords.total + keywords.without_strongest) / 2
    return score / float(max(len(keywords.terms), 1) ** (1 / 3))


def _highest(scores: Scores) -> Scores:
    """Return the scores of the best memories down to the last near miss, best first."""
    negated = -np.concatenate([scores, _USUAL_CROWD])
    return -np.sort(np.partition(negated, _CROWD.stop)[: _CROWD.stop])
