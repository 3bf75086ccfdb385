"""How well each memory matches a prompt, and whether well enough to speak up.

The constants were fitted on the tuning sets named in docs/benchmarks.md. The unit is that of
`Meaning`: standard deviations above the likeness of an unrelated prompt and memory.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from memtool.search.bm25 import Keywords
from memtool.search.corpus import Corpus, Scores
from memtool.search.long_prompts import Part
from memtool.search.semantic import Meaning
from memtool.text import is_chinese

KEYWORDS_IN_MATCH = 3.75
KEYWORDS_IN_EVIDENCE = 2.4
KEYWORDS_ALONE, ALL_WORDS = 6.5, 4.5  # for a memory with no vector
OTHER_LANGUAGE = 0.45  # it cannot share words, and the model scores it lower too
# What is pasted along with a request matches by chance far more often than the request does.
REQUEST_SHARE, WHOLE_DOUBT, REQUEST_DOUBT = 0.7, 0.6, 0.3
BAR = 3.2
TYPICAL_SIZE = 60
SMALL_STORE_SLOPE, LARGE_STORE_SLOPE = 0.21, 0.4
CROWD, ABOVE_CROWD = slice(8, 24), 1.65
SHARPNESS = 1.5


class Judgement(NamedTuple):
    """For each memory. `match` orders them; `relevance` is 0.5 at the default threshold."""

    match: Scores
    relevance: Scores
    likeness: Scores


def judge(
    corpus: Corpus, parts: Sequence[Part], sense: Meaning | None, whole: Keywords, request: Keywords
) -> Judgement:
    """A long prompt is read twice, as its request alone and as a whole. The better counts."""
    by_part = sense.by_part if sense else np.full((len(parts), len(corpus.owner)), np.nan)
    foreign = 1 - corpus.best(1.0 * (corpus.chinese == is_chinese(parts[0].text)))
    likeness = corpus.best(by_part.max(0))
    asking = [part.request for part in parts]
    if all(asking):
        scores = _read(likeness, whole, foreign)
    else:
        asked = corpus.best(by_part[asking].max(0) if any(asking) else by_part.mean(0))
        blended = REQUEST_SHARE * asked + (1 - REQUEST_SHARE) * likeness
        scores = np.maximum(
            _read(blended, whole, foreign) - WHOLE_DOUBT,
            _read(asked, request, foreign) - REQUEST_DOUBT,
        )
    match, evidence = scores
    return Judgement(
        match, (1 + np.tanh(SHARPNESS * (evidence - _bar(evidence)) / 2)) / 2, likeness
    )


def _read(likeness: Scores, words: Keywords, foreign: Scores) -> Scores:
    """Two rows: the match, and the evidence of relevance, which trusts a lone word less."""
    count = max(len(words.terms), 1)
    keywords = (words.total + words.others) / 2 / count ** (1 / 3)
    corroboration = np.log1p(words.others / count**0.25)
    match = likeness + KEYWORDS_IN_MATCH * keywords
    evidence = likeness + KEYWORDS_IN_EVIDENCE * corroboration + OTHER_LANGUAGE * foreign
    # Words that every memory has are worth nothing, yet to have all of the prompt's is a match.
    alone = KEYWORDS_ALONE * keywords
    blind = [alone, np.maximum(alone, ALL_WORDS * words.coverage**2)]
    return np.where(np.isnan(likeness), blind, [match, evidence])


def _bar(evidence: Scores) -> float:
    """More memories give more chances of a false match, so the bar moves with their number.

    In a large store it rises only as far as a crowd of near misses shows that it must.
    """
    size = math.log(len(evidence) / TYPICAL_SIZE)
    if size <= 0:
        return BAR + SMALL_STORE_SLOPE * size
    crowd = -np.sort(np.partition(-evidence, CROWD.stop)[: CROWD.stop])[CROWD].mean()
    return float(np.clip(crowd + ABOVE_CROWD, BAR, BAR + LARGE_STORE_SLOPE * size))
