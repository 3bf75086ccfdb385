"""Results that look alike, and yet must both be given."""

import pytest

RULE = "The nightly export job of the orders service sends three compressed files to the bank."


@pytest.mark.parametrize(
    "rival", [RULE.replace("three", "five"), RULE.replace("sends", "stopped sending")]
)
def test_a_small_change_of_words_is_no_duplicate(store, rival):
    store.add(RULE)
    store.add(rival)
    assert len(store.inject("nightly export job of the orders service").memories) == 2
