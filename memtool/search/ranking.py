"""The one ranking function: find the candidates, judge their relevance, then order them."""

from __future__ import annotations

import math
import time
from operator import mul
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from memtool import dates
from memtool.embedding.embedder import Unavailable
from memtool.format.memory import Memory
from memtool.index import passages, terms
from memtool.index.library import Library
from memtool.search import bm25, judge, long_prompts, semantic, signals
from memtool.search.corpus import Corpus, Ints, corpus_of
from memtool.search.duplicates import Gist
from memtool.search.hit import Hit
from memtool.store import usage

if TYPE_CHECKING:
    from memtool.search.postings import Found

SPARE_CANDIDATES = 20
FAR_BEHIND = 1.4  # log odds below the best memory, at which another is dropped
HAS_EVERY_WORD = 0.8  # the least relevance then, even if every other memory has them too
SURE = 0.9  # a best memory that is surer than this pushes no more of them out
_IMPORTANCE = {"high": 1.0, "normal": 0.5, "low": 0.0}
_WEIGHTED = ("vector", "tag", "importance", "freshness")  # the settings for what decides the order
USE_IN_FRESHNESS = 0.4  # less than a change, or the older of two rivals would keep its lead


class _Candidate(NamedTuple):
    memory: Memory
    number: int
    relevance: float
    signals: dict[str, float]
    score: float


def rank(library: Library, found: Found, limit: int, *, explain: bool) -> list[Hit]:
    """`found` is the prompt as looked up in the keyword index. `explain` names each best cue."""
    corpus, settings = corpus_of(library), library.settings
    if not corpus.size:
        return []
    parts, postings = [long_prompts.Part(*part) for part in found[0]], found[1]
    wanted = long_prompts.terms_of(parts)
    asked = long_prompts.terms_of([part for part in parts if part.request])
    words = bm25.score(corpus, postings, wanted)
    request = words if asked == wanted else bm25.score(corpus, postings, asked)
    try:
        sense = semantic.compare(library, corpus, parts)
    except Unavailable as error:
        library.notify(f"keywords only: {error}")
        sense = None
    shortlist = signals.measure(corpus, parts, sense, words, request, limit + SPARE_CANDIDATES)
    candidates = _scored(library, corpus, shortlist, " ".join(part.text for part in parts))
    threshold = settings["retrieval.threshold"]
    best = min(max((candidate.relevance for candidate in candidates), default=0), SURE)
    far_behind = judge.log_odds(best) - FAR_BEHIND + min(0, judge.log_odds(threshold))
    hits: list[Hit] = []
    kept: list[Gist] = []
    for memory, number, chance, measured, score in candidates[:limit]:
        places, shown = corpus.passages_of(number), passages.shown(memory)
        passage = shown[_best_passage(places[: len(shown)], words, sense)]
        dropped = ""
        if chance < threshold:
            dropped = f"relevance below the threshold ({threshold:g})"
        elif judge.log_odds(chance) < far_behind:
            dropped = "far less relevant than the best"
        else:
            vector = sense.vector(places[0]) if sense else None
            gist = Gist(memory, passage, vector)
            if twin := next((other for other in kept if gist.repeats(other, set(wanted))), None):
                dropped = f"says the same as {twin.memory.short_id}"
            else:
                kept.append(gist)
        explained: dict[str, object] = {**measured, "terms": words.terms_in(number)}
        if explain and memory.cues:
            explained["cue"] = _best_cue(memory, wanted, sense)
        hits.append(Hit(memory, score, chance, passage, explained, dropped))
    return hits


def _best_passage(places: Ints, words: bm25.Keywords, sense: semantic.Meaning | None) -> int:
    if len(places) == 1:
        return 0
    likeness = np.nan_to_num(sense.by_part[:, places].max(0)) if sense else 0
    return int((2 * words.by_passage[places] + likeness).argmax())


def _best_cue(memory: Memory, wanted: list[str], sense: semantic.Meaning | None) -> str:
    if sense:
        return sense.nearest(memory.cues)
    return max(memory.cues, key=lambda cue: len(set(terms.of_text(cue)).intersection(wanted)))


def _scored(
    library: Library, corpus: Corpus, shortlist: signals.Shortlist, prompt: str
) -> list[_Candidate]:
    """Best first. Every relevant memory scores above 0.5, and every other below.

    The text match spans several units and the other signals at most one, so with the default
    weights those decide only between memories that match about equally.
    """
    settings, (_, snapshot, scope) = library.settings, library.views[0]
    numbers = shortlist.numbers.tolist()
    memories = corpus.memories(library.views, numbers)
    rows = np.column_stack([shortlist.match, *shortlist.signals.values()]).tolist()
    uses = usage.lookup(snapshot.repo, [memory.id for memory in memories])
    now, said = scope.now or time.time(), set(terms.of_text(prompt))
    tags = {tag: terms.of_prompt(tag) for tag in {tag for m in memories for tag in m.tags}}
    named = {tag for tag, words in tags.items() if words and said.issuperset(words)}
    weights = [settings[f"retrieval.{name}_weight"] for name in _WEIGHTED]

    def recency(moment: float) -> float:
        return float(0.5 ** (max(0, now - moment) / 86400 / settings["retrieval.half_life_days"]))

    candidates = []
    for number, memory, (match, *row) in zip(numbers, memories, rows, strict=True):
        measured = dict(zip(shortlist.signals, row, strict=True))
        if math.isnan(measured["meaning"]):
            del measured["meaning"]
        chance = judge.relevance("text" if "meaning" in measured else "keywords", measured)
        if "meaning" not in measured and measured["coverage"] == 1:
            chance = max(chance, HAS_EVERY_WORD)
        changed = recency(dates.timestamp(memory.updated))
        used = recency(uses[memory.id].last_used) if memory.id in uses else 0
        order = {
            "match": match,
            "tag": float(not named.isdisjoint(memory.tags)),
            "importance": _IMPORTANCE[memory.importance],
            "freshness": changed + (1 - changed) * used * USE_IN_FRESHNESS,
        }
        weighted = sum(map(mul, weights, order.values()))
        share = (1 + weighted / (2 + abs(weighted))) / 4
        score = 0.5 * (chance >= settings["retrieval.threshold"]) + share
        candidates.append(_Candidate(memory, number, chance, measured | order, float(score)))
    return sorted(candidates, key=lambda c: (c.score, c.memory.updated, c.memory.id), reverse=True)
