"""Read the keyword index: immutable Whoosh indexes, each over a run of consecutive passages.

Whoosh's searcher walks postings one by one, and importing it loads every analyzer. This reads a
term's postings at once from the two files of Whoosh's `W3Codec`, which is why Whoosh is pinned.
A test compares the results with Whoosh's own.
"""

import struct
from contextlib import ExitStack
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from memtool.index import whoosh_import

with whoosh_import.lean():
    from whoosh.filedb.filetables import OrderedHashReader
    from whoosh.filedb.structfile import StructFile

_FIELD_NUMBER = b"\0\0"  # starts each key in the table of terms; there is only one field
# Of Whoosh's record for a term, this picks the number of passages and the postings' offset.
_TERM_INFO = struct.Struct("!5xI14xq4x")
_POSTINGS_MARK = b"W3Bl"


class Postings(NamedTuple):
    """The passages that have a term, in rising order, and how often each has it."""

    passages: NDArray[np.intp]
    counts: NDArray[np.float32]


class Segment:
    """One folder that `keyword_writer` wrote. Its passages are numbered from 0."""

    def __init__(self, folder: Path) -> None:
        (terms_path,) = folder.glob("*.trm")
        with ExitStack() as stack:
            terms_file = stack.enter_context(terms_path.open("rb"))
            postings_file = stack.enter_context(terms_path.with_suffix(".pst").open("rb"))
            terms = OrderedHashReader(StructFile(terms_file))
            self._files = stack.pop_all()
        self._postings = StructFile(postings_file)
        self._term_info = lru_cache(maxsize=1024)(partial(_term_info, terms))

    def close(self) -> None:
        self._files.close()

    def frequency(self, term: str) -> int:
        """Return how many passages have the term."""
        frequency, _ = self._term_info(term)
        return frequency

    def postings(self, term: str) -> Postings | None:
        """Return the term's postings, or None if no passage has it."""
        frequency, offset = self._term_info(term)
        if frequency == 0:
            return None
        self._postings.seek(offset)
        if self._postings.read(len(_POSTINGS_MARK)) != _POSTINGS_MARK:
            raise ValueError("the postings are not where the table of terms says")
        # The term's only block follows: its length, its statistics, and then its data.
        self._postings.read_int()
        self._postings.read_pickle()
        gaps, counts, _ = self._postings.read_pickle()
        # Whoosh stores a single count if all are the same, and None if all are 1.
        return Postings(np.cumsum(gaps, dtype=np.intp), np.full(frequency, counts or 1, np.float32))


def _term_info(terms: Any, term: str) -> tuple[int, int]:
    """Return how many passages have the term, and the offset of its postings."""
    record = terms.get(_FIELD_NUMBER + term.encode())
    if record is None:
        return 0, 0
    frequency, offset = _TERM_INFO.unpack(record)
    return frequency, offset
