import pytest

from memtool import fences


@pytest.mark.parametrize(
    "block",
    [
        "```sh\n# code\n```",
        "~~~\n```\ncode\n~~~",
        "````md\n```\ncode\n```\n````",
        "- ```\n  code\n  ```",
        "> ```\n> code\n> ```",
    ],
)
def test_a_block_is_removed_and_the_text_around_it_stays(block):
    text = f"Before.\n{block}\nAfter."
    assert fences.strip_blocks(text) == "Before.\n\nAfter."
    assert fences.strip_code(text) == "Before.\n\nAfter."


def test_a_block_that_is_never_closed_runs_to_the_end():
    assert fences.strip_blocks("Before.\n```\ncode") == "Before.\n"
    assert fences.strip_blocks("Look: ```\ncode", mid_line=True) == "Look: "


def test_only_a_chat_message_has_fences_in_the_middle_of_a_line():
    text = "```make``` builds, and ```make test``` tests."
    assert fences.strip_blocks(text) == text
    assert fences.strip_blocks(text, mid_line=True) == " builds, and  tests."


def test_code_spans_are_removed_only_on_request():
    text = "Tag it #ops, not `#fff`."
    assert fences.strip_blocks(text, mid_line=True) == text
    assert fences.strip_code(text) == "Tag it #ops, not ."
