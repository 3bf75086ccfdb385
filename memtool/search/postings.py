"""Look a prompt up in the keyword segments. This is all that needs Whoosh, and needs no NumPy."""

from array import array
from collections.abc import Sequence
from contextlib import ExitStack, closing
from functools import cache
from pathlib import Path

from memtool.index import background, catalog, keywords
from memtool.search import long_prompts

POSTINGS_BUDGET = 150_000

# For a term, in each segment: the first passage's number, then places from there and counts.
Postings = dict[str, list[tuple[int, bytes, bytes]]]
Found = tuple[list[tuple[str, bool]], Postings]


def look_up(prompt: str, segments: Sequence[tuple[int, Path]], passages: int) -> Found:
    """The prompt's parts, as `focus` has them, and the postings of their terms."""
    try:
        with ExitStack() as stack:
            opened = [(n, stack.enter_context(closing(keywords.Segment(f)))) for n, f in segments]
            return _look_up(prompt, opened, passages)
    except Exception as error:  # Whoosh raises many kinds for a damaged or vanished file
        raise catalog.Damaged(f"the keyword index is unreadable: {error!r}") from error


def _look_up(prompt: str, segments: list[tuple[int, keywords.Segment]], passages: int) -> Found:
    @cache
    def frequency(term: str) -> int:
        return sum(segment.frequency(term) for _, segment in segments)

    def rarity(term: str) -> float:
        return frequency(term) and background.rarity(term, frequency(term), passages)

    parts = long_prompts.parts(prompt, rarity)
    postings: Postings = {}
    spent = 0
    wanted = {
        *long_prompts.terms_of(parts),
        *long_prompts.terms_of([part for part in parts if part.request]),
    }
    for count, term in sorted((frequency(term), term) for term in wanted):
        if count and spent <= POSTINGS_BUDGET:  # those past it are too common to tell much
            spent += count
            postings[term] = [
                (first, array("i", places).tobytes(), array("f", counts).tobytes())
                for first, segment in segments
                for places, counts in segment.postings(term)
            ]
    return [(part.text, part.request) for part in parts], postings
