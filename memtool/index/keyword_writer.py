"""Write one segment of the keyword index, as a Whoosh index. `keywords.py` reads it.

Whoosh's `add_document` would take most of the time of a reindex, so this hands each term's
postings to its codec as one block. That uses the codec's insides, and relies on Whoosh's pin.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from memtool.index import whoosh_import

with whoosh_import.lean():
    from whoosh import fields, index
    from whoosh.codec.whoosh3 import W3Codec

FIELD = "text"


def write(folder: Path, passages: Iterable[list[str]]) -> None:
    """Make a segment in a new folder, from each passage's terms. They are numbered from 0."""
    folder.mkdir()
    segment = index.create_in(str(folder), fields.Schema(**{FIELD: fields.KEYWORD()}))
    with segment.writer(codec=W3Codec(compression=0), compound=False) as writer:
        occurrences: dict[str, list[int]] = defaultdict(list)
        for number, terms in enumerate(passages):
            writer.perdocwriter.start_doc(number)
            writer.perdocwriter.finish_doc()
            writer.docnum = number + 1
            for term in terms:
                occurrences[term].append(number)
        writer._added = True  # or else Whoosh would discard the segment as empty

        writer.fieldwriter.start_field(FIELD, segment.schema[FIELD])
        for term in sorted(occurrences):
            _write_term(writer.fieldwriter, term, Counter(occurrences[term]))
        writer.fieldwriter.finish_field()


def _write_term(field_writer: Any, term: str, count_by_passage: Counter[int]) -> None:
    field_writer.start_term(term.encode())
    block = field_writer._postwriter
    block._ids.extend(count_by_passage.keys())
    block._weights.extend(count_by_passage.values())
    block._maxweight = max(count_by_passage.values())
    field_writer.finish_term()
