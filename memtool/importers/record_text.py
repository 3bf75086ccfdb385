"""A decision record's text, with the decision as its opening paragraph."""

import re

from memtool.importers import cleaning, phrases, statements
from memtool.importers.markdown import Block
from memtool.importers.source import SourceFile

DECISION = re.compile(
    r"(the |our |final |proposed )?decisions?( outcome| made| and \w+| & \w+)?|outcome|resolution"
    r"|chosen (option|solution)|(最终)?(决[策定议]|結論|结论)(结果|内容)?"
)
_SUMMARY = re.compile(
    r"summary|abstract|tl;?dr|what|proposal|(proposed )?solution|摘要|概[要述]|方案"
)
_INLINE = re.compile(r"(?i)\W*(decision|chosen option|决[策定]|结论)[*_]*[:：]")
_AFTERMATH = re.compile(r"(?i).*(consequences|confirmation|validation|pros|alternatives|后果|影响)")
_NOT_PROSE = re.compile(r"status|date|change ?log|authors?|deciders|(table of )?contents|状态|日期")
_LONG_OPENING = 1000  # bytes


def decision_first(source: SourceFile, title: str) -> str:
    """The opening is moved, not copied. A heading that only repeats the title is left out."""
    top = statements.title_heading(source)
    blocks = [block for block in source.blocks if block is not top]
    heading, opening = _opening(blocks)
    lines = source.body.split("\n")
    said = [f"**{b.text}**" if b.kind == "heading" else b.text for b in opening]
    moved = [*opening, *([top] if top and top.text.split() == title.split() else [])]
    if heading:
        after = next((block for block in blocks if block.start >= opening[-1].end), None)
        moved += [heading] if not after or 0 < after.level <= heading.level else []
        said = said if _names_conclusion(heading) else [f"{heading.text}:", *said]
    for block in moved:
        lines[block.start : block.end] = [""] * (block.end - block.start)
    rest = re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip("\n")
    return "\n\n".join([re.sub(r"\n\s*\n", "\n", "\n".join(said)).rstrip(), rest]).strip()


def _names_conclusion(heading: Block) -> bool:
    name = statements.heading_name(heading)
    return bool(DECISION.fullmatch(name) or _SUMMARY.fullmatch(name))


def _opening(blocks: list[Block]) -> tuple[Block | None, list[Block]]:
    """The decision, else a summary, else the first prose: its heading and its blocks."""
    headings = [(n, block) for n, block in enumerate(blocks) if block.kind == "heading"]

    def section(names: re.Pattern[str]) -> tuple[Block | None, list[Block]] | None:
        for n, heading in headings:
            if names.fullmatch(statements.heading_name(heading)):
                if re.search(r"[:：] ?\S", heading.text):  # "Decision: use a queue"
                    return None, [heading, *_start(blocks[n + 1 :], heading.level)]
                if found := _start(blocks[n + 1 :], heading.level):
                    return heading, found
        return None

    return section(DECISION) or _inline(blocks) or section(_SUMMARY) or _first_prose(blocks)


def _inline(blocks: list[Block]) -> tuple[None, list[Block]] | None:
    for n, block in enumerate(blocks):
        for part in block.items or [block]:
            if part.kind != "heading" and _INLINE.match(part.text):
                more = blocks[n + 1 : n + 2] if part is block and phrases.leads(part.text) else []
                return None, [part, *more]
    return None


def _first_prose(blocks: list[Block]) -> tuple[Block | None, list[Block]]:
    heading = None
    for n, block in enumerate(blocks):
        if block.kind == "heading":
            heading = block
        elif heading and _NOT_PROSE.fullmatch(statements.heading_name(heading)):
            continue
        elif block.kind == "paragraph" and (heading or not statements.is_about_record(block)):
            found = _start(blocks[n:], 6)
            if found:
                return heading, found
    return None, []


def _start(blocks: list[Block], level: int) -> list[Block]:
    """The first blocks of a section. They end neither on a lead-in nor before a verdict."""
    taken: list[Block] = []
    size = 0
    for block in blocks:
        if block.kind == "heading" and (block.level <= level or _AFTERMATH.match(block.text)):
            break
        if block.kind == "hr" or not (block.level or cleaning.has_words(block.text)):
            continue
        size += len(block.text.encode())
        needed = not taken or taken[-1].kind == "heading" or phrases.announces(taken[-1].text)
        if size > _LONG_OPENING and not (needed or phrases.refers_to_all_above(block.text)):
            break
        taken.append(block)
    while taken and taken[-1].kind == "heading":
        taken.pop()
    return taken
