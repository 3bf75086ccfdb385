"""A conclusion found in a conversation, and the labels proposed for it."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from memtool.inbox import claims
from memtool.text import CONTEXT, is_chinese

_SUBJECTS = {
    ("testing", "测试"): r"\b(?:tests?|mocks?|fixtures?)\b|测试|单测",
    ("git", "git"): r"\b(?:commits?|branch|rebase|merge|push|prs?)\b|提交|分支",
    (
        "deploy",
        "部署",
    ): r"\b(?:deploy\w*|release|staging|prod|production|ci)\b|部署|发版|上线|线上|生产",
    (
        "database",
        "数据库",
    ): r"\b(?:database|db|migrations?|\w*sql\w*|postgres)\b|数据库|索引|[主从]库|事务",
    ("api", "接口"): r"\b(?:api|endpoints?|grpc|webhooks?)\b|接口",
    ("cache", "缓存"): r"\bcach\w+|缓存",
    ("queue", "队列"): r"\bqueues?\b|队列",
    ("logging", "日志"): r"\blog(?:s|ging)?\b|日志",
    ("auth", "鉴权"): r"\b(?:auth|authenticat\w+|login|oauth|jwt)\b|鉴权|登录|认证",
    ("style", "风格"): r"\b(?:naming|comments?|indent\w*|tabs|lint\w*|exports?)\b|命名|注释|缩进",
}
_NAME = re.compile(
    r"(?<![\w./:@\[-])(?:(?<=[\w,] )[A-Z][A-Za-z]+|[a-z]+[A-Z-][A-Za-z-]+"
    r"|[A-Z][a-z]*[A-Z][A-Za-z]*)\d*(?![\w'’/-])"
    r"|(?<=use )[a-z]{3,}(?=$|[.,]| for| not| in)|(?<=go with )[a-z]{4,}",
    re.ASCII,
)

_WORDING = re.compile(
    r"\w+(?:ed|ing|ly)|always|never|because|instead|should|every\w*|with|that|from"
)


class Finding(NamedTuple):
    """`context` says what was being discussed, when the claim alone does not."""

    claim: str
    type: str
    line: int
    quotes: Sequence[str]
    importance: str = "normal"
    context: str = ""
    tags: Sequence[str] = ()

    @property
    def text(self) -> str:
        return self.claim + (self.context and CONTEXT[is_chinese(self.claim)] + self.context)


def tags_for(finding: Finding) -> list[str]:
    """The names in a claim, then the subjects that it touches."""
    chinese = is_chinese(finding.claim)
    claim = re.sub(r"(?<!\S)\S*(?:://|\[secret\])\S*", " ", finding.claim)
    names = re.findall(r"[A-Za-z][A-Za-z\d_-]{2,}", claim) if chinese else _NAME.findall(claim)
    lowered = finding.text.lower()
    subjects = [tag[chinese] for tag, cue in _SUBJECTS.items() if re.search(cue, lowered, re.ASCII)]
    if not names and not subjects:
        words = [word for word in re.findall(r"[a-z]{4,}", claim) if not _WORDING.fullmatch(word)]
        names = sorted(words, key=len, reverse=True)[:2]
    return list(dict.fromkeys([*(name.lower() for name in names[:3]), *subjects]))[:5]


def distinct(findings: Iterable[Finding], most: int) -> list[Finding]:
    """Each conclusion once, in its fullest wording: up to `most` + 1 of them, the latest."""
    first: dict[str, Finding] = {}
    for finding in findings:
        first.setdefault(claims.key(finding.claim), finding)
    kept: list[Finding] = []
    for finding in reversed(first.values()):
        if len(kept) <= most and not any(_covers(other, finding) for other in kept):
            kept = [finding, *(other for other in kept if not _covers(finding, other))]
    return kept


def _covers(one: Finding, other: Finding) -> bool:
    """Within one conversation, a bare "Postgres it is" repeats "use Postgres for orders"."""
    words = claims.gist(other.claim)
    named = len(words) == 1 and one.type == other.type and words[0] in claims.gist(one.claim)[:2]
    return named or claims.says(one.claim, other.claim)
