"""Whether one sentence of the user's states a conclusion, and of what kind."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from memtool.capture.rules import hedges, phrases
from memtool.capture.rules.patterns import QUOTED, Cue, any_of, bare, plain

LONGEST = 500  # characters; nobody types a longer sentence

_HAN = "\u3400-\u9fff"
_CLAUSE_END = re.compile(  # each branch opens with a plain character, which `re` finds fast
    rf", +|; +|，|；|,(?<=[{_HAN}].)|;(?<=[{_HAN}].)| (?<=[{_HAN}].) *(?=[{_HAN}])| [-–—]+ "
)
_KINDS: dict[str, Callable[[str], object]] = {  # the surest first
    "kept": phrases.KEEP.match,
    "standing": phrases.STANDING,
    "decision": phrases.DECISION,
    "cause": phrases.CAUSE,
    "preference": phrases.PREFERENCE,
    "pick": phrases.PICK,
    "fact": phrases.FACT,
    "diagnosis": phrases.DIAGNOSIS,
}
_ANY_KIND = any_of(*(cue for cue in _KINDS.values() if isinstance(cue, Cue)))


class Statement(NamedTuple):
    """`kind` names the cue that was found. `emphatic` is for a rule, or a request to remember."""

    kind: str
    text: str
    emphatic: bool = False


class Clause(NamedTuple):
    start: int
    end: int
    plain: str


def clauses(sentence: str) -> list[Clause]:
    hidden = QUOTED.sub(lambda quoted: "X" * len(quoted[0]), sentence)
    edges = [0, *(n for end in _CLAUSE_END.finditer(hidden) for n in end.span()), len(sentence)]
    spans = zip(edges[::2], edges[1::2], strict=True)
    return [Clause(start, end, plain(sentence[start:end])) for start, end in spans]


def is_asserted(sentence: str) -> bool:
    """Whether it is neither asked nor doubted."""
    return not sentence.endswith(("?", "？")) and not any(
        hedges.QUESTION(clause.plain) or hedges.DOUBT(clause.plain) for clause in clauses(sentence)
    )


@lru_cache(maxsize=4096)
def readings(sentence: str, corrects: bool = False) -> list[Statement]:
    """What the sentence may state, the surest first. Some kinds depend on what came before.

    `corrects` says that its message opens by putting the assistant right.
    """
    if len(sentence) > LONGEST:
        return []
    text = bare(sentence)
    if not corrects and not _has_cue(text):
        return []
    parts = clauses(text)
    for number, clause in enumerate(parts[1:], 1):
        if hedges.REQUEST(clause.plain):
            text, parts = text[: parts[number - 1].end], parts[:number]
            break
    if text.endswith(("?", "？", "吗", "呢")):
        return []
    found = [
        (kind, number)
        for kind, cue in _KINDS.items()
        for number, clause in enumerate(parts)
        if cue(clause.plain)
    ]
    if corrects and phrases.GENERAL(plain(text)):
        found.append(("fact", len(parts) - 1))
    if found and found[0][0] == "kept":
        return _kept(bare(phrases.KEEP.sub("", bare(text[parts[found[0][1]].start :]))))
    return [
        Statement(kind, text, kind == "standing")
        for kind, number in found
        if _holds(kind, text, parts, number)
    ]


def _has_cue(text: str) -> bool:
    """A quick look, which spares most sentences the full reading."""
    parts = [*map(plain, _CLAUSE_END.split(QUOTED.sub("X", text)))]
    if text.endswith(("?", "？")):  # only a closing request leaves a statement before it
        return any(map(hedges.REQUEST, parts[1:]))
    return any(map(_ANY_KIND, parts)) or any(map(phrases.KEEP.match, parts))


def _kept(text: str) -> list[Statement]:
    sure = (s.kind for s in readings(text) if s.kind not in ("pick", "diagnosis"))
    kind = next(sure, "fact")
    if not is_asserted(text) or hedges.NEWS(plain(text)) or not _lasts(kind, plain(text)):
        return []
    return [Statement(kind, text, True)]


def _holds(kind: str, text: str, parts: list[Clause], number: int) -> bool:
    """A long clause after the cue's is its reason, which may well speak of today or of a doubt."""
    said = text[: parts[number].end]
    tail = [clause.plain for clause in parts[number + 1 :] if len(clause.plain.encode()) < 24]
    return (
        is_asserted(said)
        and not (hedges.ASIDE(plain(said)) or hedges.COMPLAINT(plain(text)))
        and not any(map(hedges.QUESTION, tail))
        and not (number and len(parts[0].plain) < 16 and not _lasts(kind, parts[0].plain))
        and all(_lasts(kind, clause) for clause in [parts[number].plain, *tail])
    )


def _lasts(kind: str, text: str) -> bool:
    timeless = kind in ("standing", "cause")
    return not hedges.ASIDE(text) and (timeless or not hedges.TEMPORARY(text))
