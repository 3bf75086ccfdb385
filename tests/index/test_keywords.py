"""The quick reader and writer agree with Whoosh itself."""

from collections import Counter

import pytest

from memtool.index import keyword_writer
from memtool.index.keywords import Segment

PASSAGES = [["common", "twice", "twice", *["varies"] * (n % 4), f"only{n}"] for n in range(300)]
PASSAGES += [[], ["缓存", "common"]]


def read_by_whoosh(folder, term):
    from whoosh import index

    with index.open_dir(str(folder)).searcher() as searcher:
        matcher = searcher.postings(keyword_writer.FIELD, term)
        found = {}
        while matcher.is_active():
            found[matcher.id()] = matcher.weight()
            matcher.next()
        return found


@pytest.fixture
def folder(tmp_path):
    keyword_writer.write(tmp_path / "segment", PASSAGES)
    return tmp_path / "segment"


@pytest.mark.parametrize("term", ["common", "twice", "varies", "only299", "缓存"])
def test_both_readers_find_the_postings_that_were_written(folder, term):
    written = {n: Counter(terms)[term] for n, terms in enumerate(PASSAGES) if term in terms}
    segment = Segment(folder)
    assert dict(zip(*segment.postings(term), strict=True)) == written
    assert segment.frequency(term) == len(written)
    assert read_by_whoosh(folder, term) == written


def test_a_term_that_no_passage_has(folder):
    segment = Segment(folder)
    assert (segment.frequency("absent"), segment.postings("absent")) == (0, None)


def test_a_segment_may_have_no_terms_at_all(tmp_path):
    keyword_writer.write(tmp_path / "segment", [[]])
    assert Segment(tmp_path / "segment").frequency("absent") == 0
