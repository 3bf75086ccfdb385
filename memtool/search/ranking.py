"""The one ranking function: find the candidates, judge their relevance, then order them."""

from __future__ import annotations

import math
import time
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from memtool import dates
from memtool.embedding.embedder import Unavailable
from memtool.format.memory import Memory
from memtool.index import passages, terms
from memtool.index.library import Library
from memtool.search import bm25, long_prompts, relevance, semantic
from memtool.search.corpus import Corpus, Scores
from memtool.search.duplicates import Gist
from memtool.search.hit import Hit
from memtool.store import usage
from memtool.store.settings import Settings

if TYPE_CHECKING:
    from memtool.search.postings import Found

SPARE_CANDIDATES = 20
FAR_BEHIND = 0.25  # odds of relevance, as a share of the best memory's
_IMPORTANCE = {"high": 1.0, "normal": 0.5, "low": 0.0}
USE_IN_FRESHNESS = 0.4  # less than a change, or the older of two rivals would keep its lead
SURE = 0.9  # a best memory that is surer than this pushes no others out


class _Candidate(NamedTuple):
    memory: Memory
    number: int
    relevance: float
    signals: dict[str, float]
    score: float


def rank(library: Library, found: Found, limit: int) -> list[Hit]:
    """`found` is the prompt as looked up in the keyword index."""
    corpus, settings = Corpus(library.views), library.settings
    if not corpus.size:
        return []
    parts, postings = [long_prompts.Part(*part) for part in found[0]], found[1]
    texts, wanted = [part.text for part in parts], long_prompts.terms_of(parts)
    asked = long_prompts.terms_of([part for part in parts if part.request])
    words = bm25.score(corpus, postings, wanted)
    request = words if asked == wanted else bm25.score(corpus, postings, asked)
    try:
        sense = semantic.compare(corpus, texts, settings)
    except Unavailable as error:
        library.notify(f"keywords only: {error}")
        sense = None
    judged = relevance.judge(corpus, parts, sense, words, request)

    numbers = _shortlist(judged, (words.total > 0) | ~np.isnan(judged.likeness), limit)
    candidates = _scored(corpus, numbers, judged, " ".join(texts), settings)
    threshold = settings["retrieval.threshold"]
    best = min(max((c.relevance for c in candidates), default=0), SURE)
    passage_scores = 2 * words.by_passage + (np.nan_to_num(sense.by_part.max(0)) if sense else 0)
    hits: list[Hit] = []
    kept: list[Gist] = []
    for memory, number, chance, signals, score in candidates[:limit]:
        places, shown = corpus.passages_of(number), passages.shown(memory)
        passage = shown[int(passage_scores[places[: len(shown)]].argmax())]
        vector = sense.vector(places[0]) if sense else None
        gist = Gist(memory, set(terms.of_text(passage)), vector)
        dropped = ""
        if chance < threshold:
            dropped = f"relevance below the threshold ({threshold:g})"
        elif _odds(chance) < FAR_BEHIND * _odds(best) * min(1, _odds(threshold)):
            dropped = "far less relevant than the best"
        elif twin := next((other for other in kept if gist.repeats(other, set(wanted))), None):
            dropped = f"says the same as {twin.memory.short_id}"
        else:
            kept.append(gist)
        shares = {"meaning": judged.likeness[number], "keywords": words.total[number], **signals}
        explained = {k: round(float(v), 2) for k, v in shares.items() if not math.isnan(v)}
        matched = {"terms": [term for term in wanted if term in gist.words]}
        spans = list(terms.spans(passage, set(wanted)))
        hits.append(Hit(memory, score, chance, passage, spans, explained | matched, dropped))
    return hits


def _shortlist(judged: relevance.Judgement, matched: np.ndarray, limit: int) -> list[int]:
    """The best by either measure, with some to spare for reordering."""

    def top(scores: Scores) -> list[int]:
        pool = np.flatnonzero(matched)
        if len(pool) > (count := limit + SPARE_CANDIDATES):
            pool = pool[np.argpartition(-scores[pool], count)[:count]]
        return list(map(int, pool))

    return sorted({*top(judged.match), *top(judged.relevance)})


def _scored(
    corpus: Corpus, numbers: list[int], judged: relevance.Judgement, prompt: str, settings: Settings
) -> list[_Candidate]:
    """Best first. Every relevant memory scores above 0.5, and every other below.

    The text match spans several units and the other signals at most one, so with the default
    weights those decide only between memories that match about equally.
    """
    memories = corpus.memories(numbers)
    uses = usage.lookup(corpus.views[0].snapshot.repo, [memory.id for memory in memories])
    now, said = corpus.views[0].scope.now or time.time(), set(terms.of_text(prompt))

    def recency(moment: float) -> float:
        return float(0.5 ** (max(0, now - moment) / 86400 / settings["retrieval.half_life_days"]))

    candidates = []
    for number, memory in zip(numbers, memories, strict=True):
        changed = recency(dates.timestamp(memory.updated))
        used = recency(uses[memory.id].last_used) if memory.id in uses else 0
        named = (terms.of_prompt(tag) for tag in memory.tags)
        signals = {
            "match": judged.match[number],
            "tag": float(any(tag and said.issuperset(tag) for tag in named)),
            "importance": _IMPORTANCE[memory.importance],
            "freshness": changed + (1 - changed) * used * USE_IN_FRESHNESS,
        }
        weighted = sum(
            settings[f"retrieval.{'vector' if name == 'match' else name}_weight"] * value
            for name, value in signals.items()
        )
        chance = float(judged.relevance[number])
        share = (1 + weighted / (2 + abs(weighted))) / 4
        score = 0.5 * (chance >= settings["retrieval.threshold"]) + share
        candidates.append(_Candidate(memory, number, chance, signals, float(score)))
    return sorted(candidates, key=lambda c: (c.score, c.memory.updated, c.memory.id), reverse=True)


def _odds(chance: float) -> float:
    return chance / max(1 - chance, 1e-9)
