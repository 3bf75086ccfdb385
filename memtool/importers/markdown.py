"""Parse a Markdown text into its top-level blocks."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, field

from markdown_it import MarkdownIt

# Only blocks matter, and every line must land in one, so tags and link definitions are prose.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable("table").disable(["inline", "reference"])
_MAX_TAG_DEPTH = 20

# `<rules>`, `<rules id="1">` or `</rules>`.
_TAG = re.compile(r"<(?P<closes>/?)(?P<name>[\w-]+)(?: [^<>]*)?>\s*")
# The bullet or number of a list item.
_ITEM_MARKER = re.compile(r"^\s*([-*+]|\d+[.)])\s*")
# A bullet, a number, a quotation's `>` or a heading's `#`, with the space after it.
_LINE_MARKER = re.compile(r"^\s*(?:[-*+>]|#+|\d+[.)])(?:\s+|$)")
# A colon at the end, perhaps inside bold marks.
_FINAL_COLON = re.compile(r"[:：][*_ ]*$")
# `**A few words**` with no sentence end, perhaps after an emoji.
_BOLD_LABEL = re.compile(r"[^\w*]*(\*\*|__)[^*\n.。!]+\1[:：]?")
_OPENING_HEADING = re.compile(
    r"""
    (?> \s* <!-- (?s:.*?) --> )*   # any comments before it
    \s* \# [ ]+ (?P<text>.+)
    """,
    re.VERBOSE,
)


@dataclass
class Block:
    """A top-level block or a list item, on the lines from `start` (from 0) to `end` (exclusive).

    `kind` is markdown-it's name for it: heading, paragraph, bullet_list, ordered_list, list_item,
    fence, table and so on. Only a heading has a `level`, and only a list has `items`.
    """

    kind: str
    start: int
    end: int
    text: str
    level: int = 0
    items: list[Block] = field(default_factory=list)

    @property
    def parts(self) -> list[Block]:
        """The items of a list, or else the block itself."""
        return self.items or [self]


def blocks(text: str) -> list[Block]:
    """Return the top-level blocks of a text, in order."""
    lines = text.split("\n")
    tokens = _PARSER.parse(text)
    found: list[Block] = []
    for position, token in enumerate(tokens):
        if token.map is None or token.level > 1:
            continue
        kind = token.type.removesuffix("_open")
        start, end = token.map
        written = "\n".join(lines[start:end]).rstrip()
        if kind == "list_item" and found[-1].kind.endswith("_list"):
            found[-1].items.append(Block(kind, start, end, _item_text(written)))
        elif kind == "heading" and token.level == 0:
            level = int(token.tag.removeprefix("h"))
            found.append(Block(kind, start, end, tokens[position + 1].content, level))
        elif token.level == 0:
            found.append(Block(kind, start, end, written))
    return found


def blocks_and_tags(text: str) -> list[Block]:
    """Return the blocks, with a `tag` and an `end_tag` block for each pair of XML-like tags."""
    if "</" not in text:
        return blocks(text)
    lines = text.split("\n")
    tags = _paired_tags(lines, fenced_lines(text))
    # A horizontal rule ends the block before it, and is a block of one line, as a tag should be.
    for number in tags:
        lines[number] = "***"
    return [tags.get(block.start, block) for block in blocks("\n".join(lines))]


def fenced_lines(text: str) -> set[int]:
    """Return the numbers (from 0) of the lines that are in fenced code blocks."""
    numbers: set[int] = set()
    for token in _PARSER.parse(text):
        if token.type == "fence" and token.map:
            start, end = token.map
            numbers.update(range(start, end))
    return numbers


def first_heading(text: str) -> str:
    """Return the top-level heading that the text opens with, or an empty string."""
    heading = _OPENING_HEADING.match(text)
    if not heading:
        return ""
    return heading["text"].rstrip("# ")


def ends_in_colon(text: str) -> bool:
    return bool(_FINAL_COLON.search(text[-8:]))


def is_lead_in(text: str) -> bool:
    """Return whether the text ends in a colon or is a bold label, and so leads what follows."""
    return ends_in_colon(text) or bool(_BOLD_LABEL.fullmatch(text))


def plain_lines(text: str) -> list[str]:
    """Return the lines that are not empty, without their markers and with single spaces."""
    lines = []
    for line in text.split("\n"):
        words = _LINE_MARKER.sub("", line).split()
        if words:
            lines.append(" ".join(words))
    return lines


def without_bullets(text: str, is_unwanted: Callable[[Block], bool]) -> str:
    """Return the text without some of its bullets. One that leads into others always stays."""
    lines = text.split("\n")
    for block in reversed(blocks(text)):
        for item in reversed(block.items):
            if block.kind == "bullet_list" and not is_lead_in(item.text) and is_unwanted(item):
                del lines[item.start : item.start + item.text.count("\n") + 1]
    return collapse_blank_lines("\n".join(lines)).strip()


def without_blocks(text: str, removed: list[Block]) -> str:
    """Return the text with these blocks cut out."""
    lines = text.split("\n")
    for block in removed:
        for number in range(block.start, block.end):
            lines[number] = ""
    return collapse_blank_lines("\n".join(lines))


def collapse_blank_lines(text: str) -> str:
    """Replace each run of empty lines with one."""
    return re.sub(r"\n{3,}", "\n\n", text)


def _paired_tags(lines: list[str], code_lines: set[int]) -> dict[int, Block]:
    """Find each `<name>` and its `</name>`, where both are alone on a line, by line number."""
    tags = {}
    opened: list[tuple[str, int]] = []
    for number, line in enumerate(lines):
        tag = _TAG.fullmatch(line)
        if not tag or number in code_lines:
            continue
        if not tag["closes"]:
            opened.append((tag["name"], number))
        elif opened and opened[-1][0] == tag["name"]:
            _, start = opened.pop()
            if len(opened) < _MAX_TAG_DEPTH:
                tags[start] = Block("tag", start, start + 1, lines[start].strip("<> \t"))
                tags[number] = Block("end_tag", number, number + 1, "")
    return tags


def _item_text(written: str) -> str:
    """Return a list item's text without its marker and its indentation."""
    first, _, rest = written.partition("\n")
    first = _ITEM_MARKER.sub("", first)
    return f"{first}\n{textwrap.dedent(rest)}".strip()
