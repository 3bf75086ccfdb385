"""Decision records, in Nygard's form or MADR's."""

import re
from collections.abc import Iterator

from memtool.errors import MemtoolError
from memtool.importers import notes, replacements
from memtool.importers.markdown import Block
from memtool.importers.source import Note, Source, status_of

_STATUS = r"(?:status|state|状态)"
_SUPERSEDES = r"(?:super[sc]edes|superseding|replaces|取代了?|替代了?)"
_SUPERSEDED = r"(?:(?:super[sc]eded|replaced)[ _-]by|已?被(?=.*(?:取代|替代)))"
# The words count at the start of a clause only: "may be superseded by" is prose.
_REPLACEMENT = re.compile(
    r"(?i)(?:^[\W\d]*|[,;.:(，；。：（→>–—-] ?|\band )"
    r"(?:(?:this(?: adr| decision| record)?|it) (?:is |was |has been )?)?(?:now |fully )?"
    rf"(?:({_SUPERSEDES})|{_SUPERSEDED})(?![a-z])[:： ]*"
)
_CLAUSE_END = re.compile(r"(?i)[;；。]|(?<!\d)\. |\.$|(?<![\w/-])(amend|see |relat|extend|because)")
# "Rejected on Monday", but not "Rejected options are listed below".
_BARE_STATUS = re.compile(
    r"(?i)[\W\d]*(on hold|[^\W\d]+)(?!\w) ?($|[^\w ]|\d|(on|by|in|as|since)\b)"
)
_PARTLY = re.compile(r"(?i)\b(part(ly|ially|ial|s)?|sections?|only)\b|部分|§")
_NOT_A_RECORD = re.compile(
    r"(?i)readme|_?index|toc|summary|目录|模板|([\dnx]+[-_ ]|_)?((m?adr|decision|record)[-_ ])*"
    r"template([-_](bare|minimal|full|short))*|(adr-)?(n{3,}|x{3,}).*"
)
_PLACEHOLDER = re.compile(r"(?i)[\[{<](short )?title|^(number\. )?title$")


def looks_like(source: Source) -> bool:
    """Whether a numbered file, wherever it lies, has a record's parts."""
    headings = (block.text for block in source.blocks if block.kind == "heading")
    if any(re.fullmatch(r"(?i)decision( outcome)?|决[策定]", heading) for heading in headings):
        return True
    return any(status_of(value) for key, value in _statements(source) if key == "status")


def read(source: Source) -> Note:
    if _NOT_A_RECORD.fullmatch(source.file.stem) or _PLACEHOLDER.search(source.title):
        raise MemtoolError("a template or an index page", "`--as notes` takes it", source.label)
    if not source.body.strip():
        raise MemtoolError("there is nothing in it", "", source.label)
    statements = list(_statements(source))
    stated = [value for key, value in statements if key == "status" and value]
    title = re.sub(r"(?i)^(adr[ -]?\d+\W+|\d+[.:：、] ?(?!\d))(?=\w)", "", source.title)
    note = source.whole(source.body, title=title, type="decision", status=_status(stated))
    dated = next((value for key, value in statements if key == "date"), "")
    if not source.header.text("date", "created"):
        note.fields["created"] = source.date(dated) or note.fields["created"]
    lead = ""  # "Supersedes:", with the records on the lines below
    for line in (value for key, value in statements if key != "date"):
        if not re.match(r"(?i)\[|#?\d|adr", line):
            lead = ""
        _link(note, f"{lead} {line}".strip())
        lead = line if _REPLACEMENT.fullmatch(line) else lead
    notes.link(source, note)
    return note


def _status(lines: list[str]) -> str | None:
    """A record may list each status that it went through. The furthest one counts."""
    clauses = [part for line in lines for part in re.split(r"[,;，；→]|->", line)]
    later = (clause for clause in clauses[1:] if _BARE_STATUS.match(clause))
    found = {status_of(clause) for clause in [*clauses[:1], *later]}
    return next((s for s in ("superseded", "archived", "active", "candidate") if s in found), None)


def _link(note: Note, line: str) -> None:
    parts = _REPLACEMENT.split(re.sub(r"\[[^\[\]]*\](?=\()", replacements.number_only, line))
    for supersedes, rest in zip(parts[1::2], parts[2::2], strict=True):
        clause = _CLAUSE_END.split(rest)[0]
        if not _PARTLY.search(re.sub(r"\]\([^()]*\)|\[\[[^\[\]]*\]\]", "", clause)):
            (note.replaces if supersedes else note.replaced_by).extend(replacements.named(clause))


def _statements(source: Source) -> Iterator[tuple[str, str]]:
    """The lines that speak of the record itself, each keyed `status`, `date` or not at all."""
    yield "status", source.header.text("status")
    section, headings, has_status = "opening", 0, bool(source.header.text("status"))
    for block in source.blocks:
        if block.kind == "heading":
            headings += 1
            name, _, value = _plain(block.text).replace("：", ":").partition(":")
            name = re.sub(r"^[\W\d]+", "", name).lower()
            if value and block.end - block.start > 1:  # a later `key: value` above `---`
                section = ""
            elif re.fullmatch(_STATUS, name):
                section, has_status = "links" if has_status else "status", True
                yield section, value.strip()
            elif re.fullmatch(r"metadata|元数据|基本信息", name) or headings == block.level == 1:
                section = "opening"
            else:
                section = name
        for line in _lines(block):
            keyed = re.fullmatch(rf"(?i)\W*(?:({_STATUS})|date|日期) ?[:：] ?(.*)", line)
            if keyed and section in ("opening", "status"):
                if not (keyed[1] and has_status and section == "opening"):
                    yield "status" if keyed[1] else "date", keyed[2]
                has_status = has_status or bool(keyed[1])
            elif section == "status":
                yield "status", line
            elif re.fullmatch(f"{_SUPERSEDES}|{_SUPERSEDED}", section):
                yield "", f"{section} {line}"
            elif re.match(r"opening|links|related|references|more info|相关|链接", section):
                yield "", line if _REPLACEMENT.match(line) or line.startswith("[") else ""


def _lines(block: Block) -> list[str]:
    """A block's lines without markup. A table becomes `key: value` lines, whichever way it runs."""
    if block.kind in ("heading", "fence", "code_block"):
        return []
    text = re.sub(r"(?s)<!--.*?-->|~~.*?~~", "", block.text[:10_000])
    if block.kind != "table":  # several **Key:** value pairs may share a line
        text = re.sub(r"[ .·|]{1,4}(?=\*\*[\w ]{1,20}(:\*\*|\*\*:))", "\n", text)
    lines = [_plain(line) for line in text.split("\n")]
    if block.kind != "table" or len(lines) < 2:
        return list(filter(None, (re.sub(r"^[-+>\s]+", "", line) for line in lines)))
    head, _, *rows = ([cell.strip(" :：") for cell in line.strip("|").split("|")] for line in lines)
    if len(rows) == 1 and not any(status_of(cell) for cell in head):
        rows += [list(pair) for pair in zip(head, rows[0], strict=False)]
    return [": ".join(row[:2]) for row in [head, *rows]]


def _plain(line: str) -> str:
    return " ".join(re.sub(r"[*`]|\b__|__\b", "", line).split())
