"""The block structure of a Markdown text."""

from __future__ import annotations

import re
import textwrap
from typing import NamedTuple

from markdown_it import MarkdownIt

# Only blocks matter, and every line must land in one, so tags and link definitions are prose.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable("table").disable(["inline", "reference"])
_MAX_TAG_DEPTH = 20
_TAG = re.compile(r"<(/?)([\w-]+)(?: [^<>]*)?>\s*")


class Block(NamedTuple):
    """A top-level block or list item, on lines `start` (from 0) to `end` (exclusive).

    `kind` is markdown-it's: heading, paragraph, bullet_list, ordered_list, fence, table…
    """

    kind: str
    start: int
    end: int
    text: str
    level: int
    items: list[Block]


def blocks(text: str) -> list[Block]:
    lines, tokens = text.split("\n"), _PARSER.parse(text)
    found: list[Block] = []
    for n, token in enumerate(tokens):
        if token.map is None or token.level > 1:
            continue
        kind, (start, end) = token.type.removesuffix("_open"), token.map
        source = "\n".join(lines[start:end]).rstrip()
        if kind == "list_item" and found[-1].kind.endswith("_list"):
            found[-1].items.append(Block(kind, start, end, _without_marker(source), 0, []))
        elif kind == "heading" and token.level == 0:
            found.append(Block(kind, start, end, tokens[n + 1].content, int(token.tag[1]), []))
        elif token.level == 0:
            found.append(Block(kind, start, end, source, 0, []))
    return found


def blocks_and_tags(text: str) -> list[Block]:
    """Also `<name>` and `</name>`, where a pair of them stand on lines of their own."""
    lines = text.split("\n")
    code = fenced_lines(text) if "</" in text else range(len(lines))
    tags: dict[int, Block] = {}
    opened: list[tuple[str, int]] = []
    for n, line in enumerate(lines):
        if n in code or not (tag := _TAG.fullmatch(line)):
            continue
        if not tag[1]:
            opened.append((tag[2], n))
        elif opened and opened[-1][0] == tag[2]:
            start = opened.pop()[1]
            if len(opened) < _MAX_TAG_DEPTH:
                tags[start] = Block("tag", start, start + 1, lines[start].strip("<> \t"), 0, [])
                tags[n] = Block("end_tag", n, n + 1, "", 0, [])
    ruled = "\n".join("***" if n in tags else line for n, line in enumerate(lines))
    return [tags.get(block.start, block) for block in blocks(ruled)]


def fenced_lines(text: str) -> set[int]:
    fences = (token.map for token in _PARSER.parse(text) if token.type == "fence" and token.map)
    return {line for start, end in fences for line in range(start, end)}


def first_heading(text: str) -> str:
    """The heading that the text opens with, if it does. Comments may come before it."""
    found = re.match(r"(?>\s*<!--(?s:.*?)-->)*\s*# +(.+)", text)
    return found[1].rstrip("# ") if found else ""


def _without_marker(item: str) -> str:
    first, _, rest = item.partition("\n")
    first = re.sub(r"^\s*([-*+]|\d+[.)])\s*", "", first)
    return f"{first}\n{textwrap.dedent(rest)}".strip()
