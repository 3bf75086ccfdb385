"""Memories as one Markdown document, for people to read."""

import re
from collections.abc import Iterable
from itertools import groupby, pairwise

from markdown_it import MarkdownIt

from memtool.format.memory import PERSONAL, Memory

_MARKDOWN = MarkdownIt("commonmark").disable(["inline", "html_block"])
# A text without a tag, a heading or a code fence can go into the digest as it is.
_MAY_NEED_CHANGES = re.compile(r"(?m)<|^ {0,3}(#|```|~~~|=+ *$|-+ *$)")
# The start of an HTML tag or comment. The group passes over code spans and escapes.
_HTML = re.compile(r"(?s)((?<!`)(`++).*?(?<!`)\2(?!`)|\\.)|<(?=[!?/A-Za-z])(?!https?://)")
_TITLE_LEVEL = 3  # of a memory's heading; its own headings go below that


def render(memories: Iterable[Memory], language: str) -> str:
    """Return a document with a section for each project, and in it each memory, oldest first."""
    ordered = sorted(memories, key=lambda memory: (_section(memory), memory.created))
    parts = ["# 记忆" if language == "zh" else "# Memories"]
    for (team, project), members in groupby(ordered, _section):
        heading = project or "global"
        if team:
            heading = f"{team}: {heading}"
        parts.append(f"## {_escape(heading)}")
        for memory in members:
            parts.append(f"### {_escape(memory.title)}")
            parts.append(_facts(memory))
            body = _body(memory)
            if body:
                parts.append(body)
    return "\n\n".join(parts) + "\n"


def _section(memory: Memory) -> tuple[str, str]:
    """Return a memory's team and project. They are "" for personal and global, to sort first."""
    if memory.store == PERSONAL:
        return "", memory.project or ""
    return memory.store, memory.project or ""


def _facts(memory: Memory) -> str:
    """Return the line under a memory's title. Values that are the default are left out."""
    facts = [memory.type, memory.updated[:10]]
    if memory.status != "active":
        facts.append(memory.status)
    if memory.importance != "normal":
        facts.append(memory.importance)
    if memory.pinned:
        facts.append("pinned")
    if memory.expires:
        facts.append(f"expires {memory.expires[:10]}")
    if memory.tags:
        facts.append(", ".join(memory.tags))
    return f"`{memory.short_id}` · " + _escape(" · ".join(facts))


def _body(memory: Memory) -> str:
    """Return the text without its title, changed so that its markup cannot affect the next one."""
    if memory.text == memory.title:
        return ""
    if not _MAY_NEED_CHANGES.search(memory.text):
        return memory.text
    lines = memory.text.split("\n")
    # The added paragraph ends up inside a code fence only if the text leaves one open.
    tokens = _MARKDOWN.parse(f"{memory.text}\n\n.")
    if tokens[-1].type == "fence":
        lines.append(tokens[-1].markup)

    # Work from the end, so that a replacement does not shift the lines that are still to do.
    for opening, inline in reversed(list(pairwise(tokens))):
        if opening.type == "heading_open" and opening.map and opening.level == 0:
            start, end = opening.map
            if inline.content == memory.title:
                del lines[start:end]
            else:
                level = min(int(opening.tag[1]) + _TITLE_LEVEL, 6)
                lines[start:end] = [f"{'#' * level} {_escape_html(inline.content)}"]
        elif inline.type == "inline" and inline.map:
            start, end = inline.map
            lines[start:end] = [_escape_html("\n".join(lines[start:end]))]
    return "\n".join(lines).strip("\n")


def _escape_html(text: str) -> str:
    """Make the HTML tags in Markdown text show as text."""
    return _HTML.sub(lambda found: found[1] or "\\<", text)


def _escape(text: str) -> str:
    """Make plain text show as it is in Markdown."""
    return re.sub(r"[\\<\[*]", r"\\\g<0>", text)
