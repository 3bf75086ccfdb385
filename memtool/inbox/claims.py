"""Knowing a conclusion that has been seen before, whatever small words it is wrapped in.

A repeat is dropped, so any doubt counts against it: one more word may be a negation or a limit, in
any language. Only the model can tell that two different wordings mean the same.
"""

import re

from memtool.format.gist import gist as gist
from memtool.format.gist import order_matters
from memtool.text import sentences

# Operators, the sign of a number and the dashes of a flag, which `gist` leaves out.
_SYMBOL = r"[<>=&|*/%$~^≤≥≠]+|(?<!\w)[-+]+(?=\w)"


def key(text: str) -> str:
    """Return a string that two texts share if they have the same words in the same order."""
    words = gist(text)
    if not words:
        return text
    if len(words) == 2 and not order_matters(words):  # "For the cache, use Redis"
        words = tuple(sorted(words))
    return " ".join([*words, *re.findall(_SYMBOL, text)])


def says(known: str, text: str) -> bool:
    """Return whether `known` is `text`, or has each of its sentences."""
    if key(known) == key(text):
        return True
    wanted = {key(sentence) for sentence in sentences(text)}
    present = {key(sentence) for sentence in sentences(known)}
    return bool(wanted) and wanted <= present
