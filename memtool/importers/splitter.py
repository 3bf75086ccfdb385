"""Cut a page of rules into pieces that each make sense alone.

A page is cut at its headings into sections, and a section into groups of blocks that belong
together. A group is cut further only if it is one plain list or one long paragraph. When in doubt,
it stays whole. Each piece is led by its *context*: the headings, tags and lead-ins above it.
"""

import re
from dataclasses import replace
from typing import NamedTuple

from memtool.errors import MemtoolError
from memtool.importers import cleaning, markdown, phrases
from memtool.importers.markdown import Block
from memtool.text import sentences

# Sizes in bytes, which weigh English and Chinese more alike than characters do.
_BARE_NAME = 12
_LONG_LEAD_IN = 300
_LONG_PARAGRAPH = 600
_LONG_LIST = 2000
_MAX_REPEATED = 20_000_000  # characters of context, in all the pieces of one page

_PROSE = ("paragraph", "blockquote")
_CODE = ("fence", "code_block")

# A title such as `CLAUDE.md` or `Project guidelines`, which would add nothing to a rule.
_GENERIC_TITLE = re.compile(
    r"(?i)((\S+\.mdc?|project|repository|agents?|claude|code|cursor|copilot|gemini|auto|ai"
    r"|instructions|guidelines|rules|memory|index|notes|for|项目|说明|规则|规范|指南|记忆)\W*+)++"
)
_WORD_FOR_RULES = re.compile(r"(?i)rule|principle|convention|guideline|规则|原则|规范|约定")
# A full stop or an exclamation mark at the end of a line, perhaps before a closing quote.
_ENDS_SENTENCE = re.compile(r"[.。!！]\W?$")
# A quotation's `>`, and bold marks. The `**/` of a glob stays.
_QUOTE_AND_BOLD_MARKS = re.compile(r"(?m)^ *>|\*\*(?!/)")
# `2.` or `2.1)` before a heading.
_SECTION_NUMBER = re.compile(r"^\d+(\.\d+)*[.、)] ?(?!\d)")
# A line of a table of contents: `- [Git](#git)`.
_CONTENTS_LINE = re.compile(r"(?m)^[\W\d]{0,20}\[[^\[\]]*\]\(#[^()]*\)$")


class Piece(NamedTuple):
    """One rule. Lines are counted from 0."""

    start: int  # the first line of `text`
    context: str
    text: str
    lines: set[int]  # all those that the context and the text come from
    # The blocks and list items in `text`, each under the whole text that it would have as a piece
    # of its own. By that, a part is recognised if the user once erased it with `forget`.
    parts: dict[str, str]


class _Passage(NamedTuple):
    """Some blocks, and the headings, tags and lead-ins that stand over them."""

    context: list[Block]
    blocks: list[Block]


def split(text: str, topic: str = "") -> list[Piece]:
    """Return a page's pieces. `topic` leads those under no heading, or all if it is a negation."""
    lines = text.split("\n")
    pieces = []
    repeated = 0
    for section in _sections(markdown.blocks_and_tags(text)):
        context = _useful_context(section.context, topic)
        for group in _groups(section.blocks):
            for passage in _cut_group(context, group, lines):
                piece = _piece(passage, lines)
                repeated += len(piece.context) * (1 + len(piece.parts))
                if repeated > _MAX_REPEATED:
                    raise MemtoolError("its headings are too long to repeat", "shorten them")
                if _says_something(piece.text):
                    pieces.append(piece)
    return pieces


def _useful_context(above: list[Block], topic: str) -> list[Block]:
    context = [block for block in above if _label(block.text) and not _is_generic_title(block)]
    if topic and (not context or phrases.negates(topic)):
        context.insert(0, Block("heading", 0, 0, topic, level=1))
    return context


# Cutting a page into sections


def _sections(blocks: list[Block]) -> list[_Passage]:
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

        # A lead-in at the end of a section may govern the sections that follow.
        level = max((outer.level for outer in above), default=0)
        lead_ins = _closing_lead_ins(body)
        goes_deeper = block.kind == "tag" or (block.level > level and block.text != "")
        if not goes_deeper:
            level = block.level - 1
            if lead_ins and not _governs_next_section(body[-1], block):
                lead_ins = []
            if not body and above and _is_rule_heading(above[-1]):
                sections.append(_Passage(above[:-1], [replace(above[-1], kind="paragraph")]))

        if sum(_size(lead_in.text) for lead_in in lead_ins) > _LONG_LEAD_IN:
            lead_ins = [_governing_sentences(lead_ins)]
        elif len(lead_ins) == 1 and phrases.points_forward(lead_ins[0].text):
            body.remove(lead_ins[0])  # it is only context, and no rule by itself
        sections.append(_Passage(above, body))
        above = _context_after(above, block, lead_ins, level)
        body = []
    return sections


def _governs_next_section(last: Block, boundary: Block) -> bool:
    """Return whether a section ends in a prohibition that has only the next one to govern."""
    if boundary.kind != "heading" or not boundary.text:
        return False
    return phrases.ends_in_colon(last.text) and phrases.negates(last.text)


def _context_after(
    above: list[Block], boundary: Block, lead_ins: list[Block], level: int
) -> list[Block]:
    """Return the context below a heading or a tag. Lead-ins last as long as a `level` heading."""
    if boundary.kind == "end_tag":
        last_tag = max(position for position, outer in enumerate(above) if outer.kind == "tag")
        return above[:last_tag]
    context = []
    for outer in above:
        if boundary.kind == "heading" and outer.level >= boundary.level:
            continue
        if lead_ins and outer.kind in _PROSE and outer.level == level:
            continue  # a new lead-in takes over from an earlier one for the same headings
        context.append(outer)
    for lead_in in lead_ins:
        context.append(replace(lead_in, level=level))
    context.append(boundary)
    return context


def _closing_lead_ins(section: list[Block]) -> list[Block]:
    """Return the paragraphs that end a section, from the first that may govern what follows."""
    closing: list[Block] = []
    for block in section:
        if block.kind in _PROSE:
            closing.append(block)
        elif block.kind != "hr":
            closing = []
    for position, block in enumerate(closing):
        text = block.text
        if _only_introduces_rules(text) or not phrases.is_lead_in(text):
            continue
        if phrases.negates(text) or phrases.describes_what_follows(text):
            return closing[position:]
        if block is closing[-1] and phrases.ends_in_colon(text):
            return [block]
    return []


def _only_introduces_rules(text: str) -> bool:
    """Return whether the text is like "Follow these guidelines", which adds nothing to them."""
    pointing = [sentence for sentence in sentences(text) if phrases.points_forward(sentence)]
    for sentence in pointing:
        if phrases.negates(sentence) or not _WORD_FOR_RULES.search(sentence):
            return False
    return bool(pointing)


def _governing_sentences(lead_ins: list[Block]) -> Block:
    """Shorten long lead-ins to the sentences that govern, as they are repeated in every piece."""
    words = []
    for lead_in in lead_ins:
        words += lead_in.text.lstrip("> ").split()
    governing = []
    for sentence in sentences(" ".join(words)):
        if phrases.is_lead_in(sentence) or phrases.negates(sentence):
            governing.append(sentence)
    return Block("paragraph", 0, 0, " ".join(governing))


# Cutting a section into groups


def _groups(blocks: list[Block]) -> list[list[Block]]:
    """Start a group at each paragraph, unless it needs what is before it or may be governed."""
    groups: list[list[Block]] = []
    governed = False  # whether a lead-in has come whose reach is unknown
    after_divider = False  # whether a `---` has just ended the group
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        group = groups[-1] if groups else []
        after_lead_in = bool(group) and _is_lead_in_block(group[-1])
        if block.kind == "hr":
            after_divider = not after_lead_in and not governed
            continue
        if after_lead_in and block.kind in _PROSE and _may_reach_far(group[-1], block):
            governed = True

        if block.kind in _PROSE and phrases.refers_to_all_above(block.text):
            everything = []
            for earlier_group in groups:
                everything += earlier_group
            groups = [[*everything, block]]
        elif group and not after_divider and (governed or _continues(group, block, following)):
            group.append(block)
        else:
            groups.append([block])
        after_divider = False
    return groups


def _is_lead_in_block(block: Block) -> bool:
    return block.kind in _PROSE and phrases.is_lead_in(block.text)


def _may_reach_far(lead_in: Block, paragraph: Block) -> bool:
    """Return whether a lead-in above a paragraph may govern the rest of the section.

    Only a bold label that forbids nothing, above plain text, is known to end at the next label.
    """
    if not phrases.is_bold(lead_in.text) or phrases.negates(lead_in.text):
        return True
    return phrases.is_bold(paragraph.text)


def _continues(group: list[Block], block: Block, following: Block | None) -> bool:
    """Return whether a block belongs to the group before it."""
    if block.kind not in _PROSE or phrases.refers_back(block.text):
        return True
    if phrases.is_bold(group[0].text) and not phrases.is_bold(block.text):
        return True
    if group[-1].items and _ends_in_lead_in(group[-1].items[-1], written_line=""):
        return True
    # A label above code, such as `Bad:`, marks an example of the rule before it.
    labels_code = following and following.kind in _CODE and phrases.is_label(block.text)
    return bool(labels_code) and not any(earlier.items for earlier in group)


# Cutting a group into pieces


def _cut_group(context: list[Block], group: list[Block], lines: list[str]) -> list[_Passage]:
    """Return the blocks of each piece that a group gives."""
    if len(group) == 1 and group[0].kind == "paragraph":
        return [_Passage(context, [statement]) for statement in _cut_paragraph(group[0])]
    if group[0].kind in _PROSE:
        lead_in, rest = group[:1], group[1:]
    else:
        lead_in, rest = [], group
    if not rest or not _is_separable(context, lead_in, rest, lines):
        return [_Passage(context, group)]

    passages: list[_Passage] = []
    governed = False
    for block in rest:
        for item in block.parts:
            if passages and (governed or item.kind in _CODE or phrases.refers_back(item.text)):
                passages[-1].blocks.append(item)
            else:
                passages.append(_Passage(context + lead_in, [item]))
            if item.kind not in _CODE and _ends_in_lead_in(item, lines[item.end - 1]):
                governed = True
    return passages


def _is_separable(
    context: list[Block], lead_in: list[Block], blocks: list[Block], lines: list[str]
) -> bool:
    """Return whether the blocks are a list whose items each make sense alone, given context."""
    first, *others = blocks
    allowed = list(_CODE)
    if not lead_in and first.kind != "ordered_list":
        allowed.append("bullet_list")
    if not first.items or any(block.kind not in allowed for block in others):
        return False

    items = []
    for block in blocks:
        items += block.items
    if any(phrases.refers_to_all_above(item.text) for item in items):
        return False
    if lead_in and _lead_in_may_end_within(first, lines):
        return False
    if _size(first.text) > _LONG_LIST:
        return True
    if lead_in and (_size(lead_in[0].text) > _LONG_LEAD_IN or not _is_lead_in_block(lead_in[0])):
        return False
    if first.kind == "ordered_list":  # these are the steps of a procedure, unless they are rules
        nearest = (context + lead_in)[-2:]
        return any(_WORD_FOR_RULES.search(block.text) for block in nearest)
    only_names = len(items) >= 3 and all(_size(item.text) <= _BARE_NAME for item in items)
    return not only_names or _size(first.text) > _LONG_PARAGRAPH


def _lead_in_may_end_within(bullets: Block, lines: list[str]) -> bool:
    """Return whether a list has a lead-in of its own, or a blank line after only some items."""
    blank_after = {not lines[item.end - 1].strip() for item in bullets.items[:-1]}
    if len(blank_after) > 1:
        return True
    return any(_ends_in_lead_in(item, lines[item.end - 1]) for item in bullets.items)


def _ends_in_lead_in(item: Block, written_line: str) -> bool:
    """Return whether a list item may govern the items after it.

    `written_line` is its last line as the file has it, with any indentation.
    """
    last = item.text.rpartition("\n")[2]
    # Markdown takes an unindented line for a part of the item, but the writer began something new.
    if last != item.text and last == written_line:
        return phrases.is_lead_in(last)
    if phrases.points_forward(last) or phrases.is_bold(last):
        return True
    return phrases.is_label(last) and phrases.negates(last) and not phrases.is_rule(last)


def _cut_paragraph(block: Block) -> list[Block]:
    """Cut a long paragraph that has one statement to a line. Wrapped or linked lines stay whole."""
    if _size(block.text) <= _LONG_PARAGRAPH:
        return [block]
    lines = [line.strip() for line in block.text.split("\n")]
    for line in lines:
        if phrases.is_lead_in(line) or phrases.refers_back(line):
            return [block]
        if phrases.refers_to_all_above(line):
            return [block]

    ends = [number for number, line in enumerate(lines, 1) if _ENDS_SENTENCE.search(line)]
    if not ends:  # nothing is punctuated, so each line is a statement
        if phrases.negates(block.text):
            return [block]
        ends = list(range(1, len(lines) + 1))
    lower_case_starts = [line for line in lines if line[:1].islower()]
    is_wrapped = len(ends) < len(lines) and len(lower_case_starts) > len(lines) / 4
    if is_wrapped:
        return [block]

    statements = []
    start = 0
    for end in sorted({*ends, len(lines)}):
        text = "\n".join(lines[start:end])
        statements.append(Block("paragraph", block.start + start, block.start + end, text))
        start = end
    return statements


# Writing a piece


def _piece(passage: _Passage, lines: list[str]) -> Piece:
    context, blocks = passage
    first = blocks[0]
    end = blocks[-1].end
    if len(blocks) == 1:
        text = first.text
    else:
        text = markdown.collapse_blank_lines("\n".join(lines[first.start : end])).rstrip()
        if first.kind == "list_item":  # the items keep their bullets, so the text is a list
            first = replace(first, kind="bullet_list")
    used_lines = set(range(first.start, end))
    for block in context:
        used_lines.update(range(block.start, block.end))
    return Piece(first.start, _prefix(context, first), text, used_lines, _parts(passage, text))


def _parts(passage: _Passage, whole_text: str) -> dict[str, str]:
    """Return `Piece.parts`. Each part is listed under every context that it may have had."""
    context = passage.context
    # The file's topic has no lines, and is no heading of the page.
    headings = [block for block in context if block.kind == "heading" and block.end]
    parts = {}
    previous = None
    for block in passage.blocks:
        contexts = [headings, context]
        if previous and previous.kind in _PROSE:
            contexts.append([*context, previous])
        for above in contexts:
            for part in block.parts:
                # Cutting out a part that governs others would change what those mean.
                if part.text == whole_text or not _governs(part):
                    parts[_prefix(above, part) + part.text] = part.text
        previous = block
    return parts


def _governs(block: Block) -> bool:
    if phrases.points_forward(block.text) or phrases.refers_to_all_above(block.text):
        return True
    return _is_lead_in_block(block)


def _prefix(context: list[Block], block: Block) -> str:
    """Return the context as it is written before a block: `Release / Never do these: `."""
    labels = " / ".join(_label(outer.text) for outer in context)
    if not labels:
        return ""
    is_plain_text = block.kind in ("paragraph", "list_item")
    if is_plain_text and not block.text.startswith(("```", "~~~")):
        return f"{labels}: "
    return f"{labels}:\n\n"


def _label(text: str) -> str:
    """Return a heading or a lead-in on one line, without its marks, number and final colon."""
    words = _QUOTE_AND_BOLD_MARKS.sub("", text).split()
    return _SECTION_NUMBER.sub("", " ".join(words)).rstrip(":：.。")


def _is_generic_title(block: Block) -> bool:
    return block.level <= 1 and bool(_GENERIC_TITLE.fullmatch(_label(block.text)[:80]))


def _is_rule_heading(block: Block) -> bool:
    """Return whether a heading with nothing below it is a rule by itself."""
    return block.kind == "heading" and phrases.is_rule(block.text) and not _is_generic_title(block)


def _says_something(text: str) -> bool:
    """Return False for a label, a lead-in with nothing after it, a picture or a contents list."""
    if "\n" not in text and (phrases.is_bold(text) or phrases.ends_in_colon(text)):
        return phrases.is_rule(text)
    return cleaning.has_words(_CONTENTS_LINE.sub("", text))


def _size(text: str) -> int:
    return len(text.encode())
