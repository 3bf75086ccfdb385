"""Measures of how alike two texts are, from 0 for nothing in common to 1 for the same.

Each caller chooses what counts as a word, and names its own threshold.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Set


def jaccard(one: Set[str], other: Set[str]) -> float:
    """Return the share of all the distinct words that both texts have."""
    shared = len(one & other)
    if shared == 0:
        return 0.0
    return shared / (len(one) + len(other) - shared)


def dice(one: Counter[str], other: Counter[str]) -> float:
    """Return the share of the two texts' words that have a partner in the other text."""
    shared = (one & other).total()
    if shared == 0:
        return 0.0
    return 2 * shared / (one.total() + other.total())


def containment(words: Collection[str], within: Collection[str]) -> float:
    """Return the share of `words` that `within` has too. A repeated word counts each time."""
    if not words:
        return 0.0
    shared = Counter(words) & Counter(within)
    return shared.total() / len(words)


def character_ratio(one: str, other: str, threshold: float = 0.0) -> float:
    """Return the share of characters that match in order, or 0 if it is below the threshold."""
    import difflib  # a prompt does not need it

    matcher = difflib.SequenceMatcher(None, one, other, autojunk=False)
    if matcher.quick_ratio() < threshold:  # an upper bound, and much cheaper
        return 0.0
    ratio = matcher.ratio()
    if ratio < threshold:
        return 0.0
    return ratio


def one_word_variants(words: Iterable[str]) -> list[list[str]]:
    """Return the distinct words in sorted order: all of them, and then with each one left out.

    Two texts share a variant if they differ by at most one word. That can be tested on hashes of
    the variants, where the texts themselves must not be kept.
    """
    distinct = sorted(set(words))
    variants = [distinct]
    for position in range(len(distinct)):
        variants.append(distinct[:position] + distinct[position + 1 :])
    return variants
