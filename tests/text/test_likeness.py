from collections import Counter

from memtool import likeness


def test_jaccard_compares_distinct_words():
    assert likeness.jaccard({"a", "b", "c"}, {"b", "c", "d"}) == 0.5
    assert likeness.jaccard(set(), set()) == 0


def test_dice_counts_repeated_words():
    assert likeness.dice(Counter("aab"), Counter("aaccc")) == 0.5
    assert likeness.dice(Counter(), Counter()) == 0


def test_containment_has_a_direction():
    assert likeness.containment({"a"}, {"a", "b"}) == 1
    assert likeness.containment({"a", "b"}, {"a"}) == 0.5
    assert likeness.containment(["a", "a"], ["a"]) == 0.5
    assert likeness.containment([], ["a"]) == 0


def test_character_ratio_is_zero_below_the_threshold():
    assert likeness.character_ratio("abcd", "abce", 0.7) == 0.75
    assert likeness.character_ratio("abcd", "abce", 0.8) == 0
    assert likeness.character_ratio("abcd", "dcba", 0.7) == 0


def test_texts_that_differ_by_one_word_share_a_variant():
    def shared(one, other):
        theirs = likeness.one_word_variants(other.split())
        return [words for words in likeness.one_word_variants(one.split()) if words in theirs]

    assert shared("deploy on friday", "deploy on monday") == [["deploy", "on"]]
    assert shared("deploy on friday", "never deploy on friday") == [["deploy", "friday", "on"]]
    assert shared("deploy on friday", "release on monday") == []
