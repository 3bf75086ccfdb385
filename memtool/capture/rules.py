"""Without a model: the sentences in which the user says outright that something is settled."""

import re
from collections.abc import Sequence
from itertools import pairwise

from memtool.capture.findings import Finding, is_about_a_memory, is_mostly_chinese
from memtool.capture.turns import USER, Turn, safe
from memtool.inbox import claims
from memtool.text import sentences

_LONGEST = 400  # characters; nobody types a longer sentence
_COLONS = (":", "：")


def _pattern(*branches: str) -> re.Pattern[str]:
    # re.ASCII: otherwise \b misses a word that touches Chinese text.
    return re.compile("|".join(branches), re.ASCII | re.IGNORECASE)


_FILLER = _pattern(
    r"^(?:(?:ok(?:ay)?|alright|so|and|also|oh|well|yes|yeah|no|good|great|thanks|please|btw"
    r"|actually|then|scratch that)\b[\s,.:!—-]+"
    r"|(?:好的?|行|嗯|对了?|另外|那么?|所以)[\s，,：:]+|请)+"
)
_REMEMBER = _pattern(
    r"^(?:remember|keep in mind)(?: that\b(?! \w+ (?:from|where|with|we|i|you)\b)| this:|:|,)\s*",
    r"^记住(?:[\s，,：:]+|(?![了吗]))",
)
_KINDS = {
    "preference": _pattern(
        r"^(?:from now on|going forward(?! with)|in (?:the )?future,)|\bfrom now on\W*$",
        r"^(?:always|never) (?!fun|mind|seen|heard|been|had|got|the\b|an?\b)(?!\w+(?:ed|ing)\b)"
        r"(?!\w*[^s\W]s\b|knew|ran|saw|thought|understood)\w",
        r"^(?:以后|今后|从现在[开起]始?|从今以后)(?!再|有|可能)[^，。]{0,20}(?:都|一律|别|不要|统一|必须|只)",
    ),
    "decision": _pattern(
        r"^(?:we|the team)(?:['’]ve| have| has)? (?:decided|agreed|chose|settled on)\b",
        r"^(?:final )?decision:|^(?:the|our) (?:final )?decision is (?:to|that)\b",
        r"^(?:let['’]?s|we['’]ll|we will) go with (?!the\b|an?\b|your\b)\S+(?: \S+)? for \w",
        r"^(?:(?:我们|咱们)(?:最终|最后|已经)?|最终|最后)决定",
        r"^(?:最终的?(?:方案|结论)|结论)(?:是|为|[:：])",
    ),
}
# Questions, doubts, and what holds only for the moment.
_UNSETTLED = _pattern(
    r"[?？吗呢]$|\b(?:maybe|perhaps|might|not sure|whether|nothing|yet|for now|today|this time)\b",
    r"\b(?:talk|meet|discuss) (?:again|later|on)\b|再讨论",
    r"哪|啥|来着|可能|也许|是不是|要不要|什么|暂时|这次|今天|再说|待定",
)
# It leans on something outside the sentence, so it would mean nothing later.
_POINTS = _pattern(
    r"\b(?:option|approach|plan) (?:\d|[a-d]\b)",
    r"\bthe (?:first|second|third|last|other) (?:one|opt)",
    r"\bthe (?:former|latter|above)\b|\byour (?:suggestion|proposal|plan)\b",
    r"\b(?:do|on|with|for|like|use) (?:it|that|this|these|those)(?: again| way| one)?"
    r"\s*(?:[,.!]|$)",
    r"方案[一二三1-3A-C]|第[一二三][个种]|[这那]样|[这那]么[做干写]|你说的|上面",
)
_REQUEST = _pattern(
    r"[,;，；]\s*(?:(?:can|could|would) you\b|please\b|go ahead\b|你先|你去|帮我).*"
)
_REASON = _pattern(r"^(?:because|otherwise|that way)\b", r"^(?:因为|不然|否则|原因是)")
_TAKEN_BACK = _pattern(
    r"^(?:scratch that|forget that|never ?mind|i take that back)\b|^算了|当我没说"
)
_ANY_CUE = _pattern(
    "decid|decision|agreed|chose|settled|go with|now on|forward|future|always|never|remember",
    "in mind|scratch|forget|back|记|以后|今后|现在|决定|方案|结论|算了|没说",
)


def find(turns: Sequence[Turn]) -> list[Finding]:
    """Return what the user stated outright, without what the next prompt took back."""
    found: list[Finding] = []
    previous: list[Finding] = []
    for turn in turns:
        if turn.role != USER:
            continue
        if not _ANY_CUE.search(turn.text):  # masking is slow, so most prompts are spared it
            found += previous
            previous = []
            continue
        if not _TAKEN_BACK.search(turn.text):
            found += previous
        previous = _of_prompt(turn)
    return found + previous


def _of_prompt(turn: Turn) -> list[Finding]:
    findings = []
    for sentence, following in pairwise([*sentences(safe(turn.text)), ""]):
        # "Remember:" on a line of its own is about the next line.
        if sentence.endswith(_COLONS) and _REMEMBER.fullmatch(_FILLER.sub("", sentence)):
            sentence = f"{sentence} {following}"
            following = ""
        if len(sentence) > _LONGEST or is_about_a_memory(sentence):
            continue

        statement = _REQUEST.sub("", _FILLER.sub("", sentence))
        claim = _REMEMBER.sub("", statement)
        kind = _kind(claim, asked_to_remember=claim != statement)
        if kind is None or not _stands_alone(claim, kind):
            continue

        claim = _as_sentence(claim)
        if _REASON.match(following) and len(following) <= _LONGEST:
            if claim[-1].isascii():  # Chinese has no space between sentences
                claim += " "
            claim += following
        quotes = [f"{USER}: {sentence}"]
        findings.append(Finding(claim, kind, turn.line, quotes, turn.time, basis="stated"))
    return findings


def _kind(claim: str, *, asked_to_remember: bool) -> str | None:
    for kind, cue in _KINDS.items():
        if cue.search(claim):
            return kind
    if asked_to_remember:
        return "fact"
    return None


def _stands_alone(claim: str, kind: str) -> bool:
    """Return whether a claim is settled, and says enough to be understood later."""
    if _UNSETTLED.search(claim) or _POINTS.search(claim) or claim.endswith(_COLONS):
        return False
    words = len(claims.gist(claim))
    if kind == "decision":  # "We chose Postgres."
        return words >= 1
    return words >= 2


def _as_sentence(claim: str) -> str:
    claim = claim.strip(" ,，;；")
    if re.match(r"[a-z'’]+[ ,:]", claim):  # a plain word, not a name from the code
        claim = claim[0].upper() + claim[1:]
    if claim[-1] in ".。!！…":
        return claim
    if is_mostly_chinese(claim):
        return f"{claim}。"
    return f"{claim}."
