"""The words of a text, as the keyword index knows them."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, repeat

import snowballstemmer

# Letters past U+07FF count as unspaced: the CJK ranges would take milliseconds to compile.
_SPACED = r"(?:(?=[\0-\u07ff])\w)+"
_WORD = re.compile(rf"([^\W\0-\u07ff]+)|{_SPACED}(?:[-./'’]{_SPACED})*")
_PART = re.compile(r"[A-Z]+(?![a-z])\d*|[^\W_][^\W_A-Z]*")
_LONGEST = 60

FUNCTION_WORDS = frozenset(
    """a about after again all also am an and any are as at be been before being but by can could
    d did do does doing don dont for from had has have he her here him his how i if im in into is
    it its just let ll m me more most my no not of on or our out over please re s she should so
    some such t than that the their them then there these they this those to too up us ve very was
    we were what whats when where which while who whom why will with would you your""".split()  # noqa: SIM905
)
PARTICLES = frozenset("的了吗呢吧啊呀么把我你他她它们这那个是在和就都也还又很给帮请啥怎")


def of_text(text: str) -> list[str]:
    """Every term: stems, identifiers whole and in parts, Chinese characters and their pairs."""
    return [*chain.from_iterable(map(_terms, words(text), repeat(False)))]


def of_prompt(text: str) -> list[str]:
    """The distinct terms worth looking for. Function words count only when there is no other."""
    telling = [term for word in words(text) for term in _terms(word, True)]
    return list(dict.fromkeys(telling or of_text(text)))


def words(text: str) -> Iterator[str]:
    return map(re.Match.group, _WORD.finditer(unicodedata.normalize("NFKC", text)))


def spans(text: str, wanted: set[str]) -> Iterator[tuple[int, int]]:
    """Where the text has any of these terms."""
    for match in _WORD.finditer(text):
        if not match[1]:
            if wanted.intersection(_terms(match[0], False)):
                yield match.span()
            continue
        for start in range(*match.span()):
            if text[start : start + 2] in wanted:
                yield start, min(start + 2, len(text))
            elif text[start] in wanted:
                yield start, start + 1


def is_unspaced(term: str) -> bool:
    return term[0] > "\u07ff"


@lru_cache(maxsize=50_000)
def _terms(word: str, telling: bool) -> tuple[str, ...]:
    if is_unspaced(word):
        pairs = [word[n : n + 2] for n in range(len(word) - 1)]
        if telling:
            return tuple(t for t in pairs or [word] if PARTICLES.isdisjoint(t))
        return (*pairs, *word)
    if not word.isascii():  # people often leave accents out
        word = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", word))
    parts = [part.lower() for part in _PART.findall(word[: 4 * _LONGEST])]
    # user_id, userId and user-id are one name, and each piece of a path is a name too.
    names = [] if "'" in word or "’" in word else [word, *re.split(r"[/.]", word)]
    joined = [re.sub(r"[\W_]", "", name).lower() for name in names]
    found = (t[:_LONGEST] for t in dict.fromkeys([*parts, *joined]) if t)
    kept = [term for term in found if not (telling and term in FUNCTION_WORDS)]
    stemmer = snowballstemmer.stemmer("english")  # one cannot be shared by threads
    return tuple(stemmer.stemWords(kept))
