"""Ordinary prompts and notes (model-written), for telling a match from everyday likeness.

A store of five memories has no statistics of its own, and every model has its own scale.
"""

import math
import zlib
from functools import cache, lru_cache
from pathlib import Path

from memtool.index import terms

_PRIOR_MEMORIES = 20  # added to a store's size, so that a tiny store can have rare terms


@cache
def lines(name: str) -> list[str]:
    """Return the `prompts` or the `memories`."""
    return Path(__file__).with_name(f"{name}.txt").read_text(encoding="utf-8").splitlines()


@cache
def checksum() -> str:
    """Return a checksum of the texts, which names the file of their vectors."""
    data = "".join(_all_lines()).encode()
    return f"{zlib.crc32(data):08x}"


def rarity(term: str, holders: int, population: int) -> float:
    """Return how rare a term is, from 0 to 1, if `holders` of `population` documents have it.

    It must be rare both in the store and in ordinary talk about code.
    """
    in_store = _inverse_frequency(holders, population + _PRIOR_MEMORIES)
    in_background = _inverse_frequency(1 + _frequency(term), len(_all_lines()))
    return in_store * in_background


def _inverse_frequency(holders: int, population: int) -> float:
    """Return the inverse document frequency, scaled so that a term with one holder has 1."""
    holders = min(max(holders, 1), population)
    return math.log((population + 1) / holders) / math.log(population + 1)


@cache
def _all_lines() -> list[str]:
    return lines("prompts") + lines("memories")


@cache
def _spaced_text() -> str:
    """Return all the texts in lower case, with a space before and after each."""
    return f" {' '.join(_all_lines())} ".lower()


@lru_cache(maxsize=1024)
def _frequency(term: str) -> int:
    """Return about how many of the texts have this term. Stemming them would take too long."""
    if terms.is_unspaced(term):
        return _spaced_text().count(term)
    if len(term) <= 3:
        return _spaced_text().count(f" {term} ")
    # A stem is the start of its words, except that the stemmer turns a final y into i.
    return _spaced_text().count(f" {term.removesuffix('i')}")
