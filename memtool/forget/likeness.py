"""Recognise a text that says nearly the same as a forgotten one."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

_SHARE, _MIN_WORDS = 0.6, 3
_COMMON = 50  # a word in more sentences than this tells none of them apart
_BREAK = re.compile(r"[.!?]\s|[。！？]|\n\s*(?:\n|[-*#|])")
_WORD = re.compile(r"(?=([\u3040-\ud7af]{2}))|([^\W\u3040-\ud7af]{3,})")  # Chinese goes in pairs


class Likeness:
    def __init__(self, texts: Iterable[str]) -> None:
        self._sentences: dict[str, list[frozenset[str]]] = defaultdict(list)
        for sentence in {words for text in texts for words in _sentences(text)}:
            for word in sentence:
                self._sentences[word].append(sentence)

    def found_in(self, text: str) -> bool:
        """Whether a sentence of this text has most of the words of a forgotten sentence."""
        for words in _sentences(text):
            holders = (self._sentences.get(word, ()) for word in words)
            shared = Counter(s for some in holders if len(some) <= _COMMON for s in some)
            if any(n >= max(_MIN_WORDS, _SHARE * len(s)) for s, n in shared.items()):
                return True
        return False


def _sentences(text: str) -> Iterator[frozenset[str]]:
    for sentence in _BREAK.split(text.casefold()):
        yield frozenset(pair or word for pair, word in _WORD.findall(sentence))
