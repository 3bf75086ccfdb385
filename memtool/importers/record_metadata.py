"""Find the lines in which a decision record gives its own status, dates, title and links.

Records write these in many ways: as `Key: value` lines or a table at the top, or as sections.
"""

import re
from itertools import takewhile
from typing import NamedTuple

from memtool.importers import statuses
from memtool.importers.markdown import Block
from memtool.importers.source import SourceFile

SUPERSEDES = r"(?:super[sc]edes|superseding|replaces|obsoletes|取代了?|替代了?)"
# Chinese puts the successor inside the phrase: 被 ADR-7 取代.
SUPERSEDED_BY = r"(?:(?:super[sc]eded|replaced|obsoleted)[ _-]by|已?被(?=.*(?:取代|替代)))"
_REPLACEMENT_HEADING = re.compile(f"{SUPERSEDES}|{SUPERSEDED_BY}")

# The names that records use for each key, in lower case.
_KEY_NAMES = {
    "status": re.compile(r"((current|decision|adr) )?(status|state)|(当前|决策)?状[态態]"),
    "date": re.compile(
        r"((decision|start|creation) )?date( decided| created)?"
        r"|(created|decided)( on| at)?"
        r"|(决[策定]|创建)?(日期|时间)"
    ),
    "changed": re.compile(
        r"(last )?(updated|modified)|change ?log|revision history|(更新|修订)(日期|时间|记录)"
    ),
    "title": re.compile(r"title|标题"),
}
# The headings of a section that holds metadata, of one that holds links, and of a usual first one.
_METADATA_HEADING = re.compile(r"meta(data)?|元数据|基本信息")
_LINKS_HEADING = re.compile(r"links|related|references|more info|相关|链接")
_FIRST_SECTION_HEADING = re.compile(
    r"""
    [\W\d]*
    ( context([ ]and[ ].*)? | decision([ ]outcome)? | summary | abstract | introduction
    | motivation | background | problem | overview | 背景 | 摘要 | 概述 | 决[策定] )
    \W*
    """,
    re.VERBOSE | re.IGNORECASE,
)
# Where a heading's name ends: at a colon, a bracket, or the slash before a translation.
_END_OF_NAME = re.compile(r"[:：(（]| / ")
# The number, in digits or in Chinese, or the emoji before a heading's name.
_BEFORE_NAME = re.compile(r"^([\W\d]|[一二三四五六七八九十]+、)+")

# `Key: value`, or a key alone.
_KEY_AND_VALUE = re.compile(r"\W*(?P<key>[\w ]{1,20}?) ?(?:[:：] ?(?P<value>.*)|$)")
# The start of a line with any key, known or not, such as `Reviewer(s):`.
_ANY_KEY = re.compile(r"\W*[\w ()-]{1,25}[:：]")
# The marks for bold, italics and code, in Markdown or HTML.
_EMPHASIS = re.compile(r"[*`]|\b_+|_+\b|</?(b|strong|em|span)\b[^<>]*>")
# What a record takes back or has not chosen: `~~Accepted~~`, and `- [ ] Rejected`.
_NOT_CHOSEN = re.compile(r"~~.*?~~|(?m:^ *[-*+] \[ \].*)")
# The words before the status in "This ADR has been superseded".
_THIS_RECORD_IS = re.compile(
    r"\bthis (adr|decision|record) (is|was|has been) (now )?", re.IGNORECASE
)
_BREAK_BETWEEN_PAIRS = re.compile(
    r"""
      <br[ ]?/?>
    | [ .·|]{1,4} (?= \*\* [\w ]{1,20} ( [:：]\*\* | \*\*[:：] ) )   # before the next **Key:**
    """,
    re.VERBOSE,
)
# The bullets, quotation marks, definition's colon or ticked box that a line starts with.
_LINE_MARKERS = re.compile(r"^([-+>\s]|: |\[[xX]\] )+")

# Keys that are known not to be a status.
_OTHER_KEY = re.compile(
    r"authors?|deciders?|owners?|tags?|name|description|id|slug|layout|parent|type|作者|决策[者人]",
    re.IGNORECASE,
)
# Where a remark, a link or a date begins after a value.
_END_OF_VALUE = re.compile(r"(?<=\S) ?(?:[(（\[]|[-–—] |\d{4})")
_SHORT_VALUE_BYTES = 30
_SHORT_VALUE_WORDS = 3

_TOP = "opening"  # the section before the first heading that is not the title


class MetadataLine(NamedTuple):
    """`key` is `status`, `date`, `changed` or `title`, or `link` for any other such line."""

    key: str
    value: str


class Section(NamedTuple):
    heading: Block
    blocks: list[Block]

    @property
    def short_value(self) -> str:
        """The section's first line, if that is a value such as a status or a date and no prose."""
        lines = _lines(self.blocks[0])
        if not lines or _FIRST_SECTION_HEADING.fullmatch(self.heading.text):
            return ""
        if len(self.blocks) > 2 or len(lines) > 2 or not _is_short_value(lines[0]):
            return ""
        return lines[0]


def sections(blocks: list[Block]) -> list[Section]:
    """Return the sections under the highest headings among these blocks, unless they are empty."""
    levels = [block.level for block in blocks if block.kind == "heading"]
    highest = min(levels, default=0)
    found: list[Section] = []
    for block in blocks:
        if block.kind == "heading" and block.level == highest:
            found.append(Section(block, []))
        elif found and block.kind != "hr":
            found[-1].blocks.append(block)
    return [section for section in found if section.blocks]


def possible_statuses(source: SourceFile, *, with_pairs: bool) -> list[tuple[str, str]]:
    """Return the labels and values that stand where a status would, under names that are unknown.

    Those are the short sections at the top and, `with_pairs`, the `Key: value` lines above them.
    """
    title = title_heading(source)
    blocks = [block for block in source.blocks if block is not title]
    pairs = []
    if with_pairs:
        pairs = [(key, source.header.text(key)) for key in source.header.values]
        for block in takewhile(lambda block: block.kind != "heading", blocks):
            pairs += _pairs_in(block)
    # A record has more than its status, so the last section is never that.
    for section in takewhile(lambda section: section.short_value, sections(blocks)[:-1]):
        inner_pairs = _pairs_in(section.blocks[0])
        pairs += inner_pairs or [(heading_name(section.heading), section.short_value)]

    possible = []
    for label, value in pairs:
        is_known = _key_for(label) or _OTHER_KEY.fullmatch(label)
        starts_with_word = re.match(r"\W*[^\W\d]", value)
        if not is_known and starts_with_word and _is_short_value(value):
            possible.append((label, value))
    return possible


def _pairs_in(block: Block) -> list[tuple[str, str]]:
    pairs = []
    for line in _lines(block):
        pair = _KEY_AND_VALUE.fullmatch(line)
        if pair and pair["value"]:
            pairs.append((pair["key"], pair["value"]))
    return pairs


def _is_short_value(text: str) -> bool:
    """Return whether a text is a few words, apart from any remark, link or date after them."""
    start = _END_OF_VALUE.split(text)[0]
    ends_sentence = start.endswith((".", "。")) and len(start.encode()) > _SHORT_VALUE_BYTES / 2
    is_short = (
        len(start.encode()) <= _SHORT_VALUE_BYTES and len(start.split()) <= _SHORT_VALUE_WORDS
    )
    return is_short and not ends_sentence


def read(source: SourceFile) -> list[MetadataLine]:
    """Return a record's metadata, in the order in which it is written."""
    scanner = _Scanner(source.header.text("status", "state", "状态"))
    title = title_heading(source)
    for block in source.blocks:
        if block.kind == "heading":
            scanner.read_heading(block, is_title=block is title)
        for line in _lines(block):
            scanner.read_line(block, line)
    return scanner.found


class _Scanner:
    """Goes through a record from the top, as a line's meaning depends on its section."""

    def __init__(self, header_status: str) -> None:
        self.found = [MetadataLine("status", header_status)]
        self._has_status = bool(header_status)
        # `_TOP`, a key such as `status`, or the name of any other heading.
        self._section = _TOP
        # A key that stood alone on the line before, and so has its value on this one.
        self._open_key = ""

    def read_heading(self, heading: Block, *, is_title: bool) -> None:
        name = heading_name(heading)
        key = _key_for(name)
        value = _without_emphasis(heading.text).replace("：", ":").partition(":")[2]
        self._open_key = ""
        if value and heading.end - heading.start > 1:
            # This is a `key: value` line above `---`, which only Markdown takes for a heading.
            self._section = ""
        elif is_title or _METADATA_HEADING.fullmatch(name):
            self._section = _TOP
        elif key == "status" and self._has_status:
            # The first status counts. A later Status section can still name replacements.
            self._section = "links"
            self._add("link", value.strip())
        elif key:
            self._section = key
            self._add(key, value.strip())
            if key == "status":
                self._has_status = True
        else:
            self._section = name

    def read_line(self, block: Block, line: str) -> None:
        pair = _KEY_AND_VALUE.fullmatch(line)
        if pair and self._section in (_TOP, "status") and _key_for(pair["key"]):
            self._read_pair(block, _key_for(pair["key"]), pair["value"] or "")
        elif self._open_key:
            self._add(self._open_key, line)
            self._open_key = ""
        elif self._section in _KEY_NAMES:
            self._add(self._section, line)
        elif _REPLACEMENT_HEADING.fullmatch(self._section):
            self._add("link", f"{self._section} {line}")
        elif self._section == _TOP and _is_retirement_notice(block, line):
            self._add("status", line)
        elif self._section == _TOP or _LINKS_HEADING.match(self._section):
            self._add("link", line)

    def _read_pair(self, block: Block, key: str, value: str) -> None:
        self._open_key = ""
        if key == "status":
            if self._has_status and self._section == _TOP:
                return  # the first status counts
            self._has_status = True
        self._add(key, value)
        if not value and block.kind == "paragraph":
            self._open_key = key

    def _add(self, key: str, value: str) -> None:
        self.found.append(MetadataLine(key, value))


def title_heading(source: SourceFile) -> Block | None:
    """Return the record's first heading, unless that only opens a section."""
    headings = [block for block in source.blocks if block.kind == "heading"]
    if not headings:
        return None
    first = headings[0]
    if first.level > 1 and first is not source.blocks[0]:
        return None
    if _key_for(heading_name(first)):
        return None
    if _FIRST_SECTION_HEADING.fullmatch(_without_emphasis(first.text)):
        return None
    return first


def heading_name(heading: Block) -> str:
    """Return a heading in lower case, without a number before it or a value or remark after it."""
    text = _without_emphasis(heading.text).lower()
    name = _END_OF_NAME.split(text)[0]
    return _BEFORE_NAME.sub("", name).strip()


def is_metadata(block: Block) -> bool:
    """Return whether at least half of a block's lines are like `Status: Accepted`."""
    lines = _lines(block)
    keyed = [line for line in lines if _ANY_KEY.match(line) or _key_for(line)]
    return 2 * len(keyed) >= len(lines)


def _key_for(name: str) -> str:
    """Return the key that a name such as `Decided on` stands for, or an empty string."""
    for key, names in _KEY_NAMES.items():
        if names.fullmatch(name.lower()):
            return key
    return ""


def _is_retirement_notice(block: Block, line: str) -> bool:
    """Return whether a line is from a quotation such as `> Deprecated: see the new record`."""
    return block.kind == "blockquote" and statuses.in_prose(line) in ("archived", "superseded")


def _without_emphasis(line: str) -> str:
    return " ".join(_EMPHASIS.sub("", line).split())


def _lines(block: Block) -> list[str]:
    """Return a block's lines without markup, with one `key: value` pair to a line."""
    if block.kind in ("heading", "fence", "code_block"):
        return []
    text = _NOT_CHOSEN.sub("", block.text[:10_000])
    text = _THIS_RECORD_IS.sub("", text)
    if block.kind != "table":
        text = _BREAK_BETWEEN_PAIRS.sub("\n", text)
    elif "\n" in text:
        return _table_lines(text)
    lines = []
    for line in text.split("\n"):
        line = _LINE_MARKERS.sub("", _without_emphasis(line))
        if line:
            lines.append(line)
    return lines


def _table_lines(table: str) -> list[str]:
    """Return a table as `key: value` lines, whether its keys run down or across."""
    rows = []
    for line in table.split("\n"):
        cells = _without_emphasis(line).strip("|").split("|")
        rows.append([cell.strip().rstrip(":：") for cell in cells])
    head = rows[0]
    body = rows[2:]  # after the row of dashes

    has_keys_across = any(_key_for(cell) for cell in head[1:])
    has_status_in_head = any(statuses.status_of(cell) for cell in head)
    if body and (has_keys_across or len(body) == 1) and not has_status_in_head:
        # Each heading is a key, and the last row has the current values.
        last_row = body[-1]
        for key, value in zip(head, last_row, strict=False):
            body.append([key, value])
        if has_keys_across:
            head = []
    return [": ".join(row[:2]) for row in [head, *body]]
