"""A conclusion that was found, before it becomes a candidate."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from memtool.inbox import claims
from memtool.text import fold

_A_MEMORY = (
    r"\b(?:that|this|those|these|the|your) (?:\w+ ){0,2}(?:memory|memories|notes?|reminders?)\b"
    r"(?! (?:leak|usage|limit|cache|store|is shared))|\b(?:that|this) one\b"
    r"|[这那](?:条|个记忆)|记忆"
)
_A_COMPLAINT = (
    r"\b(?:useless|irrelevant|unhelpful|noise|not (?:useful|relevant|helpful)"
    r"|(?:stop|not|don['’]?t|never) (?:show|inject|giv|bring|remind)\w*)\b"
    r"|没用|无关|不相关|没帮助|[别不][要再]*(?:给我|提|显示|注入)"
)


class Finding(NamedTuple):
    """`fields` go into the header. `repeats` and `replaces` have ids that a model was shown."""

    claim: str
    type: str
    line: int
    quotes: Sequence[str]
    time: str = ""
    reason: str = ""
    fields: Mapping[str, Any] = {}
    repeats: str = ""
    replaces: Sequence[str] = ()

    @property
    def text(self) -> str:
        if not self.reason or fold(self.reason).rstrip(".。") in fold(self.claim):
            return self.claim
        lead = "原因：" if is_mostly_chinese(self.claim) else "Why: "
        return f"{self.claim}\n\n{lead}{self.reason}"


def is_mostly_chinese(text: str) -> bool:
    """Whether it has more Chinese characters than words in other scripts."""
    return len(re.findall("[\u3400-\u9fff]", text)) > len(re.findall("[A-Za-z]+", text))


def is_about_a_memory(*texts: str) -> bool:
    """Whether one of them complains of a memory that was given. That is feedback, not a rule."""
    return any(
        re.search(_A_MEMORY, text, re.ASCII) and re.search(_A_COMPLAINT, text, re.ASCII)
        for text in map(fold, texts)
    )


def distinct(findings: Iterable[Finding], most: int) -> list[Finding]:
    """Each conclusion once, in its fullest wording: up to `most` + 1 of them, the latest."""
    first: dict[str, Finding] = {}
    for finding in findings:
        first.setdefault(claims.key(finding.claim), finding)
    kept: list[Finding] = []
    for finding in reversed(first.values()):
        if len(kept) <= most and not any(claims.says(o.claim, finding.claim) for o in kept):
            kept = [finding, *(o for o in kept if not claims.says(finding.claim, o.claim))]
    return kept
