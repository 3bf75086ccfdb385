"""Recognise credentials by their shape. There is no entropy rule, so commit hashes pass."""

import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import NamedTuple

from memtool.errors import SecretFound

MASK = "[secret]"


class Secret(NamedTuple):
    kind: str
    start: int
    end: int


# re.ASCII: otherwise \b misses a token that touches Chinese text.
_compiled = cache(partial(re.compile, flags=re.ASCII))

# A variable, a path, a call, a placeholder, a YAML tag that fetches the value, or the name of an
# algorithm or a password manager.
_POINTER = (
    r"[<{\[].*[>}\]]|%[({]|%[A-Z0-9_]+%$|~\w*/|\$[{(]|"
    r"\$\w+$|/[a-z0-9._/-]*$|\w+://|[A-Z]+(_[A-Z0-9]+)+$|[\w.]+[(\[]"
    r"|[A-Za-z_]+([./][A-Za-z_-]+)+$|\d\d?[-~]\d\d$"
    r"|(?i:x{3,}|your|example|sha-?\d|argon2|pbkdf2|base64|aes-?(\d|gcm|cbc)|[hre]s256|1password"
    r"|bitwarden|keycloak|keychain|keepass|lastpass|secretstr$"
    r"|!(secrets?|vault|env(_?var)?|var|file|include|keyring|lambda|encrypted(/[\w-]+)?"
    r"|ref|reference|sub|join|getatt|findinmap|importvalue)$"
    r"|(min|max)?\d+-?(char|digit|bit|byte|day|hour|min))|(hashed|user|new|old|raw|db)Password$"
)
_WORDS = re.compile(r"([A-Z]+(?=-)|[A-Za-z][a-z]*)([-_'][a-z]+)*")
_NOT_A_PASSWORD = re.compile(
    r"(?i)required|optional|hashed|string|secret|pass(word|wd)?|token|bcrypt|scrypt|stored"
    r"|none|null|option|argument|switch"
)
_MARKS = "<{[(%*~"


def _is_value(text: str) -> bool:
    """Whether what follows `password:` is the thing itself, not prose or a pointer to it."""
    if re.match(_POINTER, text) or _WORDS.fullmatch(text):
        return False
    if text[0] not in _MARKS:
        return True
    inner = text.strip(_MARKS + ").:")  # A remark or an emphasis starts in the same way.
    mixed = re.search("[A-Za-z]", inner) and re.search(r"[\d!@#$%^&*]|([a-z][A-Z]){2}", inner)
    return len(inner) >= 6 and bool(mixed) and not _is_name(inner) and _is_value(inner)


def _is_name(text: str) -> bool:
    """Whether it is made of words, like `payments-db-credentials-v2`."""
    words = re.split(r"[-_./]", text)
    return len(words) > 1 and all(re.fullmatch(r"(?i)[a-z]+|[a-z]{1,2}\d+", w) for w in words)


def _is_passphrase(text: str) -> bool:
    """Words joined by dashes are a password, unless they describe one."""
    telling = r"\b(the|a|an|as|in|at|of|to|by|on|for|from|your|my|here|pass\w*|secret|db)\b"
    return not re.search(telling, text)


def _is_password(text: str) -> bool:
    """After an explicit `password=`, a plain word counts too."""
    word = text.isalpha() and not (_NOT_A_PASSWORD.fullmatch(text) or re.match(_POINTER, text))
    return word or _is_value(text)


def _is_mixed(text: str) -> bool:
    """Where prose is likelier than a password, it takes both letters and digits."""
    letters_and_digits = re.search(r"[A-Za-z]{2}", text) and re.search(r"\d", text)
    return bool(letters_and_digits) and _is_value(text)


def _is_key(text: str) -> bool:
    """Whether it is generated, and not a name."""
    return not _is_name(text) and _is_value(text) and any(c.isdigit() for c in text)


def _is_token(text: str) -> bool:
    """After `Bearer` or `sk-`, a mix of cases counts too."""
    return _is_key(text) or (_is_value(text) and text not in (text.lower(), text.upper()))


def _is_card(text: str) -> bool:
    digits = [int(d) for d in reversed(text) if d.isdigit()]
    luhn = sum(digits[::2]) + sum(sum(divmod(2 * d, 10)) for d in digits[1::2])
    return luhn % 10 == 0


_VALUE = r"""["'`]?((?:(?!["'`,;]|</)[!-~]){%d,200}(?<![.)]))"""
_PASSWORD = r"(?:(?i:pass(?:word|wd|phrase)|(?<![a-z])pwd)|_PASS\b)"
_ZH_PASSWORD = r"(?:密[码碼]|口令)"
_KEY_NAMES = "api|access|secret|private|account|encryption|signing|master"
_KEY = rf"(?i:(?:{_KEY_NAMES})[ _-]?key(?:_base)?|secret|token)"
_CLOSE = r"""(?:["'`]|\*\*)?[ \t]*"""  # of a quoted or bold name
_EQUALS = _CLOSE + r"(?:=>|:=|[:=：])(?:\*\*)?[ \t]*"
_IS = r"(?: (?:for|of|to)(?: \S{1,40}){1,4})? (?:is|was):? (?:now )?"
_ZH_IS = (
    _CLOSE + r"(?:现在|已经?|默认|统一)?(?:就?是|为|(?:修?改|设置?|重置|换)[为成]了?|[:：=])"
    r"(?:\*\*)?[ \t:：“‘「]*"
)
# Two plain words after a program's name make it a sentence, and not a command.
_ARGUMENTS = r"\b(?! [a-z]{2,20} [a-z]{2,20} )(?:[^\n|;&`]|(?<=\\)\n){0,200}?(?<=\s)"
# Programs, and what comes directly before a password among their arguments.
_PROGRAMS = {
    "docker login|podman login|nerdctl login|buildah login|skopeo login|oras login|registry login"
    "|az login|acr login|oc login|cf login|mongo|mongosh|mongodump|mongorestore|mongoexport"
    "|mongoimport|cqlsh|cypher-shell|rabbitmqadmin|twine upload": "-p[ =]?",
    "redis-cli|valkey-cli|keydb-cli|redis-benchmark": "(?:-a|--pass) ",
    "mariadb|7z|7za|rar|unrar": "-p",
    "sqlcmd|bcp|isql|ipmitool|mosquitto_pub|mosquitto_sub|zip|unzip": "-P ?",
    "ldapsearch|ldapadd|ldapmodify|ldapdelete|ldapwhoami|ldappasswd": "-w ?",
    "keytool|jarsigner": "-(?:src|dest)?(?:store|key)pass ",
    "openssl": "pass:",
    "htpasswd": r"-[a-zA-Z]{0,4}b[a-zA-Z]{0,4} (?:\S{1,99} ){1,2}(?=\S{1,200}[ \t]*(?m:$|`))",
    "smbclient|rpcclient": r"-U ?[^\s%]{1,99}%",
    "lftp": r"-u [^\s,]{1,99},",
    "sqlplus|expdp|impdp": r"\w{1,99}/(?=\S{1,200}@)",
    "rabbitmqctl": r"(?:add_user|change_password) \S{1,99} ",
}
_COMMAND = "|".join(rf"\b(?:{names}){_ARGUMENTS}{flag}" for names, flag in _PROGRAMS.items())
_IN_COMMAND = "a password in a command"
# These name a thing, whatever they look like: an AWS resource, and a number labelled as an id.
_IDENTIFIER = (
    r"(?i)\barn:aws[\w:/*.+@-]+"
    r"|(?<!card[ _])(?<!card)(?:(?<![a-z])(?:id|order|invoice|ticket|trace|tracking|transaction"
    r"|ref|reference|serial|build|job)(?:[ _]?(?:id|no|number))?|订单号?|单号|流水号|编号)"
    r"(?: is|是|为)?[ .:：=#\"'`*]{0,5}\d{14,19}\b"
)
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
        r"|whsec_\w{20,}|(?:npm_|hf_|gsk_|xai-|shpat_|dop_v1_)[A-Za-z0-9]{30,}|pypi-AgE[\w-]{30,}"
        r"|(?:GOCSPX-|dckr_pat_|xapp-\d-|ya29\.|hvs\.|AGE-SECRET-KEY-)[\w-]{24,}"
        r"|LTAI[A-Za-z0-9]{12,}|AKID[A-Za-z0-9]{28,}|SG\.[\w-]{16,99}\.[\w-]{16,}"
        r"|\d{8,10}:AA[\w-]{33}|eyJ[\w-]{8,999}\.eyJ[\w-]{8,}\.[\w-]{8,})",
        None,
    ),
    (
        "a webhook's secret",
        r"(?:hooks\.slack\.com/services|discord\.com/api/webhooks|/bot/v2/hook)/([\w/-]{20,})",
        None,
    ),
    ("an API key", r"(?<![\w-])(sk-[\w-]{20,})", _is_token),
    (
        "an access token",
        r"\b(?i:bearer|authorization: (?:basic|token)) ([\w.~+/=-]{20,})",
        _is_token,
    ),
    ("a token in a URL", r"://(\w{32,200})@", _is_key),
    ("a password in a URL", r"://[^\s:/@]{0,99}:([^\s/@]{3,200})@", _is_password),
    ("a password", _PASSWORD + _EQUALS + _VALUE % 4, _is_value),
    (
        "a password",
        _PASSWORD + r"""(?:=["']?|["']?[ \t]*[:=] ?["'])([A-Za-z]{6,})\b(?![.(\[])""",
        _is_password,
    ),
    ("a password", _PASSWORD + r"[:：] ?([A-Za-z]{6,})[ \t]*(?m:$)", _is_password),
    ("a password", _PASSWORD + _IS + _VALUE % 6, _is_value),
    (
        "a password",
        rf"(?:{_PASSWORD}(?:>|(?: was| is)?(?: changed| reset| set)? to | )|IDENTIFIED BY "
        r"|\bmysql\w* .{0,80}?(?<= )-p|\bsshpass -p ?|\bcurl .{0,200}?(?:-u|--user) [^\s:]{1,99}:)"
        + _VALUE
        % 6,
        _is_mixed,
    ),
    (
        "a password",
        rf"(?:{_ZH_PASSWORD}|{_PASSWORD}(?= ?[是为])){_ZH_IS}" + _VALUE % 6,
        _is_password,
    ),
    ("a password", _ZH_PASSWORD + " ?" + _VALUE % 6, lambda v: _is_value(v) and not v.isalpha()),
    (
        "a key or token",
        rf"(?:(?:密钥|秘钥|令牌|{_KEY}){_ZH_IS}|{_KEY}(?:{_EQUALS}|{_IS}))" + _VALUE % 16,
        _is_key,
    ),
    (
        "a card number",
        r"(?<![\w.-])((?:4\d{3}|5[1-5]\d\d|6[025]\d\d)(?:[ -]?\d{4}){3}"
        r"|62\d\d(?:[ -]?\d{4}){3} ?\d{3}"
        r"|3[47]\d\d[ -]?\d{6}[ -]?\d{5})(?![\w-])",
        _is_card,
    ),
]
# Stores hold texts from before these rules, and those must still open. New rules go here.
_LATER_RULES: list[tuple[str, str, Callable[[str], bool] | None]] = [
    ("a password", _PASSWORD + _EQUALS + r"((?:[a-z]{3,12}-){3,9}[a-z]+)(?m:$)", _is_passphrase),
    (
        "a password",
        r"\b(?i:login|credentials)" + _EQUALS + r"[a-z][\w.@-]{1,99} / " + _VALUE % 6,
        _is_mixed,
    ),
    (_IN_COMMAND, rf"(?:{_COMMAND})(?!-|[\d.]+:\d)" + _VALUE % 6, _is_value),
    (
        _IN_COMMAND,
        rf"""(?:{_COMMAND})["']?([A-Za-z]{{6,200}})(?m:$|["'`@]| -| \w+\.\w)""",
        _is_password,
    ),
    (
        "a password",
        r"\becho (?:-n )?" + _VALUE % 6 + r"""["']? ?\|.{0,200}?(?:--password-stdin|chpasswd)""",
        _is_mixed,
    ),
    ("a password", r"(?:requirepass |REDISCLI_AUTH=)" + _VALUE % 6, _is_mixed),
    (
        "a card number",
        r"(?<![\w.-])((?:64[4-9]\d|35(?:2[89]|[3-8]\d)|2(?:22[1-9]|2[3-9]\d|[3-6]\d\d|7[01]\d|720))"
        r"(?:[ -]?\d{4}){3}|3(?:0[0-5]|[68]\d)\d[ -]?\d{6}[ -]?\d{4})(?![\w-])",
        _is_card,
    ),
]
# The rules are slow, so those of a kind are tried only on a text that has one of these words.
_NEEDS = {
    "a private key": ["-----begin"],
    "a webhook's secret": ["hook"],
    "an API key": ["sk-"],
    "a token in a URL": ["://"],
    "a password in a URL": ["://"],
    "a password": [
        *("pass", "pwd", "密", "口令", "identified by"),
        *("mysql", "curl", "_auth", "login", "credentials"),
    ],
    "a key or token": ["secret", "token", "钥", "令牌"],
}
_BEFORE_KEY = tuple(_KEY_NAMES.split("|"))
# There are too many programs to look for one by one. Each name's last word stands for it.
_SPACED = bytes(byte if bytes([byte]).isalnum() else 32 for byte in range(256))
_PROGRAM_WORDS = {
    name.encode().translate(_SPACED).split()[-1] for name in "|".join(_PROGRAMS).split("|")
}
_LONG_NUMBER = "[0-9][0-9 -]{13}"  # every card number and labelled id has one
_NUMBERED = [*enumerate([*_RULES, *_LATER_RULES])]


def find(text: str, stored: bytes = b"") -> Iterator[Secret]:
    """The secrets in a text. Newer rules skip those that the `stored` bytes hold already."""
    lowered = text.lower()
    absent = {kind for kind, words in _NEEDS.items() if not any(map(lowered.__contains__, words))}
    if any(part.rstrip(" _-").endswith(_BEFORE_KEY) for part in lowered.split("key")[:-1]):
        absent.discard("a key or token")
    if _PROGRAM_WORDS.isdisjoint(lowered.encode(errors="replace").translate(_SPACED).split()):
        absent.add(_IN_COMMAND)
    if not _compiled(_LONG_NUMBER).search(text):
        absent.add("a card number")
    if "arn:aws" in lowered or "a card number" not in absent:
        text = _compiled(_IDENTIFIER).sub(lambda name: "x" * len(name[0]), text)
    for number, (kind, pattern, test) in _NUMBERED:
        for match in () if kind in absent else _compiled(pattern).finditer(text):
            later = number >= len(_RULES) or match[1][0] in _MARKS
            if (test is None or test(match[1])) and not (later and match[1].encode() in stored):
                yield Secret(kind, *match.span(1))


def mask(text: str) -> str:
    """`text` with every secret replaced by a marker."""
    kept, position = [], 0
    for _, start, end in sorted(find(text), key=lambda finding: finding.start):
        if start >= position:
            kept += [text[position:start], MASK]
        position = max(position, end)
    return "".join(kept) + text[position:]


def refuse(text: str, path: str, fix: str = "", stored: bytes = b"") -> None:
    """Raise if the text holds a secret, naming its line but never its value."""
    for kind, start, _ in find(text, stored):
        fix = fix or (
            "say where the secret is kept instead; if it is none, "
            "pass --allow-secret or add `allow_secret: true` to the header"
        )
        line = text.count("\n", 0, start) + 1
        raise SecretFound(f"this looks like {kind}", fix, mask(path), line)
