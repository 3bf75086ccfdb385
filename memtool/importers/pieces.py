"""Cut a page of rules into conclusions that each stand alone."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from memtool.importers import markdown
from memtool.importers.markdown import Block

_LONG_PARAGRAPH, _LONG_PROCEDURE, _FRAGMENT = 600, 2000, 12  # bytes
_EMPTY_HEADING = re.compile(
    r"(?i)\S+\.mdc?\b.*|((project|repository|agents?|claude|code|cursor|copilot|gemini|auto|ai"
    r"|instructions|guidelines|rules|memory|index|notes|for|项目|说明|规则|规范|指南|记忆) ?)+"
)
_NUMBERED_RULES = re.compile(r"(?i)rule|principle|convention|guideline|规则|原则|规范|约定")


class Piece(NamedTuple):
    start: int
    end: int
    context: str
    text: str


def split(text: str, topic: str = "") -> list[Piece]:
    """One piece for each bullet or paragraph. `topic` is the context where no heading gives one."""
    pieces: list[Piece] = []
    for headings, blocks in _sections(markdown.blocks(text)):
        pieces += _pieces(headings or ([topic] if topic else []), blocks)
    return pieces


def _sections(blocks: list[Block]) -> Iterator[tuple[list[str], list[Block]]]:
    """Each run of blocks with the headings above it."""
    above: list[Block] = []
    section: list[Block] = []
    for block in [*blocks, Block("heading", 0, 0, "", 1, [])]:
        if block.kind == "heading":
            if not section and above and block.level <= above[-1].level and _is_rule(above[-1]):
                section = [above.pop()._replace(kind="paragraph")]
            names = (_label(h.text) for h in above if h.level > 1 or not _is_empty(h.text))
            yield list(filter(None, names)), section
            above, section = [*(h for h in above if h.level < block.level), block], []
        elif block.kind != "hr":
            section.append(block)


def _is_empty(heading: str) -> bool:
    return bool(_EMPTY_HEADING.fullmatch(_label(heading)[:80]))


def _is_rule(heading: Block) -> bool:
    """Whether a heading with nothing below it says something by itself."""
    return len(heading.text.encode()) >= 2 * _FRAGMENT and not _is_empty(heading.text)


def _label(text: str) -> str:
    return re.sub(r"^\d+(\.\d+)*[.、)] ?", "", " ".join(text.replace("**", "").split())).rstrip(
        ":："
    )


def _pieces(headings: list[str], blocks: list[Block]) -> list[Piece]:
    pieces: list[Piece] = []
    lead = None  # a paragraph such as "Never do these:", which belongs to what follows
    for block in blocks:
        if block.items and _is_separable(block, [*headings, lead.text if lead else ""]):
            if lead:
                pieces[-1:] = _before_last_line(pieces[-1])
            context = [*headings, _label(lead.text.rpartition("\n")[2])] if lead else headings
            pieces += [_piece(context, item) for item in block.items]
        elif pieces and (lead or block.kind in ("fence", "code_block")):
            joined = f"{pieces[-1].text}\n\n{block.text}"
            pieces[-1] = pieces[-1]._replace(end=block.end, text=joined)
        else:
            pieces += [_piece(headings, part) for part in _statements(block)]
        leads = block.kind == "paragraph" and re.search(
            r"[:：]\**$|^\*\*[^*.。!]+\*\*$", block.text
        )
        lead = block if leads else None
    return [piece for piece in pieces if re.search(r"\w", piece.text)]


def _before_last_line(piece: Piece) -> list[Piece]:
    return [piece._replace(text=piece.text.rpartition("\n")[0].rstrip())]


def _piece(context: list[str], block: Block) -> Piece:
    inline = block.kind in ("paragraph", "list_item") and not block.text.startswith(("```", "~~~"))
    prefix = " / ".join(context) + (": " if inline else ":\n\n") if context else ""
    return Piece(block.start, block.end, prefix, block.text)


def _is_separable(block: Block, context: list[str]) -> bool:
    """The steps of a procedure stay together, and so does a list of mere names."""
    if block.kind == "ordered_list" and not _NUMBERED_RULES.search(" ".join(context[-2:])):
        return len(block.text.encode()) > _LONG_PROCEDURE
    if len(block.text.encode()) > _LONG_PARAGRAPH:
        return True
    return len(block.items) < 3 or any(len(i.text.encode()) > _FRAGMENT for i in block.items)


def _statements(block: Block) -> Iterator[Block]:
    """A long paragraph is often one statement to a line. Wrapped lines stay together."""
    if block.kind != "paragraph" or len(block.text.encode()) <= _LONG_PARAGRAPH:
        yield block
        return
    lines = [line.strip() for line in block.text.split("\n")]
    wrapped = sum(line[0].islower() for line in lines if line) > len(lines) / 4
    ends = [n for n, line in enumerate(lines, 1) if re.search(r"[.。!！]\W?$", line)]
    if wrapped and 0 < len(ends) < len(lines):
        ends = []
    elif not ends:
        ends = list(range(1, len(lines)))
    for start, end in zip([0, *ends], [*ends, len(lines)], strict=True):
        if text := "\n".join(lines[start:end]):
            yield block._replace(start=block.start + start, end=block.start + end, text=text)
