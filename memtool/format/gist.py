"""Reduce a text to the words that carry its meaning, so that two wordings compare equal.

Hashes of these results are stored (see `store/forgotten.py` and `inbox/reviewed.py`). Changing a
pattern here therefore stops memtool from recognising what users have already forgotten or reviewed.
"""

import re
from functools import cache, lru_cache
from typing import Any

from memtool.text import fold, without_context

# Stems that make the order of a sentence's words matter, as in "A instead of B".
ORDERING_WORDS = frozenset(
    ("not", "instead", "over", "than", "from", "befor", "after", "前", "后", "改")
)

_FILLER = (
    r"(?a)\b(?:a|an|the|we|i|you|our|us|it|is|are|be|was|will|ll|ve|s|re|have|has|to|for|of|as"
    r"|that|so|and|ok|okay|yes|again|please|just|lets?|go(?:ing)? with|us(?:e|es|ed|ing)|decided?"
    r"|decision|agreed|chose|remember|always|from now on|going forward|as i said|like i said"
    r"|final|then|confirm|stick(?:ing)? with|settled on)\b"
    r"|我们|咱们|决定|定了|最终|方案是|结论是|记住|以后|今后|一律|统一|采用"
    r"|使用|再说一[次遍]|[的了吧啊哈就用都是请]"
)
_NEGATION = r"\b(?:not|no|never|\w+n['’]t|dont|cant|wont)\b|不要|不再|禁止|[不别]"
# A Latin word or a version number, one CJK character, or a word in any other script.
_WORD = r"[a-z0-9]+(?:\.\d+)*[+#]*|[\u3040-\ud7af]|[^\W_a-z0-9\u3040-\ud7af]+"


@lru_cache(maxsize=4096)
def gist(text: str) -> tuple[str, ...]:
    """Return the stems of the meaningful words, in order. Numbers and negations are among them."""
    text = fold(without_context(text))
    text = re.sub(_NEGATION, " not ", text)
    text = re.sub(_FILLER, " ", text)
    return tuple(_stemmer().stemWords(re.findall(_WORD, text)))


@lru_cache(maxsize=4096)
def key(text: str) -> str:
    """Return a string that two wordings of one claim share. "A, not B" differs from "B, not A"."""
    words = gist(text)
    if not words:
        return text
    if order_matters(words):
        return " ".join(words)
    return " ".join(sorted(set(words)))


def order_matters(words: tuple[str, ...]) -> bool:
    """Return whether these words could mean something else in another order."""
    numbers = [word for word in words if word[0].isdigit()]
    return len(numbers) > 1 or not ORDERING_WORDS.isdisjoint(words)


@cache
def _stemmer() -> Any:
    import snowballstemmer  # every write imports this module, and few need the stemmer

    return snowballstemmer.stemmer("english")
