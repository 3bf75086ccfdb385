"""Cut a page of rules into its sections, at its headings and paired tags.

A section is never cut further. Any of its lines, such as a last bullet that says "avoid all of the
above", may reverse the others, and only a reader who knows the language could tell. For the same
reason each section is led by its *context*: the headings and tags above it, and the paragraph that
introduces them.
"""

import re
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

from memtool.errors import MemtoolError
from memtool.importers import cleaning, markdown
from memtool.importers.markdown import Block
from memtool.text import split_sentences

_LONG_LEAD_IN = 400  # bytes, which weigh English and Chinese more alike than characters do
_MAX_REPEATED = 20_000_000  # characters of context, in all the pieces of one page
_MAX_EARLIER_LISTS = 100
# A heading with nothing under it is a rule if it is this long, and otherwise only a label.
_RULE_WORDS = 3
_RULE_IDEOGRAPHS = 5

_PROSE = ("paragraph", "blockquote")

# A title such as `CLAUDE.md` or `Project guidelines`, which would add nothing to a rule.
_GENERIC_TITLE = re.compile(
    r"(?i)((\S+\.mdc?|project|repository|agents?|claude|code|cursor|copilot|gemini|auto|ai"
    r"|instructions|guidelines|rules|memory|index|notes|for|项目|说明|规则|规范|指南|记忆)\W*+)++"
)
# A quotation's `>`, and bold marks. The `**/` of a glob stays.
_QUOTE_AND_BOLD_MARKS = re.compile(r"(?m)^ *>|\*\*(?!/)")
# `2.` or `2.1)` before a heading.
_SECTION_NUMBER = re.compile(r"^\d+(\.\d+)*[.、)] ?(?!\d)")
# A line of a table of contents: `- [Git](#git)`.
_CONTENTS_LINE = re.compile(r"(?m)^[\W\d]{0,20}\[[^\[\]]*\]\(#[^()]*\)$")
_IDEOGRAPH = re.compile(r"[^\W\0-\u07ff]")


class Piece(NamedTuple):
    """One section. Lines are counted from 0."""

    start: int  # the first line of `text`
    context: str
    text: str
    headings: str  # the context without its lead-ins
    is_one_statement: bool  # it is a single paragraph or list item
    lines: set[int]  # all those that the context and the text come from
    # The blocks and list items in `text`, each under the whole text that it would have as a memory
    # of its own. By that, a part is recognised if the user once erased it with `forget`.
    parts: dict[str, str]


class _Section(NamedTuple):
    """Some blocks, and the headings, tags and lead-ins that stand over them."""

    context: list[Block]
    blocks: list[Block]


def split(text: str, topic: str = "") -> list[Piece]:
    """Return a page's sections. `topic` leads each of them."""
    lines = text.split("\n")
    pieces = []
    repeated = 0
    for section in _sections(markdown.blocks_and_tags(text)):
        if not section.blocks:
            continue
        context = _useful_context(section.context, topic)
        piece = _piece(_Section(context, section.blocks), lines)
        repeated += len(piece.context) * (1 + len(piece.parts))
        if repeated > _MAX_REPEATED:
            raise MemtoolError("its headings are too long to repeat", "shorten them")
        if _says_something(piece.text):
            pieces.append(piece)
    return pieces


def _useful_context(above: list[Block], topic: str) -> list[Block]:
    context = [block for block in above if _label(block.text) and not _is_generic_title(block)]
    labels = [_label(block.text).casefold() for block in context]
    if topic and _label(topic).casefold() not in labels:
        context.insert(0, Block("topic", 0, 0, topic))
    return context


# Cutting a page into sections


def _sections(blocks: list[Block]) -> list[_Section]:
    """Cut the blocks at each heading and tag."""
    sections = []
    above: list[Block] = []
    body: list[Block] = []
    end_of_page = Block("heading", 0, 0, "", level=1)
    for block in [*blocks, end_of_page]:
        if block.kind not in ("heading", "tag", "end_tag"):
            if body or block.kind != "hr":
                body.append(block)
            continue
        while body and body[-1].kind == "hr":
            body.pop()

        level = max((outer.level for outer in above), default=0)
        goes_deeper = block.kind == "tag" or (block.level > level and block.text != "")
        lead_in = _closing_lead_in(body)
        if not goes_deeper:
            level = block.level - 1
            # Only a colon with nothing after it reaches on to a section that is not inside this.
            has_next_section = block.kind == "heading" and block.text != ""
            lead_in = None
            if body and has_next_section and markdown.ends_in_colon(body[-1].text):
                lead_in = _closing_lead_in(body[-1:])
            if not body and above and _is_rule_heading(above[-1]):
                sections.append(_Section(above[:-1], [replace(above[-1], kind="paragraph")]))

        sections.append(_Section(above, body))
        above = _context_after(above, block, lead_in, level)
        body = []
    return sections


def _context_after(
    above: list[Block], boundary: Block, lead_in: Block | None, level: int
) -> list[Block]:
    """Return the context below a heading or a tag. A lead-in lasts as long as a `level` heading."""
    if boundary.kind == "end_tag":
        last_tag = max(position for position, outer in enumerate(above) if outer.kind == "tag")
        return above[:last_tag]
    context = []
    for outer in above:
        if boundary.kind == "heading" and outer.level >= boundary.level:
            continue
        if lead_in and outer.kind in _PROSE and outer.level == level:
            continue  # a new lead-in takes over from an earlier one for the same headings
        context.append(outer)
    if lead_in:
        context.append(replace(lead_in, level=level))
    context.append(boundary)
    return context


def _closing_lead_in(section: list[Block]) -> Block | None:
    """Return a section that ends in prose as one line, as it may govern the sections inside it."""
    blocks = [block for block in section if cleaning.has_words(block.text)]
    if not blocks or blocks[-1].kind not in _PROSE:
        return None
    text = " ".join(" ".join(block.text.lstrip("> ").split()) for block in blocks)
    if len(text.encode()) <= _LONG_LEAD_IN:
        return Block("paragraph", blocks[0].start, blocks[-1].end, text)

    closing = takewhile(lambda block: block.kind in _PROSE, reversed(blocks))
    text = " ".join(" ".join(block.text.split()) for block in reversed(list(closing)))
    # It is repeated in each of those sections, so only the sentences nearest to them are kept.
    *earlier, kept = split_sentences(text)
    while earlier and len((earlier[-1] + kept).encode()) <= _LONG_LEAD_IN:
        kept = earlier.pop() + kept
    return Block("paragraph", 0, 0, kept)


# Writing a piece


def _piece(section: _Section, lines: list[str]) -> Piece:
    context, blocks = section
    first = blocks[0]
    end = blocks[-1].end
    only_part = first.parts[0]
    if len(blocks) == 1 and len(first.parts) == 1:
        text = only_part.text
        is_one_statement = _is_plain_text(only_part)
    else:
        text = markdown.collapse_blank_lines("\n".join(lines[first.start : end])).rstrip()
        is_one_statement = False

    used_lines = set(range(first.start, end))
    for block in context:
        used_lines.update(range(block.start, block.end))
    headings = [block for block in context if block.kind not in _PROSE]
    return Piece(
        start=first.start,
        context=_prefix(context, same_line=is_one_statement),
        text=text,
        headings=_labels(headings),
        is_one_statement=is_one_statement,
        lines=used_lines,
        parts=_parts(section),
    )


def _parts(section: _Section) -> dict[str, str]:
    """Return `Piece.parts`. Each part is listed under every context that it may have had."""
    headings = [block for block in section.context if block.kind in ("heading", "tag")]
    parts = {}
    previous = None
    for block in section.blocks:
        contexts = [headings, section.context]
        if previous and previous.kind in _PROSE:
            contexts.append([*headings, previous])
        for above in contexts:
            for part in block.parts:
                # Cutting out a lead-in would change what the lines after it mean.
                if not markdown.is_lead_in(part.text):
                    parts[_prefix(above, same_line=_is_plain_text(part)) + part.text] = part.text
        previous = block
    return parts | _earlier_lists(section)


def _earlier_lists(section: _Section) -> dict[str, str]:
    """Return the texts that a plain list had before each of its later items was added."""
    if len(section.blocks) > 1:
        return {}
    bullets = section.blocks[0]
    lines = bullets.text.split("\n")
    prefix = _prefix(section.context, same_line=False)
    earlier = {}
    for item in bullets.items[2:_MAX_EARLIER_LISTS]:
        text = "\n".join(lines[: item.start - bullets.start])
        earlier[prefix + text] = text
    return earlier


def _is_plain_text(block: Block) -> bool:
    return block.kind in ("paragraph", "list_item") and not block.text.startswith(("```", "~~~"))


def _prefix(context: list[Block], *, same_line: bool) -> str:
    """Return the context as it is written before a text: `Release / Tags: `."""
    labels = _labels(context)
    if not labels:
        return ""
    if same_line:
        return f"{labels}: "
    return f"{labels}:\n\n"


def _labels(context: list[Block]) -> str:
    return " / ".join(_label(block.text) for block in context)


def _label(text: str) -> str:
    """Return a heading or a lead-in on one line, without its marks, number and final colon."""
    words = _QUOTE_AND_BOLD_MARKS.sub("", text).split()
    return _SECTION_NUMBER.sub("", " ".join(words)).rstrip(":：.。")


def _is_generic_title(block: Block) -> bool:
    return block.level <= 1 and bool(_GENERIC_TITLE.fullmatch(_label(block.text)[:80]))


def _is_rule_heading(block: Block) -> bool:
    """Return whether a heading with nothing below it is a rule by itself."""
    return block.kind == "heading" and _is_statement(block.text) and not _is_generic_title(block)


def _is_statement(label: str) -> bool:
    return len(label.split()) >= _RULE_WORDS or len(_IDEOGRAPH.findall(label)) >= _RULE_IDEOGRAPHS


def _says_something(text: str) -> bool:
    """Return False for a label, a lead-in with nothing after it, a picture or a contents list."""
    if "\n" not in text and markdown.is_lead_in(text):
        return not markdown.ends_in_colon(text) and _is_statement(text)
    return cleaning.has_words(_CONTENTS_LINE.sub("", text))
