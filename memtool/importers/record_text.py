"""Rearrange a decision record so that its decision is the opening paragraph.

A long memory is given to the assistant by its opening, and a record opens with its background.
"""

import re
from typing import NamedTuple

from memtool.importers import cleaning, markdown, record_metadata
from memtool.importers.markdown import Block
from memtool.importers.source import SourceFile

_MAX_OPENING_BYTES = 1000
_DEEPEST_HEADING = 6

# The names of the headings above a decision, a summary, what follows a decision, and metadata.
_DECISION_HEADING = re.compile(
    r"""
      (the[ ]|our[ ]|final[ ]|proposed[ ])? d[eé]cisi[oó]ns?
      ([ ]outcome|[ ]made|[ ]and[ ]\w+|[ ]&[ ]\w+)?
    | outcome | resolution | chosen[ ](option|solution)
    | (最终)? ([决決][策定议議]|結論|结论) (结果|結果|内容|事項)?
    """,
    re.VERBOSE,
)
_SUMMARY_HEADING = re.compile(
    r"summary|abstract|tl;?dr|what|proposal|(proposed )?solution|摘要|概[要述]|方案"
)
_CONSEQUENCES_HEADING = re.compile(
    r".*(consequences|confirmation|validation|pros|alternatives|后果|影响)", re.IGNORECASE
)
_METADATA_HEADING = re.compile(
    r"status|date|change ?log|authors?|deciders|(table of )?contents|状态|日期"
)
# A paragraph or a list item that starts like `**Decision:** use a queue`.
_DECISION_LABEL = re.compile(r"\W*(decision|chosen option|决[策定]|结论)[*_]*[:：]", re.IGNORECASE)
_TEXT_AFTER_COLON = re.compile(r"[:：] ?\S")
_BLANK_LINES = re.compile(r"\n\s*\n")


class _Opening(NamedTuple):
    """The blocks to move to the top, and the heading that they stand under, if any."""

    heading: Block | None
    blocks: list[Block]


def is_decision_heading(heading: Block) -> bool:
    return _has_name(heading, _DECISION_HEADING)


def decision_first(source: SourceFile, title: str) -> str:
    """Return the record's text with its decision moved to the top, and without its title."""
    title_heading = record_metadata.title_heading(source)
    blocks = [block for block in source.blocks if block is not title_heading]
    opening = (
        _section_opening(blocks, _DECISION_HEADING)
        or _labelled_decision(blocks)
        or _section_opening(blocks, _SUMMARY_HEADING)
        or _section_after_background(blocks)
        or _first_prose(blocks)
    )

    removed = list(opening.blocks)
    if title_heading and title_heading.text.split() == title.split():
        removed.append(title_heading)
    if opening.heading and _ends_section(opening.blocks[-1], opening.heading, blocks):
        removed.append(opening.heading)  # nothing is left under it
    rest = markdown.without_blocks(source.body, removed).strip("\n")
    return f"{_as_paragraph(opening)}\n\n{rest}".strip()


def _as_paragraph(opening: _Opening) -> str:
    """Join the opening's blocks with no empty line, which would end the paragraph."""
    lines = []
    heading = opening.heading
    # Text from another section keeps that section's name, so as not to pass for the decision.
    if heading and not (is_decision_heading(heading) or _has_name(heading, _SUMMARY_HEADING)):
        lines.append(f"{heading.text}:")
    for block in opening.blocks:
        if block.kind == "heading":
            lines.append(f"**{block.text}**")
        else:
            lines.append(block.text)
    return _BLANK_LINES.sub("\n", "\n".join(lines)).rstrip()


def _has_name(heading: Block, names: re.Pattern[str]) -> bool:
    return bool(names.fullmatch(record_metadata.heading_name(heading)))


def _ends_section(last: Block, heading: Block, blocks: list[Block]) -> bool:
    """Return whether no block after `last` is under the heading."""
    for block in blocks:
        if block.start >= last.end:
            return block.kind == "heading" and block.level <= heading.level
    return True


def _section_opening(blocks: list[Block], names: re.Pattern[str]) -> _Opening | None:
    """Return the start of the first section that has one of these names and is not empty."""
    for position, heading in enumerate(blocks):
        if heading.kind != "heading" or not _has_name(heading, names):
            continue
        start = _start_of_section(blocks[position + 1 :], heading.level)
        if _TEXT_AFTER_COLON.search(heading.text):  # "Decision: use a queue" says it itself
            return _Opening(None, [heading, *start])
        if start:
            return _Opening(heading, start)
    return None


def _labelled_decision(blocks: list[Block]) -> _Opening | None:
    """Return the first paragraph or list item that is labelled as the decision."""
    for position, block in enumerate(blocks):
        for part in block.parts:
            if part.kind == "heading" or not _DECISION_LABEL.match(part.text):
                continue
            if part is block and markdown.is_lead_in(block.text):
                return _Opening(None, blocks[position : position + 2])
            return _Opening(None, [part])
    return None


def _section_after_background(blocks: list[Block]) -> _Opening | None:
    """Return the start of the section that stands where the usual templates have the decision.

    In any language they give the background first, perhaps lists of criteria and options next,
    then the decision in prose, and its consequences last.
    """
    sections = record_metadata.sections(blocks)
    while sections and _is_metadata_section(sections[0]):
        del sections[0]
    later = [one for one in sections[1:] if not _CONSEQUENCES_HEADING.match(one.heading.text)]
    in_prose = [one for one in later[:-1] if one.blocks[0].kind == "paragraph"]
    for section in in_prose + later:
        start = _start_of_section(section.blocks, section.heading.level)
        if start:
            return _Opening(section.heading, start)
    return None


def _is_metadata_section(section: record_metadata.Section) -> bool:
    return _has_name(section.heading, _METADATA_HEADING) or bool(section.short_value)


def _first_prose(blocks: list[Block]) -> _Opening:
    """Return the first paragraph that is not metadata, with what follows it in its section."""
    heading = None
    for position, block in enumerate(blocks):
        if block.kind == "heading":
            heading = block
        if block.kind != "paragraph":
            continue
        if heading and _has_name(heading, _METADATA_HEADING):
            continue
        if not heading and record_metadata.is_metadata(block):
            continue
        start = _start_of_section(blocks[position:], _DEEPEST_HEADING)
        if start:
            return _Opening(heading, start)
    return _Opening(None, [])


def _start_of_section(blocks: list[Block], level: int) -> list[Block]:
    """Return the first blocks, up to a heading of this level or the size limit."""
    taken: list[Block] = []
    size = 0
    for block in blocks:
        if block.kind == "heading":
            if block.level <= level or _CONSEQUENCES_HEADING.match(block.text):
                break
        elif block.kind == "hr" or not cleaning.has_words(block.text):
            continue
        size += len(block.text.encode())
        if size > _MAX_OPENING_BYTES and taken and _can_cut_between(taken[-1], block):
            break
        taken.append(block)
    while taken and taken[-1].kind == "heading":
        taken.pop()
    return taken


def _can_cut_between(before: Block, after: Block) -> bool:
    """Return whether the opening may end here. A paragraph after a list may be about that list."""
    if before.kind == "heading" or markdown.is_lead_in(before.text):
        return False
    return not (before.items and after.kind == "paragraph")
