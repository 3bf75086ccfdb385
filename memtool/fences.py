"""Remove code from Markdown, without the cost of loading a Markdown parser.

A fenced block that is never closed runs to the end of the text.
"""

import re

# A block may be indented, quoted, or the first thing in a list item.
_LINE_START = r"^[ \t>]*(?:(?:[-*+]|\d+[.)]) +)?"
# Backticks that are closed on their own line make a code span, and open no block.
_BLOCK = rf"{_LINE_START}(`{{3,}}+(?![^\n]*`)|~{{3,}}).*?(?:^[ \t>]*\1[`~]*|\Z)"
_BLOCK_ANYWHERE = r"(`{3,}|~~~).*?(?:\1|\Z)"
_SPAN = r"```.*?```|`[^`\n]*`"
_FLAGS = re.MULTILINE | re.DOTALL


def strip_blocks(text: str, *, mid_line: bool = False) -> str:
    """Return the text without its fenced code blocks.

    In Markdown a fence starts its line. With `mid_line` it may be anywhere, as in a chat message.
    """
    if "```" not in text and "~~~" not in text:
        return text
    if mid_line:
        return re.sub(_BLOCK_ANYWHERE, "", text, flags=_FLAGS)
    return re.sub(_BLOCK, "", text, flags=_FLAGS)


def strip_code(text: str) -> str:
    """Return the text without its fenced code blocks and its `code spans`."""
    return re.sub(f"{_BLOCK}|{_SPAN}", "", text, flags=_FLAGS)
