"""Recognise credentials by their shape. There is no entropy rule, so commit hashes pass."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from memtool.errors import MemtoolError

MASK = "[secret]"


class Finding(NamedTuple):
    kind: str
    start: int
    end: int


def _is_value(text: str) -> bool:
    """Whether what follows `password:` is the thing itself, not prose or a pointer to it."""
    pointer = re.match(
        r"[$<{%*/~\[(]|\w+://|[A-Z]+(_[A-Z0-9]+)+$|[\w.]+[(\[]|[A-Za-z_]+([./][A-Za-z_-]+)+$"
        r"|(?i:x{3,}|your|example|sha-?\d|argon2|pbkdf2|base64|aes-?\d|[hre]s256|1password"
        r"|\d+-?(char|digit|bit|byte|day|hour|min))",
        text,
    )
    return not pointer and not re.fullmatch(r"[A-Za-z][a-z]*([-_'][a-z]+)*", text)


def _is_password(text: str) -> bool:
    """After an explicit `password=`, a plain word counts too."""
    prose = r"(?i)required|optional|hashed|string|secret|password|bcrypt|scrypt|stored|none|null"
    return _is_value(text) or (text.isalpha() and not re.fullmatch(prose, text))


def _is_card(text: str) -> bool:
    digits = [int(d) for d in reversed(text) if d.isdigit()]
    luhn = sum(digits[::2]) + sum(sum(divmod(2 * d, 10)) for d in digits[1::2])
    return luhn % 10 == 0


def _has_digit(text: str) -> bool:
    return any(c.isdigit() for c in text) or text.lower() != text


_VALUE = r"""["'`]?((?:(?!["'`,;])[!-~]){%d,200}(?<![.)]))"""
_PASSWORD = r"(?i:pass(?:word|wd|phrase)|(?<![a-z])pwd)"
_KEY = r"(?i:(?:api|access|secret|private)[ _-]?key|secret|token)"
_ZH_IS = r"[ \t]*(?:就?是|为|改成|改为|设为|设置为|[:：=])[ \t:：“‘「]*"
_RULES: list[tuple[str, str, Callable[[str], bool] | None]] = [
    (
        "a private key",
        r"(-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----"
        r"(?s:.*?)(?:-----END [A-Z ]+-----|\Z))",
        None,
    ),
    (
        "an access token",
        r"\b((?:AKIA|ASIA)[0-9A-Z]{16}|gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{22,}"
        r"|glpat-[\w-]{20,}|xox[abeprs]-[\w-]{10,}|AIza[\w-]{35}|[sr]k_(?:live|test)_\w{16,}"
        r"|whsec_\w{20,}|(?:npm|hf)_[A-Za-z0-9]{30,}|pypi-AgE[\w-]{30,}|LTAI[A-Za-z0-9]{12,}"
        r"|AKID[A-Za-z0-9]{28,}|SG\.[\w-]{16,99}\.[\w-]{16,}|hooks\.slack\.com/services/[\w/]{20,}"
        r"|eyJ[\w-]{8,999}\.eyJ[\w-]{8,}\.[\w-]{8,})",
        None,
    ),
    ("an API key", r"(?<![\w-])(sk-[\w-]{20,})", _has_digit),
    ("an access token", r"\b(?:Bearer|Authorization: Basic) ([\w.~+/=-]{20,})", _has_digit),
    ("a password in a URL", r"://[^\s:/@]{0,99}:([^\s/@]{3,200})@", lambda v: _is_password(v)),
    ("a password", _PASSWORD + r"""["']?[ \t]*[:=：][ \t]*""" + _VALUE % 4, _is_value),
    (
        "a password",
        _PASSWORD + r"""(?:=["']?|["']?[ \t]*[:=] ?["'])([A-Za-z]{6,})\b(?![.(\[])""",
        _is_password,
    ),
    ("a password", _PASSWORD + r"[:：] ?([A-Za-z]{6,})[ \t]*(?m:$)", _is_password),
    (
        "a password",
        _PASSWORD + r"(?: (?:for|of|to)(?: \S{1,40}){1,4})? (?:is|was):? (?:now )?" + _VALUE % 6,
        _is_value,
    ),
    ("a password", rf"(?:密码|口令|{_PASSWORD}(?= ?[是为])){_ZH_IS}" + _VALUE % 6, _is_password),
    ("a password", r"(?:密码|口令) ?" + _VALUE % 6, lambda v: _is_value(v) and not v.isalpha()),
    (
        "a key or token",
        rf"""(?:(?:密钥|秘钥|令牌|{_KEY}){_ZH_IS}|{_KEY}(?:["'] ?[:=] ?| is ))""" + _VALUE % 16,
        lambda v: _is_value(v) and any(c.isdigit() for c in v),
    ),
    (
        "a card number",
        r"(?<![\w.-])((?:4\d{3}|5[1-5]\d\d|6[025]\d\d)(?:[ -]?\d{4}){3}"
        r"|62\d\d(?:[ -]?\d{4}){3} ?\d{3}"
        r"|3[47]\d\d[ -]?\d{6}[ -]?\d{5})(?![\w-])",
        _is_card,
    ),
]
# re.ASCII: otherwise \b misses a token that touches Chinese text.
_COMPILED = [(kind, re.compile(pattern, re.ASCII), test) for kind, pattern, test in _RULES]


def find(text: str) -> Iterator[Finding]:
    for kind, pattern, test in _COMPILED:
        for match in pattern.finditer(text):
            if test is None or test(match[1]):
                yield Finding(kind, *match.span(1))


def mask(text: str) -> str:
    """`text` with every secret replaced by a marker."""
    kept, position = [], 0
    for _, start, end in sorted(find(text), key=lambda finding: finding.start):
        if start >= position:
            kept += [text[position:start], MASK]
        position = max(position, end)
    return "".join(kept) + text[position:]


def refuse(text: str, path: str, fix: str = "") -> None:
    """Raise if the text holds a secret, naming its line but never its value."""
    for kind, start, _ in find(text):
        fix = fix or (
            "say where the secret is kept instead; if it is none, "
            "pass --allow-secret or add `allow_secret: true` to the header"
        )
        line = text.count("\n", 0, start) + 1
        raise MemtoolError(f"this looks like {kind}", fix, mask(path), line)
