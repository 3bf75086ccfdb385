"""Recognise a sentence that says nearly the same as one of a forgotten text.

This is looser than the check in `store/forgotten.py`, because it has the text itself and not just
hashes of it, and because a match only names a file to the user.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from memtool import likeness
from memtool.text import split_sentences

_MIN_SHARE = 0.6  # of a forgotten sentence's words
_MIN_WORDS = 3
_MAX_SENTENCES = 50  # a word that is in more sentences than this does not tell them apart
_PARAGRAPH_BREAK = re.compile(r"\n\s*(?:\n|[-*#|])")
# Each overlapping pair of CJK characters, or a word of at least three other letters.
_WORD = re.compile(r"(?=([\u3040-\ud7af]{2}))|([^\W\u3040-\ud7af]{3,})")

Sentence = frozenset[str]


class Lookalikes:
    """The sentences of some forgotten texts, indexed by their words."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._by_word: dict[str, set[Sentence]] = defaultdict(set)
        for text in texts:
            for sentence in _sentences(text):
                for word in sentence:
                    self._by_word[word].add(sentence)

    def found_in(self, text: str) -> bool:
        """Return whether a sentence of this text has most of the words of a forgotten one."""
        return any(self._resembles(sentence) for sentence in _sentences(text))

    def _resembles(self, sentence: Sentence) -> bool:
        rare_words = set()
        possible: set[Sentence] = set()
        for word in sentence:
            holders = self._by_word.get(word)
            if holders and len(holders) <= _MAX_SENTENCES:
                rare_words.add(word)
                possible |= holders
        for forgotten in possible:
            if len(forgotten & rare_words) < _MIN_WORDS:
                continue
            if likeness.containment(forgotten, within=rare_words) >= _MIN_SHARE:
                return True
        return False


def _sentences(text: str) -> Iterator[Sentence]:
    for paragraph in _PARAGRAPH_BREAK.split(text.casefold()):
        unwrapped = " ".join(paragraph.split())  # a sentence may be wrapped over several lines
        for sentence in split_sentences(unwrapped):
            yield frozenset(pair or word for pair, word in _WORD.findall(sentence))
