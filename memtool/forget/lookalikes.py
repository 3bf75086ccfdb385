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
_FEW_WORDS = 200  # looking for so many is quicker than cutting a text into sentences
_PARAGRAPH_BREAK = re.compile(r"\n\s*(?:\n|[-*#|])")
# Each overlapping pair of CJK characters, or a word of at least three other letters.
_WORD = re.compile(r"(?=([\u3040-\ud7af]{2}))|([^\W\u3040-\ud7af]{3,})")

Sentence = frozenset[str]


class Lookalikes:
    """The sentences of some forgotten texts, indexed by their words."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._by_word: dict[str, set[Sentence]] = defaultdict(set)
        self._sentences: set[Sentence] = set()
        for text in texts:
            self._sentences.update(_sentences(text))
        for sentence in self._sentences:
            for word in sentence:
                self._by_word[word].add(sentence)

    def found_in(self, text: str) -> bool:
        """Return whether a sentence of this text has most of the words of a forgotten one."""
        if len(self._by_word) <= _FEW_WORDS and not self._has_enough_words(text.casefold()):
            return False
        return any(self._resembles(sentence) for sentence in _sentences(text))

    def _has_enough_words(self, text: str) -> bool:
        """Return whether most words of a forgotten sentence occur anywhere in the text."""
        present = {word for word in self._by_word if word in text}
        return any(_is_mostly_within(sentence, present) for sentence in self._sentences)

    def _resembles(self, sentence: Sentence) -> bool:
        rare_words = set()
        possible: set[Sentence] = set()
        for word in sentence:
            holders = self._by_word.get(word)
            if holders and len(holders) <= _MAX_SENTENCES:
                rare_words.add(word)
                possible |= holders
        return any(_is_mostly_within(forgotten, rare_words) for forgotten in possible)


def _is_mostly_within(forgotten: Sentence, words: set[str]) -> bool:
    if len(forgotten & words) < _MIN_WORDS:
        return False
    return likeness.containment(forgotten, within=words) >= _MIN_SHARE


def _sentences(text: str) -> Iterator[Sentence]:
    for paragraph in _PARAGRAPH_BREAK.split(text.casefold()):
        unwrapped = " ".join(paragraph.split())  # a sentence may be wrapped over several lines
        for sentence in split_sentences(unwrapped):
            yield frozenset(pair or word for pair, word in _WORD.findall(sentence))
