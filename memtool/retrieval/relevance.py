"""How well each memory matches a prompt, and whether well enough to speak up.

The constants were fitted on the tuning sets named in docs/benchmarks.md. The unit is that of
`Meaning`: standard deviations above the likeness of an unrelated prompt and memory.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from memtool.retrieval.corpus import Scores

KEYWORDS_IN_MATCH = 3.75
KEYWORDS_IN_EVIDENCE = 2.4
KEYWORDS_ALONE = 6.5  # for a memory with no vector
OTHER_LANGUAGE = 0.45  # it cannot share words, and the model scores it lower too
EACH_PART = 0.7  # every further part of a long prompt is another chance of a false match
BAR = 3.1
TYPICAL_SIZE = 60
SMALL_STORE_SLOPE, LARGE_STORE_SLOPE = 0.22, 0.3
CROWD, ABOVE_CROWD = slice(8, 24), 1.3
SHARPNESS = 1.5


class Judgement(NamedTuple):
    """For each memory. `match` orders them; `relevance` is 0.5 at the default threshold."""

    match: Scores
    relevance: Scores


def judge(
    likeness: Scores, total: Scores, others: Scores, foreign: Scores, terms: int, parts: int
) -> Judgement:
    """`total` and `others` are keyword scores, for a prompt of so many terms and parts."""
    terms = max(terms, 1)
    keywords = (total + others) / 2 / terms ** (1 / 3)
    evidence = (
        likeness
        + KEYWORDS_IN_EVIDENCE * np.log1p(others / terms**0.25)
        + OTHER_LANGUAGE * foreign
        - EACH_PART * math.log(parts)
    )
    unseen = np.isnan(likeness)
    match = np.where(unseen, KEYWORDS_ALONE * keywords, likeness + KEYWORDS_IN_MATCH * keywords)
    evidence = np.where(unseen, match, evidence)
    return Judgement(match, logistic(SHARPNESS * (evidence - _bar(evidence))))


def _bar(evidence: Scores) -> float:
    """More memories give more chances of a false match, so the bar moves with their number.

    In a large store it rises only as far as a crowd of near misses shows that it must.
    """
    size = math.log(len(evidence) / TYPICAL_SIZE)
    if size <= 0:
        return BAR + SMALL_STORE_SLOPE * size
    crowd = -np.sort(np.partition(-evidence, CROWD.stop)[: CROWD.stop])[CROWD].mean()
    return float(np.clip(crowd + ABOVE_CROWD, BAR, BAR + LARGE_STORE_SLOPE * size))


def logistic(x: Scores) -> Scores:
    return np.asarray((1 + np.tanh(x / 2)) / 2)
