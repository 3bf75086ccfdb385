import pytest
from hypothesis import given, strategies

from memtool.text import first_sentence, sentences, split_sentences


@pytest.mark.parametrize(
    "pieces",
    [
        ["Retry twice. ", "Then stop!  ", "Why?"],
        ["重试两次。", "然后停止！", "为什么？"],
        ["One line\n", "and the next.\n", "\n", "The end"],
        ["Use a queue, e.g. SQS, i.e. not cron. ", "Redis vs. SQS is settled."],
        ["Wait... then pin v1.2 in setup.py."],
        ["1. Build it. ", "Keep 3. ", "Drop the rest."],
        [],
    ],
)
def test_a_text_is_cut_after_each_sentence_and_line(pieces):
    assert split_sentences("".join(pieces)) == pieces


@given(strategies.text("a1 .!\n。"))
def test_the_pieces_join_back_into_the_text(text):
    assert "".join(split_sentences(text)) == text


def test_the_first_sentence_comes_without_its_mark():
    assert first_sentence("Use uv, e.g. in CI. It is fast.") == (
        "Use uv, e.g. in CI",
        "It is fast.",
    )
    assert first_sentence("用 uv。它很快。") == ("用 uv", "它很快。")
    assert first_sentence("Use uv.") == ("Use uv", "")
    assert first_sentence("Use uv") == ("Use uv", "")


def test_sentences_leave_out_marks_repeats_and_pasted_lines():
    text = "# Plan\n- **Use** uv. Pin it.\n> Quoted.\nERROR it broke.\n2. Pin it."
    assert sentences(text) == ["Plan", "Use uv.", "Pin it."]
