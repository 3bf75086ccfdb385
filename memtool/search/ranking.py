"""The one ranking function: find the candidates, estimate their relevance, then order them."""

import math
import time
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from memtool import dates
from memtool.embedding.embedder import Unavailable
from memtool.format.memory import Memory
from memtool.index import passages, terms
from memtool.index.library import Library
from memtool.search import bm25, long_prompts, postings, relevance_model, semantic, signals
from memtool.search.corpus import Corpus, Ints, corpus_of
from memtool.search.duplicates import Result
from memtool.search.hit import Hit
from memtool.search.relevance_model import log_odds
from memtool.store import usage
from memtool.store.settings import Settings

SPARE_CANDIDATES = 20  # scored beyond the limit, as the order may differ from the text match's
FAR_BEHIND = 1.4  # a memory this many log odds below the best one is dropped
BEST_RELEVANCE_CAP = 0.9  # a best memory above this drops no more of the others
EVERY_WORD_RELEVANCE = 0.8  # the least for a memory without a vector that has every word
USE_IN_FRESHNESS = 0.4  # less than a change, or the older of two rivals would keep its lead
_IMPORTANCE = {"high": 1.0, "normal": 0.5, "low": 0.0}
_SECONDS_PER_DAY = 86400


class _Candidate(NamedTuple):
    memory: Memory
    number: int  # in the corpus
    relevance: float
    signals: dict[str, float]
    score: float


def rank(library: Library, text: str, limit: int, *, explain: bool) -> list[Hit]:
    """Return the best matches, best first. `explain` adds each hit's best cue to its signals."""
    with postings.opened(library) as index:
        parts = long_prompts.parts(text, index.rarity)
        prompt_terms = long_prompts.terms_of(parts)
        request_terms = long_prompts.terms_of([part for part in parts if part.request])
        found = index.postings({*prompt_terms, *request_terms})
    corpus = corpus_of(library)
    if corpus.size == 0:
        return []

    keywords = bm25.score(corpus, found, prompt_terms)
    request_keywords = keywords
    if request_terms != prompt_terms:
        request_keywords = bm25.score(corpus, found, request_terms)
    try:
        meaning = semantic.compare(library, corpus, parts)
    except Unavailable as error:
        library.notify(f"keywords only: {error}")
        meaning = None

    size = limit + SPARE_CANDIDATES
    shortlist = signals.measure(corpus, parts, meaning, keywords, request_keywords, size)
    candidates = _candidates(library, corpus, shortlist, " ".join(part.text for part in parts))
    threshold = library.settings["retrieval.threshold"]
    cutoff = _far_behind_cutoff(candidates, threshold)

    hits = []
    kept: list[Result] = []
    for memory, number, relevance, measured, score in candidates[:limit]:
        passage_numbers = corpus.passages_of(number)
        passage = _best_passage(memory, passage_numbers, keywords, meaning)
        if relevance < threshold:
            dropped = f"relevance below the threshold ({threshold:g})"
        elif log_odds(relevance) < cutoff:
            dropped = "far less relevant than the best"
        else:
            vector = meaning.vector(passage_numbers[0]) if meaning else None
            result = Result(memory, passage, vector)
            dropped = _why_duplicate(result, kept, set(prompt_terms))
            if not dropped:
                kept.append(result)
        explained: dict[str, object] = {**measured, "terms": keywords.terms_in(number)}
        if explain and memory.cues:
            explained["cue"] = _best_cue(memory, set(prompt_terms), meaning)
        hits.append(Hit(memory, score, relevance, passage, explained, dropped))
    return hits


def _candidates(
    library: Library, corpus: Corpus, shortlist: signals.Shortlist, prompt: str
) -> list[_Candidate]:
    """Load and score the memories of the shortlist, and return them best first."""
    settings = library.settings
    personal = library.views[0]
    now = personal.scope.now or time.time()
    half_life = settings["retrieval.half_life_days"]
    memories = corpus.memories(library.views, shortlist.numbers)
    uses = usage.lookup(personal.snapshot.repo, [memory.id for memory in memories])
    named_tags = _named_tags(memories, prompt)
    numbers = shortlist.numbers.tolist()
    matches = shortlist.match.tolist()
    rows = np.column_stack(list(shortlist.signals.values())).tolist()

    candidates = []
    for number, memory, match, row in zip(numbers, memories, matches, rows, strict=True):
        measured = dict(zip(shortlist.signals, row, strict=True))
        if math.isnan(measured["meaning"]):
            del measured["meaning"]
        relevance = _relevance(measured)

        freshness = _decay(now - dates.timestamp(memory.updated), half_life)
        if memory.id in uses:
            recent_use = _decay(now - uses[memory.id].last_used, half_life)
            freshness += (1 - freshness) * recent_use * USE_IN_FRESHNESS
        measured["match"] = match
        measured["tag"] = float(not named_tags.isdisjoint(memory.tags))
        measured["importance"] = _IMPORTANCE[memory.importance]
        measured["freshness"] = freshness
        score = _score(measured, relevance, settings)
        candidates.append(_Candidate(memory, number, relevance, measured, score))
    return sorted(candidates, key=lambda c: (c.score, c.memory.updated, c.memory.id), reverse=True)


def _named_tags(memories: list[Memory], prompt: str) -> set[str]:
    """Return those of the memories' tags whose words are all in the prompt."""
    tags: set[str] = set()
    for memory in memories:
        tags.update(memory.tags)
    prompt_terms = set(terms.of_text(prompt))
    named = set()
    for tag in tags:
        tag_terms = _terms_of_tag(tag)
        if tag_terms and prompt_terms.issuperset(tag_terms):
            named.add(tag)
    return named


@lru_cache(maxsize=4096)
def _terms_of_tag(tag: str) -> tuple[str, ...]:
    return tuple(terms.of_prompt(tag))


def _relevance(measured: dict[str, float]) -> float:
    if "meaning" in measured:
        return relevance_model.relevance("text", measured)
    relevance = relevance_model.relevance("keywords", measured)
    if measured["coverage"] == 1:  # BM25 gives nothing for words that every memory has
        return max(relevance, EVERY_WORD_RELEVANCE)
    return relevance


def _decay(seconds: float, half_life_days: float) -> float:
    """Return 1 for something that has just happened, and half as much after each half-life."""
    return float(0.5 ** (max(0, seconds) / _SECONDS_PER_DAY / half_life_days))


def _score(measured: dict[str, float], relevance: float, settings: Settings) -> float:
    """Return what decides the order. It is above 0.5 for a relevant memory, and else below.

    The text match spans several units and the other signals at most one, so with the default
    weights those decide only between memories that match about equally.
    """
    weighted: float = (
        settings["retrieval.vector_weight"] * measured["match"]
        + settings["retrieval.tag_weight"] * measured["tag"]
        + settings["retrieval.importance_weight"] * measured["importance"]
        + settings["retrieval.freshness_weight"] * measured["freshness"]
    )
    score = (1 + weighted / (2 + abs(weighted))) / 4  # squeezed between 0 and 0.5
    if relevance >= settings["retrieval.threshold"]:
        score += 0.5
    return score


def _far_behind_cutoff(candidates: list[_Candidate], threshold: float) -> float:
    """Return the log odds below which a memory is too far behind the best one."""
    best = max((candidate.relevance for candidate in candidates), default=0)
    # A user who lowers the threshold wants more memories, so this cutoff falls with it.
    leniency = min(0, log_odds(threshold))
    return log_odds(min(best, BEST_RELEVANCE_CAP)) - FAR_BEHIND + leniency


def _why_duplicate(result: Result, kept: list[Result], prompt_terms: set[str]) -> str:
    """Return the reason to drop a result that repeats a better one, or an empty string."""
    for other in kept:
        if result.repeats(other, prompt_terms):
            return f"says the same as {other.memory.short_id}"
    return ""


def _best_passage(
    memory: Memory, numbers: Ints, keywords: bm25.Keywords, meaning: semantic.Meaning | None
) -> str:
    shown = passages.shown(memory)
    numbers = numbers[: len(shown)]
    if len(numbers) == 1:
        return shown[0]
    scores = 2 * keywords.by_passage[numbers]
    if meaning:
        scores += np.nan_to_num(meaning.by_part[:, numbers].max(0))
    return shown[int(scores.argmax())]


def _best_cue(memory: Memory, prompt_terms: set[str], meaning: semantic.Meaning | None) -> str:
    if meaning:
        return meaning.nearest(memory.cues)
    return max(memory.cues, key=lambda cue: len(prompt_terms.intersection(terms.of_text(cue))))
