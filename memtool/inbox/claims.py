"""Knowing a conclusion that has been seen before, whatever small words it is wrapped in."""

import re
from functools import lru_cache

import snowballstemmer

from memtool.text import fold, sentences, without_context

_FILLER = re.compile(
    r"\b(?:a|an|the|we|i|you|our|us|it|is|are|be|was|will|ll|ve|s|re|have|has|to|for|of|as|that|so"
    r"|and|ok|okay|yes|again|please|just|lets?|go(?:ing)? with|us(?:e|es|ed|ing)|decided?|decision"
    r"|agreed|chose|remember|always|from now on|going forward|as i said|like i said"
    r"|final|then|confirm|stick(?:ing)? with|settled on)\b"
    r"|我们|咱们|决定|定了|最终|方案是|结论是|记住|以后|今后|一律|统一|采用"
    r"|使用|再说一[次遍]|[的了吧啊哈就用都是请]",
    re.ASCII,
)
_NEGATION = re.compile(r"\b(?:not|no|never|\w+n['’]t|dont|cant|wont)\b|不要|不再|禁止|[不别]")
_ORDERED = frozenset(("not", "instead", "over", "than", "from", "befor", "after", "前", "后", "改"))
_STEMMER = snowballstemmer.stemmer("english")


@lru_cache(maxsize=4096)
def gist(text: str) -> tuple[str, ...]:
    """The words that carry the meaning, in order. Numbers and negations are among them."""
    text = _FILLER.sub(" ", _NEGATION.sub(" not ", fold(without_context(text))))
    words = re.findall(r"[a-z0-9]+(?:\.\d+)*[+#]*|[\u3040-\ud7af]|[^\W_a-z0-9\u3040-\ud7af]+", text)
    return tuple(_STEMMER.stemWords(words))


@lru_cache(maxsize=4096)
def key(text: str) -> str:
    """Equal for two wordings of one claim. "A, not B" and "B, not A" are two claims."""
    words = gist(text)
    return " ".join(words if _order_matters(words) else sorted(set(words))) or text


def says(known: str, text: str) -> bool:
    """Whether `known` already says all of `text`. Being on the same subject is not enough."""
    new = gist(text)
    if key(known) == key(text):
        return True
    if len(new) < 2 or not set(new) <= set(gist(known)):
        return False
    for old in map(gist, [*sentences(known), known]):
        before, found, _ = f" {' '.join(old)} ".partition(f" {' '.join(new)} ")
        if found and _ORDERED.isdisjoint(before.split()[-3:]):
            return True
        if not _order_matters(old) and set(new) <= set(old) and len(new) > 0.6 * len(old):
            return True
    return False


def _order_matters(words: tuple[str, ...]) -> bool:
    return not _ORDERED.isdisjoint(words) or sum(word[0].isdigit() for word in words) > 1
