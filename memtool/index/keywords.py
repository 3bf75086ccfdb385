"""The Whoosh index: immutable segments, each over a run of consecutively numbered passages."""

import sys
import threading
import types
import warnings
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from itertools import accumulate
from pathlib import Path
from typing import Any

_FIELD = "text"


@contextmanager
def _quick_import() -> Iterator[None]:
    """Whoosh imports urllib.request, and so TLS and email, for a function it never calls."""
    warnings.filterwarnings("ignore", category=SyntaxWarning, module=r".*whoosh.*")
    if "urllib.request" in sys.modules or threading.active_count() > 1:
        yield
        return
    sys.modules["urllib.request"] = placeholder = types.ModuleType("urllib.request")
    vars(placeholder)["urlretrieve"] = None
    try:
        yield
    finally:
        del sys.modules["urllib.request"]


with _quick_import():
    from whoosh import fields, formats, index
    from whoosh.codec.whoosh3 import W3Codec, W3LeafMatcher
    from whoosh.filedb.filestore import FileStorage
    from whoosh.reading import TermNotFound

_FORMAT = formats.Existence()


def write(folder: Path, passages: Iterable[list[str]]) -> None:
    """Make a segment from each passage's terms. Whoosh numbers them from 0, in order."""
    folder.mkdir()
    segment = index.create_in(str(folder), fields.Schema(**{_FIELD: fields.KEYWORD()}))
    places: dict[str, list[int]] = defaultdict(list)
    with segment.writer(codec=W3Codec(compression=0)) as writer:
        for number, terms in enumerate(passages):
            writer.perdocwriter.start_doc(number)  # `add_document` would take most of the time
            writer.perdocwriter.finish_doc()
            for term in terms:
                places[term].append(number)
        writer.docnum, writer._added = number + 1, True
        terms_file = writer.fieldwriter
        terms_file.start_field(_FIELD, segment.schema[_FIELD])
        for term in sorted(places):
            terms_file.start_term(term.encode())
            block, counts = terms_file._postwriter, Counter(places[term])
            block._ids.extend(counts)  # as one block, and not posting by posting
            block._weights.extend(counts.values())
            block._maxweight = max(counts.values())
            terms_file.finish_term()
        terms_file.finish_field()


class Segment:
    def __init__(self, folder: Path) -> None:
        self._reader = FileStorage(str(folder), supports_mmap=False).open_index().reader()
        self._entry = lru_cache(maxsize=1024)(partial(_entry, self._reader._terms))

    def close(self) -> None:
        self._reader.close()

    def frequency(self, term: str) -> int:
        entry = self._entry(term)
        return int(entry.doc_frequency()) if entry else 0

    def postings(self, term: str) -> tuple[bytes, bytes]:
        """A term's passage numbers as C ints, and its counts as floats.

        They are read as one block. Whoosh's own queries would walk them one by one.
        """
        if not (entry := self._entry(term)):
            return b"", b""
        block = W3LeafMatcher(self._reader._terms._postfile, *entry.extent(), _FORMAT)
        block._read_data()
        gaps, counts, _ = block._data
        if not isinstance(counts, tuple):  # they are all the same
            counts = [counts or 1] * len(gaps)
        return array("i", accumulate(gaps)).tobytes(), array("f", counts).tobytes()


def _entry(terms_file: Any, term: str) -> Any:
    with suppress(TermNotFound):
        return terms_file.term_info(_FIELD, term.encode())
    return None
