"""Whether one sentence states a conclusion, and of what kind."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from memtool.capture import cues

LONGEST = 500  # characters; nobody types a longer sentence

_HAN = "\u3400-\u9fff"
_CLAUSE_END = re.compile(rf"[,;] +|[，；]|(?<=[{_HAN}])[,;]| [-–—]+ |(?<=[{_HAN}]) +(?=[{_HAN}])")
_QUOTED = re.compile(r'"[^"]*"|“[^”]*”|「[^」]*」|`[^`]*`|‘[^’]*’|(?<!\w)\'[^\']*\'(?!\w)')
_KINDS = (
    ("standing", cues.STANDING),
    ("decision", cues.DECISION),
    ("decision", cues.SWEEPING),
    ("cause", cues.CAUSE),
    ("preference", cues.PREFERENCE),
    ("fact", cues.FACT),
)


class Statement(NamedTuple):
    """`kind` is `kept` (asked for), `standing`, `decision`, `cause`, `preference` or `fact`."""

    kind: str
    text: str
    emphatic: bool = False


class Clause(NamedTuple):
    start: int
    end: int
    plain: str


def bare(text: str) -> str:
    """The text without opening filler such as "ok, so"."""
    while (filler := cues.FILLER.match(text)) and filler.end():
        text = text[filler.end() :]
    return text


def plain(text: str) -> str:
    """Text as the cues expect it. What is quoted is mentioned, not said."""
    return bare(_QUOTED.sub("X", text).lower()).rstrip(" .。!！~")


def clauses(sentence: str) -> list[Clause]:
    hidden = _QUOTED.sub(lambda quoted: "X" * len(quoted[0]), sentence)
    edges = [0, *(n for end in _CLAUSE_END.finditer(hidden) for n in end.span()), len(sentence)]
    spans = zip(edges[::2], edges[1::2], strict=True)
    return [Clause(start, end, plain(sentence[start:end])) for start, end in spans]


def is_asserted(sentence: str) -> bool:
    """Whether it is neither asked nor doubted."""
    return not sentence.endswith(("?", "？")) and not any(
        cues.QUESTION.search(clause.plain) or cues.DOUBT.search(clause.plain)
        for clause in clauses(sentence)
    )


@lru_cache(maxsize=4096)
def of_user(sentence: str) -> Statement | None:
    if len(sentence) > LONGEST:
        return None
    text = bare(sentence)
    parts = clauses(text)
    for number, clause in enumerate(parts[1:], 1):
        if cues.REQUEST.match(clause.plain) and not _kind(clause.plain):
            text, parts = text[: parts[number - 1].end], parts[:number]
            break
    found = next(((n, kind) for n, c in enumerate(parts) if (kind := _kind(c.plain))), None)
    if not found and cues.CORRECTED.match(sentence) and cues.CONTRAST.search(plain(text)):
        found = len(parts) - 1, "fact"
    if not found:
        return None
    number, kind = found
    if kind == "kept":
        text = bare(cues.KEEP.sub("", bare(text[parts[number].start :])))
        inner = of_user(text)
        if not is_asserted(text) or _is_passing(plain(text), inner.kind if inner else kind):
            return None
        return Statement(inner.kind if inner else kind, text, True)
    # What follows the cue's clause is its reason, which may well speak of today or of a doubt.
    said = text[: parts[number].end]
    if text.endswith(("?", "？", "吗", "呢")) or not is_asserted(said):
        return None
    rest = [clause.plain for clause in parts[number + 1 :] if len(clause.plain) < 20]
    if any(_is_passing(c, kind) for c in [parts[number].plain, *rest]):
        return None
    if cues.ASIDE.search(plain(said)) or any(map(cues.QUESTION.search, rest)):
        return None
    return Statement(kind, text, kind == "standing")


def _kind(clause: str) -> str | None:
    if cues.KEEP.match(clause):
        return "kept"
    return next((kind for kind, pattern in _KINDS if pattern.search(clause)), None)


def _is_passing(text: str, kind: str) -> bool:
    """Whether it holds only for the moment, or has nothing to do with the work."""
    lasting = kind in ("standing", "cause")
    return bool(cues.ASIDE.search(text) or (not lasting and cues.TEMPORARY.search(text)))
