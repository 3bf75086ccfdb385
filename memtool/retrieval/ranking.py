"""The one ranking function."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from memtool.retrieval import meaning, passages, terms
from memtool.retrieval.corpus import Corpus
from memtool.retrieval.results import Hit, Notify
from memtool.store.settings import Settings

if TYPE_CHECKING:
    from memtool.retrieval.library import View


def rank(
    views: Sequence[View], text: str, limit: int, settings: Settings, notify: Notify
) -> list[Hit]:
    corpus = Corpus(views)
    if not corpus.size:
        return []
    wanted = terms.of_prompt(text)
    words = np.zeros(len(corpus.owner))
    for places, _ in corpus.postings(wanted).values():
        words[places] += 1 / len(wanted)
    cosine = np.full(len(corpus.owner), np.nan)
    if opened := meaning.open_model(settings, patient=views[0].index.patient):
        query, at = opened[0].embed([text[:1000]])[0], 0
        for index, snapshot, _ in views:
            known = meaning.current(index, snapshot, *opened)
            cosine[at : at + len(known)] = known @ query
            at += snapshot.meta.passages
    match = np.where(np.isnan(cosine), 2 * words, 0.5 + 3 * (cosine - 0.66) + 0.3 * words)
    best = corpus.best(match)
    numbers = [n for n in np.argsort(-best)[:limit].tolist() if best[n] != 0]
    hits = []
    for number, memory in zip(numbers, corpus.memories(numbers), strict=True):
        shown = passages.shown(memory)
        passage = shown[int(match[corpus.passages_of(number)[: len(shown)]].argmax())]
        relevance = float(np.clip(best[number], 0, 1))
        dropped = "not relevant" if relevance < settings["retrieval.threshold"] else ""
        spans = list(terms.spans(passage, set(wanted)))
        hits.append(Hit(memory, float(best[number]), relevance, passage, spans, {}, dropped))
    return hits


def same_subject(hit: Hit) -> bool:
    return hit.relevance > 0.8
