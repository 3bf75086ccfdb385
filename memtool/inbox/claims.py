"""Knowing a conclusion that has been seen before, whatever small words it is wrapped in."""

from memtool import likeness
from memtool.format.gist import ORDERING_WORDS, order_matters
from memtool.format.gist import gist as gist
from memtool.format.gist import key as key
from memtool.text import sentences

_MOST_OF_A_SENTENCE = 0.6


def says(known: str, text: str) -> bool:
    """Whether `known` already says all of `text`. Being on the same subject is not enough."""
    new = gist(text)
    if key(known) == key(text):
        return True
    if len(new) < 2 or not set(new) <= set(gist(known)):
        return False
    for old in map(gist, [*sentences(known), known]):
        before, found, _ = f" {' '.join(old)} ".partition(f" {' '.join(new)} ")
        if found and ORDERING_WORDS.isdisjoint(before.split()[-3:]):
            return True
        covers_most = likeness.containment(old, within=new) > _MOST_OF_A_SENTENCE
        if not order_matters(old) and set(new) <= set(old) and covers_most:
            return True
    return False
