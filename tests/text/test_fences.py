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


def test_backticks_that_close_on_their_line_open_no_block():
    text = "```make``` builds, and ```make test``` tests."
    assert fences.strip_blocks(text) == text


def test_code_spans_are_removed_only_on_request():
    text = "Tag it #ops, not `#fff`."
    assert fences.strip_blocks(text) == text
    assert fences.strip_code(text) == "Tag it #ops, not ."
