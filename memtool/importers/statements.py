"""The lines in which a decision record speaks of itself: its status, dates and replacements."""

import re
from collections.abc import Iterator

from memtool.importers import statuses
from memtool.importers.markdown import Block
from memtool.importers.source import SourceFile

SUPERSEDES = r"(?:super[sc]edes|superseding|replaces|obsoletes|取代了?|替代了?)"
SUPERSEDED = r"(?:(?:super[sc]eded|replaced|obsoleted)[ _-]by|已?被(?=.*(?:取代|替代)))"
_KEYS = {
    "status": r"((current|decision|adr) )?(status|state)|(当前|决策)?状[态態]",
    "date": r"((decision|start|creation) )?date( decided| created)?|(created|decided)( on| at)?"
    r"|(决[策定]|创建)?(日期|时间)",
    "changed": r"(last )?(updated|modified)|change ?log|revision history"
    r"|(更新|修订)(日期|时间|记录)",
    "title": r"title|标题",
}
_KEYED = re.compile(r"\W*([\w ]{1,20}?) ?(?:[:：] ?(.*)|$)")
_SECTIONS = re.compile(
    r"(?i)[\W\d]*(context( and .*)?|decision( outcome)?|summary|abstract|introduction|motivation"
    r"|background|problem|overview|背景|摘要|概述|决[策定])\W*"
)
_LINKS = re.compile(r"links|related|references|more info|相关|链接")


def of(source: SourceFile) -> Iterator[tuple[str, str]]:
    """Each with a key: `status`, `date`, `changed`, `title`, or `link` for any other line."""
    status = source.header.text("status", "state", "状态")
    yield "status", status
    section, has_status, waiting = "opening", bool(status), ""
    title = title_heading(source)
    for block in source.blocks:
        if block.kind == "heading":
            name, value = (
                heading_name(block),
                plain(block.text).replace("：", ":").partition(":")[2],
            )
            key, waiting = _key(name), ""
            if value and block.end - block.start > 1:  # a later `key: value` above `---`
                section = ""
            elif block is title or re.fullmatch(r"meta(data)?|元数据|基本信息", name):
                section = "opening"
            elif key:
                section = "links" if key == "status" and has_status else key
                has_status |= key == "status"
                yield "link" if section == "links" else key, value.strip()
            else:
                section = name
        for line in _lines(block):
            keyed = _KEYED.fullmatch(line)
            key = _key(keyed[1]) if keyed and section in ("opening", "status") else ""
            if keyed and key:
                waiting = ""
                if not (key == "status" and has_status and section == "opening"):
                    yield key, keyed[2] or ""
                    waiting = "" if keyed[2] or block.kind != "paragraph" else key
                has_status |= key == "status"
            elif waiting or section in _KEYS:  # a key alone on a line has its value below
                yield waiting or section, line
                waiting = ""
            elif re.fullmatch(f"{SUPERSEDES}|{SUPERSEDED}", section):
                yield "link", f"{section} {line}"
            elif section == "opening" and _is_notice(block, line):
                yield "status", line
            elif section == "opening" or _LINKS.match(section):
                yield "link", line


def title_heading(source: SourceFile) -> Block | None:
    """The first heading, unless it only opens a section."""
    first = next((block for block in source.blocks if block.kind == "heading"), None)
    if not first or (first.level > 1 and first is not source.blocks[0]):
        return None
    is_section = _key(heading_name(first)) or _SECTIONS.fullmatch(plain(first.text))
    return None if is_section else first


def heading_name(heading: Block) -> str:
    """In lower case, without a number before it, or a value or a remark after it."""
    name = re.split(r"[:：(（]| / ", plain(heading.text).lower())[0]
    return re.sub(r"^([\W\d]|[一二三四五六七八九十]+、)+", "", name).strip()


def is_about_record(block: Block) -> bool:
    """Whether a block holds fields, such as `Status: Accepted`, and no prose."""
    lines = _lines(block)
    fields = sum(bool(re.match(r"\W*[\w ()-]{1,25}[:：]", line) or _key(line)) for line in lines)
    return 2 * fields >= len(lines)


def plain(line: str) -> str:
    return " ".join(re.sub(r"[*`]|\b_+|_+\b|</?(b|strong|em|span)\b[^<>]*>", "", line).split())


def _key(name: str) -> str:
    return next((key for key, names in _KEYS.items() if re.fullmatch(names, name.lower())), "")


def _is_notice(block: Block, line: str) -> bool:
    """A quotation at the top, such as `> Deprecated: see the new record`."""
    retired = statuses.furthest(["", line]) in ("archived", "superseded")
    return block.kind == "blockquote" and retired


def _lines(block: Block) -> list[str]:
    """A block's lines without markup. A table becomes `key: value` lines, whichever way it runs."""
    if block.kind in ("heading", "fence", "code_block"):
        return []
    text = re.sub(r"~~.*?~~|(?m:^ *[-*+] \[ \].*)", "", block.text[:10_000])
    text = re.sub(r"(?i)\bthis (adr|decision|record) (is|was|has been) (now )?", "", text)
    if block.kind != "table":  # several **Key:** value pairs may share a line
        text = re.sub(r"<br ?/?>|[ .·|]{1,4}(?=\*\*[\w ]{1,20}([:：]\*\*|\*\*[:：]))", "\n", text)
    lines = [plain(line) for line in text.split("\n")]
    if block.kind != "table" or len(lines) < 2:
        return list(filter(None, (re.sub(r"^([-+>\s]|: |\[[xX]\] )+", "", line) for line in lines)))
    head, _, *rows = (
        [cell.strip().rstrip(":：") for cell in line.strip("|").split("|")] for line in lines
    )
    across = len(rows) == 1 or any(_key(cell) for cell in head[1:])
    if rows and across and not any(map(statuses.status_of, head)):
        rows += [list(pair) for pair in zip(head, rows[-1], strict=False)]
        head = [] if any(map(_key, head[1:])) else head
    return [": ".join(row[:2]) for row in [head, *rows]]
