"""Look terms up in the keyword segments of all stores, as if they were one index."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from memtool import platforms
from memtool.index import background, catalog
from memtool.index.keywords import Postings, Segment
from memtool.index.library import Library

# The rarest terms are read first. Those past this many postings are too common to tell much.
POSTINGS_BUDGET = 150_000

# Segments never change, so those of the last look-up stay open. Threads take turns with them.
_open_segments: dict[Path, Segment] = {}
_lock = threading.Lock()


class KeywordIndex:
    """The open segments, each with the number of its first passage among all stores."""

    def __init__(self, segments: list[tuple[int, Segment]], passages: int) -> None:
        self._segments = segments
        self._passages = passages

    def rarity(self, term: str) -> float:
        """Return how rare a term is, from 0 to 1. It is 0 if no memory has the term."""
        frequency = self._frequency(term)
        if frequency == 0:
            return 0
        return background.rarity(term, frequency, self._passages)

    def postings(self, terms: Iterable[str]) -> dict[str, Postings]:
        """Return the postings of each term that occurs, as far as the budget goes."""
        rarest_first = sorted((self._frequency(term), term) for term in terms)
        found = {}
        spent = 0
        for frequency, term in rarest_first:
            if frequency > 0 and spent <= POSTINGS_BUDGET:
                found[term] = self._postings_of(term)
                spent += frequency
        return found

    def _frequency(self, term: str) -> int:
        return sum(segment.frequency(term) for _, segment in self._segments)

    def _postings_of(self, term: str) -> Postings:
        passages = []
        counts = []
        for first, segment in self._segments:
            postings = segment.postings(term)
            if postings is not None:
                passages.append(postings.passages + first)
                counts.append(postings.counts)
        return Postings(np.concatenate(passages), np.concatenate(counts))


@contextmanager
def opened(library: Library) -> Iterator[KeywordIndex]:
    """Open the keyword index. Any failure within the block is raised as `catalog.Damaged`."""
    first_passages = {}
    passages = 0
    for view in library.views:
        for first, folder in view.snapshot.segments():
            first_passages[folder] = passages + first
        passages += view.snapshot.meta.passages

    with _lock:
        keep_open: Iterable[Path] = ()
        try:
            segments = [(first, _segment(folder)) for folder, first in first_passages.items()]
            yield KeywordIndex(segments, passages)
            if platforms.CAN_DELETE_OPEN_FILES:
                keep_open = first_passages
        except Exception as error:  # Whoosh raises many kinds for a damaged or vanished file
            raise catalog.Damaged(f"the keyword index is unreadable: {error!r}") from error
        finally:
            for folder in _open_segments.keys() - keep_open:
                _open_segments.pop(folder).close()


def _segment(folder: Path) -> Segment:
    if folder not in _open_segments or not folder.exists():
        _open_segments[folder] = Segment(folder)
    return _open_segments[folder]
