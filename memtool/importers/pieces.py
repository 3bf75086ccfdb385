"""Cut a page of rules into memories that each stand alone.

A page is cut at its headings into sections, and a section into groups of blocks that belong
together. A group is cut further only when it is one plain list. In doubt, it stays whole.
"""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from memtool.errors import MemtoolError
from memtool.importers import cleaning, markdown, phrases
from memtool.importers.markdown import Block
from memtool.text import sentences

_FRAGMENT, _LONG_LEAD, _LONG_PARAGRAPH, _LONG_GROUP = 12, 300, 600, 2000  # bytes
_MAX_REPEATED = 20_000_000  # characters of context, in all the pieces of one page
_PROSE, _CODE = ("paragraph", "blockquote"), ("fence", "code_block")
_EMPTY_TITLE = re.compile(
    r"(?i)((\S+\.mdc?|project|repository|agents?|claude|code|cursor|copilot|gemini|auto|ai"
    r"|instructions|guidelines|rules|memory|index|notes|for|项目|说明|规则|规范|指南|记忆)\W*+)++"
)
_RULES = re.compile(r"(?i)rule|principle|convention|guideline|规则|原则|规范|约定")


class Piece(NamedTuple):
    """`lines` are those that it shows, counted from 0; its own text begins on `start`.

    `parts` has its blocks and list items, by the text that each would have if it stood alone.
    Those that govern others are not among them.
    """

    start: int
    context: str
    text: str
    lines: set[int]
    parts: dict[str, str]


def split(text: str, topic: str = "") -> list[Piece]:
    """`topic` leads a piece that is under no heading, and every piece if it is a negation."""
    lines = text.split("\n")
    pieces: list[Piece] = []
    repeated = 0
    for above, blocks in _sections(markdown.blocks_and_tags(text)):
        context = [block for block in above if _label(block.text) and not _is_empty_title(block)]
        if topic and (not context or phrases.negates(topic)):
            context.insert(0, Block("heading", 0, 0, topic, 1, []))
        for group in _groups(blocks):
            for unit in _units(context, group, lines):
                pieces.append(_piece(*unit, lines))
                repeated += len(pieces[-1].context) * (1 + len(pieces[-1].parts))
                if repeated > _MAX_REPEATED:
                    raise MemtoolError("its headings are too long to repeat", "shorten them")
    return [piece for piece in pieces if _says_something(piece.text)]


def _sections(blocks: list[Block]) -> Iterator[tuple[list[Block], list[Block]]]:
    """Each run of blocks, with the headings, tags and lead-ins that stand over it."""
    above: list[Block] = []
    section: list[Block] = []
    for block in [*blocks, Block("heading", 0, 0, "", 1, [])]:
        if block.kind not in ("heading", "tag", "end_tag"):
            section += [block] if section or block.kind != "hr" else []
            continue
        level = max((one.level for one in above), default=0)
        goes_deeper = block.kind == "tag" or (block.level > level and bool(block.text))
        carried = _leads_at_end(section)
        if not goes_deeper:  # only a prohibition with nothing else to govern reaches further
            last = section[-1].text if carried and block.level and block.text else ""
            carried = carried if phrases.ends_in_colon(last) and phrases.negates(last) else []
            level = block.level - 1
        if not (section or goes_deeper) and above and _is_rule(above[-1]):
            yield above[:-1], [above[-1]._replace(kind="paragraph")]
        is_short = sum(_size(lead.text) for lead in carried) <= _LONG_LEAD
        is_only_lead = is_short and len(carried) == 1 and phrases.announces(carried[0].text)
        yield above, [own for own in section if not (is_only_lead and own is carried[0])]
        leads = [b._replace(level=level) for b in (carried if is_short else _shortened(carried))]
        if block.kind == "end_tag":
            above = above[: max(n for n, one in enumerate(above) if one.kind == "tag")]
        else:
            outer = [one for one in above if block.kind == "tag" or one.level < block.level]
            # A lead-in takes over from an earlier one for the same headings.
            ended = [one for one in outer if leads and one.kind in _PROSE and one.level == level]
            above = [*(one for one in outer if one not in ended), *leads, block]
        section = []


def _leads_at_end(section: list[Block]) -> list[Block]:
    """The paragraphs that end a section, from the first that may govern what comes after it."""
    closing = [*takewhile(lambda block: block.kind in (*_PROSE, "hr"), reversed(section))][::-1]
    closing = [block for block in closing if block.kind != "hr"]
    for n, block in enumerate(closing):
        pointing = [sentence for sentence in sentences(block.text) if phrases.announces(sentence)]
        if pointing and all(_RULES.search(s) and not phrases.negates(s) for s in pointing):
            continue  # "Follow these guidelines" adds nothing to them
        judges = phrases.negates(block.text) or phrases.describes_what_follows(block.text)
        is_last = block is closing[-1]
        if phrases.leads(block.text) and (
            judges or (is_last and phrases.ends_in_colon(block.text))
        ):
            return closing[n:]
    return []


def _shortened(leads: list[Block]) -> list[Block]:
    """Of long paragraphs, only the sentences that govern are repeated in every memory."""
    said = sentences(" ".join(word for lead in leads for word in lead.text.lstrip("> ").split()))
    text = " ".join(s for s in said if phrases.leads(s) or phrases.negates(s))
    return [Block("paragraph", 0, 0, text, 0, [])]


def _groups(blocks: list[Block]) -> list[list[Block]]:
    """A paragraph starts a group, unless it needs what is before it or a lead-in may govern it."""
    groups: list[list[Block]] = []
    governed = ruled_off = False  # after a lead-in whose end is unknown; after a `---`
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        group = groups[-1] if groups else []
        after_lead = bool(group) and group[-1].kind in _PROSE and phrases.leads(group[-1].text)
        if block.kind == "hr":
            ruled_off = not (after_lead or governed)
            continue
        if after_lead and block.kind in _PROSE:
            lead = group[-1].text
            governed |= not phrases.is_bold(lead) or phrases.negates(lead)
            governed |= phrases.is_bold(block.text)
        if block.kind in _PROSE and phrases.refers_to_all_above(block.text):
            groups = [[*(earlier for group in groups for earlier in group), block]]
        elif group and not ruled_off and (governed or _continues(group, block, following)):
            group.append(block)
        else:
            groups.append([block])
        ruled_off = False
    return groups


def _continues(group: list[Block], block: Block, following: Block | None) -> bool:
    if block.kind not in _PROSE or phrases.refers_back(block.text):
        return True
    if phrases.is_bold(group[0].text) and not phrases.is_bold(block.text):
        return True
    if group[-1].items and _opens(group[-1].items[-1], ""):
        return True
    labels_example = phrases.is_label(block.text) and following and following.kind in _CODE
    return bool(labels_example) and not any(earlier.items for earlier in group)


def _units(
    context: list[Block], group: list[Block], lines: list[str]
) -> list[tuple[list[Block], list[Block]]]:
    """The blocks of each memory that a group gives, with their context."""
    if len(group) == 1 and group[0].kind == "paragraph":
        return [(context, [statement]) for statement in _statements(group[0])]
    lead, rest = (group[:1], group[1:]) if group[0].kind in _PROSE else ([], group)
    if not rest or not _is_separable([*context, *lead], lead, rest, lines):
        return [(context, group)]
    units: list[list[Block]] = []
    governed = False
    for item in (item for block in rest for item in block.items or [block]):
        if units and (governed or item.kind in _CODE or phrases.refers_back(item.text)):
            units[-1].append(item)
        else:
            units.append([item])
        governed |= item.kind not in _CODE and _opens(item, lines[item.end - 1])
    return [([*context, *lead], unit) for unit in units]


def _is_separable(
    context: list[Block], lead: list[Block], rest: list[Block], lines: list[str]
) -> bool:
    """Whether each item of a list makes sense alone, given its context."""
    first, *others = rest
    items = [item for block in rest for item in block.items]
    allowed = _CODE if lead or first.kind == "ordered_list" else (*_CODE, "bullet_list")
    if not first.items or any(block.kind not in allowed for block in others):
        return False
    if any(phrases.refers_to_all_above(item.text) for item in items):
        return False
    # An item may end the lead-in's reach, and so may one blank line in a list that has no others.
    spacings = {not lines[item.end - 1].strip() for item in first.items[:-1]}
    if lead and (len(spacings) > 1 or any(_opens(item, lines[item.end - 1]) for item in items)):
        return False
    if _size(first.text) > _LONG_GROUP:
        return True
    if lead and (_size(lead[0].text) > _LONG_LEAD or not phrases.leads(lead[0].text)):
        return False
    if first.kind == "ordered_list":  # the steps of a procedure
        return any(_RULES.search(block.text) for block in context[-2:])
    only_names = len(items) >= 3 and all(_size(item.text) <= _FRAGMENT for item in items)
    return not only_names or _size(first.text) > _LONG_PARAGRAPH


def _opens(item: Block, written: str) -> bool:
    """Whether a list item ends in a lead-in, and so may govern the items after it.

    `written` is its last line in the file. Markdown takes an unindented one for part of the item.
    """
    last = item.text.rpartition("\n")[2]
    if last != item.text and last == written:
        return phrases.leads(last)
    bare = phrases.is_label(last) and phrases.negates(last)
    return phrases.announces(last) or phrases.is_bold(last) or (bare and not phrases.is_rule(last))


def _statements(block: Block) -> list[Block]:
    """A long paragraph is often one statement to a line. Wrapped or linked lines stay together."""
    lines = [line.strip() for line in block.text.split("\n")]
    tests = (phrases.leads, phrases.refers_back, phrases.refers_to_all_above)
    if _size(block.text) <= _LONG_PARAGRAPH or any(test(x) for x in lines for test in tests):
        return [block]
    ends = [n for n, line in enumerate(lines, 1) if re.search(r"[.。!！]\W?$", line)]
    wrapped = sum(line[:1].islower() for line in lines) > len(lines) / 4
    if (wrapped and 0 < len(ends) < len(lines)) or (not ends and phrases.negates(block.text)):
        return [block]
    ends = sorted({*(ends or range(1, len(lines))), len(lines)})
    return [
        block._replace(start=block.start + a, end=block.start + b, text="\n".join(lines[a:b]))
        for a, b in zip([0, *ends], ends, strict=False)
    ]


def _piece(context: list[Block], blocks: list[Block], lines: list[str]) -> Piece:
    first = blocks[0]
    own = range(first.start, blocks[-1].end)
    text = first.text
    if len(blocks) > 1:
        text = re.sub(r"\n{3,}", "\n\n", "\n".join(lines[own.start : own.stop])).rstrip()
        first = first._replace(kind="bullet_list") if first.kind == "list_item" else first
    headings = [block for block in context if block.kind == "heading" and block.end]
    parts = {
        _prefix(above, part) + part.text: part.text
        for n, block in enumerate(blocks)
        for lead in [[earlier for earlier in blocks[max(n - 1, 0) : n] if earlier.kind in _PROSE]]
        for above in (headings, context, [*context, *lead])
        for part in block.items or [block]
        if part.text == text or not _governs(part)
    }
    shown = {*own, *(n for block in context for n in range(block.start, block.end))}
    return Piece(first.start, _prefix(context, first), text, shown, parts)


def _governs(block: Block) -> bool:
    test = phrases.leads if block.kind in _PROSE else phrases.announces
    return test(block.text) or phrases.refers_to_all_above(block.text)


def _prefix(context: list[Block], block: Block) -> str:
    inline = block.kind in ("paragraph", "list_item") and not block.text.startswith(("```", "~~~"))
    names = " / ".join(_label(outer.text) for outer in context)
    return names and names + (": " if inline else ":\n\n")


def _label(text: str) -> str:
    words = " ".join(re.sub(r"(?m)^ *>|\*\*(?!/)", "", text).split())
    return re.sub(r"^\d+(\.\d+)*[.、)] ?(?!\d)", "", words).rstrip(":：.。")


def _is_empty_title(block: Block) -> bool:
    return block.level <= 1 and bool(_EMPTY_TITLE.fullmatch(_label(block.text)[:80]))


def _is_rule(block: Block) -> bool:
    """Whether a heading with nothing below it is a memory."""
    return block.kind == "heading" and phrases.is_rule(block.text) and not _is_empty_title(block)


def _says_something(text: str) -> bool:
    """A label, a lead-in with nothing after it, a picture or a table of contents does not."""
    if "\n" not in text and (phrases.is_bold(text) or phrases.ends_in_colon(text)):
        return phrases.is_rule(text)
    return cleaning.has_words(re.sub(r"(?m)^[\W\d]{0,20}\[[^\[\]]*\]\(#[^()]*\)$", "", text))


def _size(text: str) -> int:
    return len(text.encode())
