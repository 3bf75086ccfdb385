"""The words of a text, as the keyword index knows them."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

import snowballstemmer

# Letters past U+07FF count as unspaced: the CJK ranges would take milliseconds to compile.
_SPACED = r"(?:(?=[\0-\u07ff])\w)+"
# A run of unspaced letters, or else spaced words joined by the marks in names and paths.
_WORD = re.compile(rf"[^\W\0-\u07ff]+|{_SPACED}(?:[-./'’]{_SPACED})*")
# One part of a name in snake_case or CamelCase.
_PART = re.compile(r"[A-Z]+(?![a-z])\d*|[^\W_][^\W_A-Z]*")
_ACCENTS = "[\u0300-\u036f]"
_LONGEST_TERM = 60

FUNCTION_WORDS = frozenset(
    """a about after again all also am an and any are as at be been before being but by can could
    d did do does doing don dont for from had has have he her here him his how i if im in into is
    it its just let ll m me more most my no not of on or our out over please re s she should so
    some such t than that the their them then there these they this those to too up us ve very was
    we were what whats when where which while who whom why will with would you your""".split()  # noqa: SIM905
)
PARTICLES = frozenset("的了吗呢吧啊呀么把我你他她它们这那个是在和就都也还又很给帮请啥怎")


def of_text(text: str) -> list[str]:
    """Return every term: stems, names whole and in parts, Chinese characters and their pairs."""
    found: list[str] = []
    for word in words(text):
        found.extend(_terms(word, telling_only=False))
    return found


def of_prompt(text: str) -> list[str]:
    """Return the distinct terms to look for. Function words count only if there is no other."""
    found: list[str] = []
    for word in words(text):
        found.extend(_terms(word, telling_only=True))
    if not found:
        found = of_text(text)
    return list(dict.fromkeys(found))


def words(text: str) -> list[str]:
    """Return the text's words. A run of unspaced letters counts as one."""
    return _WORD.findall(unicodedata.normalize("NFKC", text))


def spans(text: str, wanted: set[str]) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each place where the text has one of these terms."""
    for match in _WORD.finditer(text):
        if not is_unspaced(match[0]):
            if not wanted.isdisjoint(_terms(match[0], telling_only=False)):
                yield match.span()
            continue
        for start in range(match.start(), match.end()):
            if text[start : start + 2] in wanted:
                yield start, min(start + 2, len(text))
            elif text[start] in wanted:
                yield start, start + 1


def is_unspaced(term: str) -> bool:
    """Return whether the term is in a script that has no spaces between words, such as Chinese."""
    return term[0] > "\u07ff"


@lru_cache(maxsize=50_000)
def _terms(word: str, *, telling_only: bool) -> tuple[str, ...]:
    """Return one word's terms. `telling_only` leaves out those that say nothing of the subject."""
    if is_unspaced(word):
        return _unspaced_terms(word, telling_only)
    return _spaced_terms(word, telling_only)


def _unspaced_terms(run: str, telling_only: bool) -> tuple[str, ...]:
    pairs = [run[start : start + 2] for start in range(len(run) - 1)]
    if telling_only:
        return tuple(term for term in pairs or [run] if PARTICLES.isdisjoint(term))
    characters = list(run)
    return tuple(pairs + characters)


def _spaced_terms(word: str, telling_only: bool) -> tuple[str, ...]:
    if word.isascii() and word.isalpha() and word.islower():  # most words have only one form
        return _stems([word], telling_only)
    if not word.isascii():  # people often leave accents out
        word = re.sub(_ACCENTS, "", unicodedata.normalize("NFD", word))
    forms = [part.lower() for part in _PART.findall(word[: 4 * _LONGEST_TERM])]
    if "'" not in word and "’" not in word:
        # user_id, userId and user-id are one name, and each piece of a path is a name too.
        for name in [word, *re.split(r"[/.]", word)]:
            forms.append(re.sub(r"[\W_]", "", name).lower())
    return _stems(forms, telling_only)


def _stems(forms: list[str], telling_only: bool) -> tuple[str, ...]:
    kept = []
    for form in dict.fromkeys(forms):
        if not form or (telling_only and form in FUNCTION_WORDS):
            continue
        kept.append(form[:_LONGEST_TERM])
    stemmer = snowballstemmer.stemmer("english")  # one cannot be shared by threads
    return tuple(stemmer.stemWords(kept))
