"""Statuses as people write them."""

import re

_WORDS = {
    "candidate": r"propos(ed|al)|pending|draft|on[ -]hold|((in|under|needs|for|ready for)[ -])?"
    r"(review(ing)?|discussion|consideration)|candidate|deferred|postponed|open|rfc|wip|tbd"
    r"|undecided|not yet \w+|提议|提案|草[稿案]|待[定审评确批讨]|暂[缓停]|搁置|(评审|讨论|审核)中",
    "archived": r"rejected|declined|denied|deprecated|obsolete|outdated|withdrawn|abandoned"
    r"|retired|archived|cancell?ed|reverted|reversed|revoked|rescinded|retracted|overturned"
    r"|rolled[ -]back|removed|undone|dropped|discarded|discontinued|expired|inactive"
    r"|no longer|won['’]?t[ -]?\w+"
    r"|not (accepted|approved|adopted)|[不未]予?(采纳|通过)|不再"
    r"|已?被?(拒绝|否决|驳回|废[弃止除]|弃用|作废|撤[回销]|回[滚退]|归档|过[时期]|失效|取消)",
    "superseded": r"(super[sc]eded|replaced|obsoleted)(?!.{0,3}(in part|part|by))"
    r"|已?被?(取代|替代)$",
    "active": r"accepted|approved|active|adopted|implemented|final|done|decided|agreed|ratified"
    r"|completed?|current|stable|merged|published|in (effect|force|use)|amended"
    r"|已?(接受|采[纳用]|批准|通过|生效|实[施现]|完成|决定|确[定认])",
}
_OPENINGS = {status: re.compile(rf"({words})(?![a-z])") for status, words in _WORDS.items()}
_DECORATION = re.compile(r"^(:\w+:|\[x\]|[\W\d_年月日])+")
_CLAUSES = re.compile(r"[,;，；→（(]|->|\. | [-–—] | (?=but |then )")
_LATER = re.compile(r"(?i)^\W*((but|and|then|later|now|was|is|has been|since|it) |后来?|现)+")
# "Rejected on Monday", but not "Rejected options are listed below".
_AFTER_BARE = re.compile(r" ?($|[^\w ]|\d|(on|by|in|as|since|after|because|due|later|see)\b)")


def status_of(text: str) -> str | None:
    """The memory status for a line that opens with a word such as `Accepted` or `on hold`."""
    return _opening(text)[0]


def furthest(lines: list[str]) -> str | None:
    """A record may list each status that it went through. The furthest one counts."""
    clauses = [clause for line in lines for clause in _CLAUSES.split(line)]
    found = {status_of(clause) for clause in clauses[:1]}
    for clause in clauses[1:]:
        status, words, rest = _opening(_LATER.sub("", clause))
        if _AFTER_BARE.match(rest) or words in ("no longer", "不再"):
            found.add(status)
    return next((s for s in ("superseded", "archived", "active", "candidate") if s in found), None)


def is_menu(text: str) -> bool:
    """Whether it offers statuses to pick from, as a template does."""
    return sum(bool(status_of(choice)) for choice in re.split(r"[|/]| or ", text)) > 1


def _opening(text: str) -> tuple[str | None, str, str]:
    """The status that a text opens with, the words that say so, and the rest."""
    text = _DECORATION.sub("", text.lower())
    for status, words in _OPENINGS.items():
        if found := words.match(text):
            return status, found[0], text[found.end() :]
    return None, "", text
