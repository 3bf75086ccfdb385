"""Remove code from Markdown, without the cost of loading a Markdown parser.

A fenced block that is never closed runs to the end of the text.
"""

import re

# A block may be indented, quoted, or the first thing in a list item.
_LINE_START = r"^[ \t>]*(?:(?:[-*+]|\d+[.)]) +)?"
# Backticks that are closed on their own line make a code span, and open no block.
_BLOCK = rf"{_LINE_START}(`{{3,}}+(?![^\n]*`)|~{{3,}}).*?(?:^[ \t>]*\1[`~]*|\Z)"
_SPAN = r"```.*?```|`[^`\n]*`"
_FLAGS = re.MULTILINE | re.DOTALL


def strip_blocks(text: str) -> str:
    """Return the text without its fenced code blocks."""
    if "```" not in text and "~~~" not in text:
        return text
    return re.sub(_BLOCK, "", text, flags=_FLAGS)


def strip_code(text: str) -> str:
    """Return the text without its fenced code blocks and its `code spans`."""
    return re.sub(f"{_BLOCK}|{_SPAN}", "", text, flags=_FLAGS)
