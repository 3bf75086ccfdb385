"""Ordinary prompts and notes (model-written), for telling a match from everyday likeness.

A store of five memories has no statistics of its own, and every model has its own scale.
"""

import math
import zlib
from functools import cache, lru_cache
from pathlib import Path

from memtool.index import terms

_PRIOR_MEMORIES = 20


@cache
def lines(name: str) -> list[str]:
    """The `prompts` or the `memories`."""
    return Path(__file__).with_name(f"{name}.txt").read_text(encoding="utf-8").splitlines()


@cache
def checksum() -> str:
    return f"{zlib.crc32(''.join([*lines('prompts'), *lines('memories')]).encode()):08x}"


def rarity(term: str, holders: int, population: int) -> float:
    """From 0 to 1: a term must be rare both in the store and in ordinary talk about code."""
    size = len(lines("prompts")) + len(lines("memories"))
    return _rare(holders, population + _PRIOR_MEMORIES) * _rare(1 + _frequency(term), size)


def _rare(among: int, of: int) -> float:
    return math.log((of + 1) / min(max(among, 1), of)) / math.log(of + 1)


@cache
def _words() -> str:
    return " ".join(["", *lines("prompts"), *lines("memories"), ""]).lower()


@lru_cache(maxsize=1024)
def _frequency(term: str) -> int:
    """About how many of the texts have this term."""
    if terms.is_unspaced(term):
        return _words().count(term)
    return _words().count(f" {term.removesuffix('i')}" if len(term) > 3 else f" {term} ")
