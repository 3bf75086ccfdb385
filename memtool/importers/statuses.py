"""Map the statuses that people write, such as `Accepted` or `On hold`, to a memory's."""

import re
from typing import NamedTuple

_STATUS_WORDS = {
    "candidate": r"""
          propos(ed|al) | pending | draft | on[ -]hold
        | ((in|under|needs|for|ready[ ]for)[ -])? (review(ing)?|discussion|consideration)
        | candidate | deferred | postponed | open | rfc | wip | tbd | undecided | not[ ]yet[ ]\w+
        | 提议 | 提案 | 草[稿案] | 待[定审评确批讨] | 暂[缓停] | 搁置 | (评审|讨论|审核)中
    """,
    "archived": r"""
          rejected | declined | denied | deprecated | obsolete | outdated | withdrawn | abandoned
        | retired | archived | cancell?ed | reverted | reversed | revoked | rescinded | retracted
        | overturned | rolled[ -]back | removed | undone | dropped | discarded | discontinued
        | expired | inactive | no[ ]longer | won['’]?t[ -]?\w+ | not[ ](accepted|approved|adopted)
        | [不未]予?(采纳|通过) | 不再
        | 已?被? ( 拒绝 | 否决 | 驳回 | 废[弃止除] | 弃用 | 作废 | 撤[回销] | 回[滚退] | 归档
                 | 过[时期] | 失效 | 取消 )
    """,
    # Not "superseded in part", nor "superseded by …": the link decides that, as it may say N/A.
    "superseded": r"""
          (super[sc]eded|replaced|obsoleted) (?! .{0,3} (in[ ]part|part|by) )
        | 已?被? (取代|替代) $
    """,
    "active": r"""
          accepted | approved | active | adopted | implemented | final | done | decided | agreed
        | ratified | completed? | current | stable | merged | published | in[ ](effect|force|use)
        | amended
        | 已? ( 接受 | 采[纳用] | 批准 | 通过 | 生效 | 实[施现] | 完成 | 决定 | 确[定认] )
    """,
}
_STATUS_PATTERNS = {
    status: re.compile(rf"({words})(?![a-z])", re.VERBOSE)
    for status, words in _STATUS_WORDS.items()
}
_LATEST_FIRST = ("superseded", "archived", "active", "candidate")

# What may stand before the word: an `:emoji:`, a ticked box, punctuation or a date.
_DECORATION = re.compile(r"^(:\w+:|\[x\]|[\W\d_年月日])+")
# A comma, a semicolon, an arrow, a bracket, a full stop, a dash, or the space before "but".
_CLAUSE_BREAK = re.compile(r"[,;，；→（(]|->|\. | [-–—] | (?=but |then )")
# The words that lead up to a later status, as in "but it has been reverted".
_CONNECTIVES = re.compile(
    r"^\W*((but|and|then|later|now|was|is|has been|since|it) |后来?|现)+", re.IGNORECASE
)
# What follows a word that is a status: "Rejected on Monday", but not "Rejected options are…".
_AFTER_STATUS = re.compile(r" ?($|[^\w ]|\d|(on|by|in|as|since|after|because|due|later|see)\b)")
# What separates the choices in "Proposed | Accepted | Rejected".
_CHOICE_BREAK = re.compile(r"[|/]| or ")


class _StatusWords(NamedTuple):
    """The status that a text opens with, the words that say so, and the rest of the text."""

    status: str
    words: str
    rest: str


def status_of(text: str) -> str | None:
    """Return the memory's status for a text that opens with a known word, or else None."""
    found = _opening_status(text)
    if not found:
        return None
    return found.status


def latest(lines: list[str]) -> str | None:
    """Return the status furthest along, as a record may list each one that it went through."""
    if not lines:
        return None
    clauses = []
    for line in lines:
        clauses += _CLAUSE_BREAK.split(line)
    # The first clause is known to be a status. Any later one may be prose.
    named = _statuses_in_prose(clauses[1:])
    first = status_of(clauses[0])
    if first:
        named.add(first)
    return _furthest(named)


def in_prose(text: str) -> str | None:
    """Return the status that a text gives, where nothing says that the text is about a status."""
    return _furthest(_statuses_in_prose(_CLAUSE_BREAK.split(text)))


def is_menu(text: str) -> bool:
    """Return whether the text offers statuses to pick from, as a template does."""
    offered = [choice for choice in _CHOICE_BREAK.split(text) if status_of(choice)]
    return len(offered) > 1


def _furthest(named: set[str]) -> str | None:
    for status in _LATEST_FIRST:
        if status in named:
            return status
    return None


def _statuses_in_prose(clauses: list[str]) -> set[str]:
    named = set()
    for clause in clauses:
        found = _opening_status(_CONNECTIVES.sub("", clause))
        if not found:
            continue
        # "No longer" is a status whatever verb follows it.
        if _AFTER_STATUS.match(found.rest) or found.words in ("no longer", "不再"):
            named.add(found.status)
    return named


def _opening_status(text: str) -> _StatusWords | None:
    text = _DECORATION.sub("", text.lower())
    for status, pattern in _STATUS_PATTERNS.items():
        match = pattern.match(text)
        if match:
            return _StatusWords(status, match[0], text[match.end() :])
    return None
