"""Look a prompt up in the keyword segments. This is all that needs Whoosh, and needs no NumPy."""

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from memtool.index import background, catalog, keywords
from memtool.search import long_prompts

POSTINGS_BUDGET = 150_000
_open: dict[Path, keywords.Segment] = {}
_lock = threading.Lock()

# For a term, in each segment: the first passage's number, then places from there and counts.
Postings = dict[str, list[tuple[int, bytes, bytes]]]
Found = tuple[list[tuple[str, bool]], Postings]


def look_up(prompt: str, segments: Sequence[tuple[int, Path]], passages: int) -> Found:
    """The prompt's parts, as `long_prompts` has them, and the postings of their terms."""
    try:
        with _opened([folder for _, folder in segments]) as opened:
            return _look_up(prompt, [(n, opened[folder]) for n, folder in segments], passages)
    except Exception as error:  # Whoosh raises many kinds for a damaged or vanished file
        raise catalog.Damaged(f"the keyword index is unreadable: {error!r}") from error


@contextmanager
def _opened(folders: list[Path]) -> Iterator[dict[Path, keywords.Segment]]:
    """Segments never change, so those of the last look-up stay open. Threads take turns."""
    with _lock:
        try:
            for folder in folders:
                if folder not in _open or not folder.exists():
                    _open[folder] = keywords.Segment(folder)
            yield _open
        except BaseException:
            folders = []
            raise
        finally:
            for folder in [*_open]:
                if folder not in folders or os.name == "nt":  # which cannot delete an open file
                    _open.pop(folder).close()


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
            postings[term] = [(first, *segment.postings(term)) for first, segment in segments]
    return [(part.text, part.request) for part in parts], postings
