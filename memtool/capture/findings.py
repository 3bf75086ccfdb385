"""A conclusion that was found, before it becomes a candidate."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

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

# What a conclusion rests on.
Basis = Literal[
    "stated",  # words that the user typed
    "accepted",  # a proposal that the user agreed to in a later turn
    "inferred",  # the assistant's own words or notes, or a commit message
    "pasted",  # pasted text, or what a tool did
    "discussed",  # an option that was not settled
]


class Finding(NamedTuple):
    """A conclusion, and the line on which it was said.

    `fields` go into the candidate's header. `repeats` and `replaces` are short ids of memories that
    the model was shown. `basis` has been checked against the turns. `times_said` counts the user's
    messages that state it, and `asks_to_block` is whether they asked to have a command blocked.
    """

    claim: str
    type: str
    line: int
    quotes: Sequence[str]
    time: str = ""
    reason: str = ""
    fields: Mapping[str, Any] = {}
    repeats: str = ""
    replaces: Sequence[str] = ()
    basis: Basis = "inferred"
    times_said: int = 1
    asks_to_block: bool = False

    @property
    def is_the_users(self) -> bool:
        """Whether the user stated it, or agreed to it."""
        return self.basis in ("stated", "accepted")

    @property
    def text(self) -> str:
        """The claim, followed by the reason unless the claim already gives it."""
        if not self.reason or fold(self.reason).rstrip(".。") in fold(self.claim):
            return self.claim
        if is_mostly_chinese(self.claim):
            return f"{self.claim}\n\n原因：{self.reason}"
        return f"{self.claim}\n\nWhy: {self.reason}"

    @property
    def is_global(self) -> bool:
        """Whether the model took it to be about the user, and not about the project."""
        return self.fields.get("project") == "global"


def is_mostly_chinese(text: str) -> bool:
    """Return whether the text has more Chinese characters than words in Latin letters."""
    return len(re.findall("[\u3400-\u9fff]", text)) > len(re.findall("[A-Za-z]+", text))


def is_about_a_memory(text: str) -> bool:
    """Return whether the text complains of a memory that was given, which is only feedback."""
    folded = fold(text)
    if not re.search(_A_MEMORY, folded, re.ASCII):
        return False
    return re.search(_A_COMPLAINT, folded, re.ASCII) is not None


def distinct(findings: Iterable[Finding], most: int) -> list[Finding]:
    """Return each conclusion once, in its fullest wording.

    Only the latest `most` + 1 are returned, so the caller can tell that there were too many.
    """
    first_said: dict[str, Finding] = {}
    for finding in findings:
        key = claims.key(finding.claim)
        earlier = first_said.get(key)
        if earlier is None or (finding.is_the_users and not earlier.is_the_users):
            first_said[key] = finding
        elif finding.is_the_users and finding.line != earlier.line:
            first_said[key] = earlier._replace(times_said=earlier.times_said + finding.times_said)

    kept: list[Finding] = []
    for finding in reversed(first_said.values()):
        if len(kept) > most:
            break
        if any(claims.says(later.claim, finding.claim) for later in kept):
            continue
        kept = [later for later in kept if not claims.says(finding.claim, later.claim)]
        kept.insert(0, finding)
    return kept
