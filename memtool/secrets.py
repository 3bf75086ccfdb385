"""Recognise credentials by their structure: a known shape, or a name or flag and then a value.

There is no entropy rule, so commit hashes pass.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

from memtool.errors import SecretFound

MASK = "[secret]"


class Secret(NamedTuple):
    """A secret's place in a text. `kind` describes it for a message, as in "a password"."""

    kind: str
    start: int
    end: int


class _Rule(NamedTuple):
    """The first group of `pattern` is a secret if `accepts` says so of it."""

    kind: str
    pattern: str
    accepts: Callable[[str], bool] = bool


# --- Is this word a secret, or does it only speak of one? ---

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
_PROSE = r"([A-Z]+(?=-)|[A-Za-z][a-z]*)([-_'][a-z]+)*"  # "required", "read-only", "URL-encoded"
_PLACEHOLDER = (
    r"(?i)required|optional|hashed|string|secret|pass(word|wd)?|token|bcrypt|scrypt|stored"
    r"|none|null|option|argument|switch"
)
# The endings and beginnings by which English forms its adjectives, participles and abstract nouns.
_INFLECTED = (
    r"(?i)(un|in|non)\w+|\w+(ed|ing|(dd|tt|[ksvz])en|wn|ble|al|ive|[ao]ry|ic|ous|ful|less|ly"
    r"|[ae]nt|ate|ete|ion|ity|[ae]nce|ness|ure|[eo]r|case|text|where|free|proof|wide|side)s?"
)
_MIN_PLAIN_PASSWORD = 8  # a shorter word is far more often an adjective: "weak", "unique"
_OPENING_MARKS = "<{[(%*~"  # a password may start with one, but so may a remark or an emphasis


def _is_value(text: str) -> bool:
    """Return whether what follows `password:` is the thing itself, not prose or a pointer to it."""
    if re.match(_POINTER, text) or re.fullmatch(_PROSE, text):
        return False
    if text[0] not in _OPENING_MARKS:
        return True
    inner = text.strip(_OPENING_MARKS + ").:")
    if len(inner) < 6 or not re.search("[A-Za-z]", inner):
        return False
    if not re.search(r"[\d!@#$%^&*]|([a-z][A-Z]){2}", inner):
        return False
    return not _is_name(inner) and _is_value(inner)


def _is_name(text: str) -> bool:
    """Return whether the text is made of words, like `payments-db-credentials-v2`."""
    words = re.split(r"[-_./]", text)
    return len(words) > 1 and all(re.fullmatch(r"(?i)[a-z]+|[a-z]{1,2}\d+", w) for w in words)


def _is_passphrase(text: str) -> bool:
    """Return whether several words are a password, and not a phrase that describes one."""
    describing = r"\b(the|a|an|as|in|at|of|to|by|on|for|from|your|my|here|pass\w*|secret|db)\b"
    return not re.search(describing, text)


def _is_word_or_value(text: str) -> bool:
    """Where only a value can stand, as after `password=`, a plain word counts too."""
    if text.isalpha() and not re.fullmatch(_PLACEHOLDER, text) and not re.match(_POINTER, text):
        return True
    return _is_value(text)


def _is_bare_word(text: str) -> bool:
    """Return whether a word is a value by its form: "correcthorse", but not "encrypted"."""
    return _is_word_or_value(text) and not re.fullmatch(_INFLECTED, text)


def _is_argument(text: str) -> bool:
    """In a command, a word in capitals is a placeholder, as in `--password VALUE`."""
    if text.isalpha():
        return not text.isupper() and _is_word_or_value(text)
    return _is_value(text)


def _is_mixed(text: str) -> bool:
    """Where prose is likelier than a password, it takes both letters and digits."""
    if not re.search(r"[A-Za-z]{2}", text) or not re.search(r"\d", text):
        return False
    return _is_value(text)


def _is_mixed_or_number(text: str) -> bool:
    return text.isdigit() or _is_mixed(text)


def _is_not_a_word(text: str) -> bool:
    return _is_value(text) and not text.isalpha()


def _is_key(text: str) -> bool:
    """Return whether the text looks generated, and is not a name."""
    return not _is_name(text) and _is_value(text) and any(c.isdigit() for c in text)


def _is_token(text: str) -> bool:
    """After `Bearer` or `sk-`, a mix of cases counts too."""
    has_both_cases = text not in (text.lower(), text.upper())
    return _is_key(text) or (has_both_cases and _is_value(text))


def _is_card(text: str) -> bool:
    """Return whether the digits pass the Luhn check, as every card's number does."""
    digits = [int(character) for character in text if character.isdigit()]
    total = 0
    for position, digit in enumerate(reversed(digits)):
        if position % 2 == 0:
            total += digit
        elif digit < 5:
            total += 2 * digit
        else:
            total += 2 * digit - 9
    return total % 10 == 0


# --- Pieces of patterns ---


def _value(min_length: int) -> str:
    """Return a pattern for a value, perhaps quoted, without the punctuation that follows it."""
    character = r"""(?:(?!["'`,;]|</)[!-~])"""
    return rf"""["'`]?({character}{{{min_length},200}}(?<![.)]))"""


# The names of credentials.
_PASSWORD = r"(?:(?i:pass(?:word|wd|phrase)|(?<![a-z])pwd)|_PASS\b)"
_ABBREVIATION = r"(?<![A-Za-z])(?i:pwd?|p/w|passwd|pswd)"
_ANY_PASSWORD = rf"(?:{_PASSWORD}|{_ABBREVIATION}|(?i:passcode)|(?:SSH|DB)PASS)"
_ZH_PASSWORD = r"(?:密[码碼]|口令)"
_KEY_NAMES = "api|access|secret|private|account|encryption|signing|master"
_KEY = rf"(?i:(?:{_KEY_NAMES})[ _-]?key(?:_base)?|secret|token)"

# What comes between a name and its value.
_CLOSE = r"""(?:["'`]|\*\*)?[ \t]*"""  # of a quoted or bold name
_EQUALS = _CLOSE + r"(?:=>|:=|[:=：])(?:\*\*)?[ \t]*"
_IS = r"(?: (?:for|of|to)(?: \S{1,40}){1,4})? (?:is|was):? (?:now )?"
_SET_TO = r"(?: was| is)?(?: changed| reset| set)? to "
_STATED = (
    r"(?: (?:for|of|to|on|at|in)(?: \S{1,40}){1,4})?"
    r"(?: (?:is|was):? (?:now |still |just )?|(?: was| is| has been)? (?:changed|reset|set) to )"
)
_ZH_IS = (
    _CLOSE + r"(?:现在|已经?|默认|统一)?(?:就?是|为|(?:修?改|设置?|重置|换)[为成]了?|[:：=])"
    r"(?:\*\*)?[ \t:：“‘「]*"
)

# A plain word is a value only if nothing that it could describe follows it.
_PLAIN_WORD = rf"([A-Za-z]{{{_MIN_PLAIN_PASSWORD},200}})"
_CLAUSE_END = r"(?=[ \t]*(?m:$)|[.,;!)](?:\s|$)|[，。；]| \(| - | (?:and|but|for|on|in|until) )"
# In a command, what follows an argument is a flag, a host, or a further command that has one.
_ARGUMENT_END = (
    r"""(?=[ \t]*(?m:$)|["'`@]|[.,;](?:\s|$)| [|&<>\\]| (?:ssh|scp|sftp|rsync)\b"""
    r"|(?: \w{1,40})? (?:--?\w|[<>] |[\w-]{1,99}[.@:][\w/]))"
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
_COMMON_COMMAND = (
    r"IDENTIFIED BY |\bmysql\w* .{0,80}?(?<= )-p|\bsshpass -p ?"
    r"|\bcurl .{0,200}?(?:-u|--user) [^\s:]{1,99}:"
)
# Any program's option that is named for a password, such as `--db-password` or `-pw`.
_PASSWORD_FLAG = r"(?<![\w-])--?(?:[a-z]{1,20}-){0,3}(?:pass(?:word|wd|phrase)?|pwd?)[ =]"
_KEY_FLAG = rf"(?<![\w-])--(?:[a-z]{{1,20}}-){{0,3}}{_KEY} "
# These name a thing, whatever they look like: an AWS resource, and a number labelled as an id.
_IDENTIFIER = (
    r"(?i)\barn:aws[\w:/*.+@-]+"
    r"|(?<!card[ _])(?<!card)(?:(?<![a-z])(?:id|order|invoice|ticket|trace|tracking|transaction"
    r"|ref|reference|serial|build|job)(?:[ _]?(?:id|no|number))?|订单号?|单号|流水号|编号)"
    r"(?: is|是|为)?[ .:：=#\"'`*]{0,5}\d{14,19}\b"
)

# --- The rules ---

_PRIVATE_KEY = "a private key"
_ACCESS_TOKEN = "an access token"
_WEBHOOK = "a webhook's secret"
_API_KEY = "an API key"
_TOKEN_IN_URL = "a token in a URL"
_PASSWORD_IN_URL = "a password in a URL"
_NAMED_PASSWORD = "a password"
_PASSWORD_IN_COMMAND = "a password in a command"
_NAMED_KEY = "a key or token"
_CARD = "a card number"

# Every stored memory has passed these rules. Changing one could stop a stored file from opening.
_FIRST_RULES = [
    _Rule(
        _PRIVATE_KEY,
        r"(-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----"
        r"(?s:.*?)(?:-----END [A-Z ]+-----|\Z))",
    ),
    _Rule(
        _ACCESS_TOKEN,
        r"\b((?:AKIA|ASIA)[0-9A-Z]{16}|gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{22,}"
        r"|glpat-[\w-]{20,}|xox[abeprs]-[\w-]{10,}|AIza[\w-]{35}|[sr]k_(?:live|test)_\w{16,}"
        r"|whsec_\w{20,}|(?:npm_|hf_|gsk_|xai-|shpat_|dop_v1_)[A-Za-z0-9]{30,}|pypi-AgE[\w-]{30,}"
        r"|(?:GOCSPX-|dckr_pat_|xapp-\d-|ya29\.|hvs\.|AGE-SECRET-KEY-)[\w-]{24,}"
        r"|LTAI[A-Za-z0-9]{12,}|AKID[A-Za-z0-9]{28,}|SG\.[\w-]{16,99}\.[\w-]{16,}"
        r"|\d{8,10}:AA[\w-]{33}|eyJ[\w-]{8,999}\.eyJ[\w-]{8,}\.[\w-]{8,})",
    ),
    _Rule(
        _WEBHOOK,
        r"(?:hooks\.slack\.com/services|discord\.com/api/webhooks|/bot/v2/hook)/([\w/-]{20,})",
    ),
    _Rule(_API_KEY, r"(?<![\w-])(sk-[\w-]{20,})", _is_token),
    _Rule(
        _ACCESS_TOKEN, r"\b(?i:bearer|authorization: (?:basic|token)) ([\w.~+/=-]{20,})", _is_token
    ),
    _Rule(_TOKEN_IN_URL, r"://(\w{32,200})@", _is_key),
    _Rule(_PASSWORD_IN_URL, r"://[^\s:/@]{0,99}:([^\s/@]{3,200})@", _is_word_or_value),
    # password: Xk29
    _Rule(_NAMED_PASSWORD, _PASSWORD + _EQUALS + _value(4), _is_value),
    # password=swordfish, "password": "swordfish"
    _Rule(
        _NAMED_PASSWORD,
        _PASSWORD + r"""(?:=["']?|["']?[ \t]*[:=] ?["'])([A-Za-z]{6,})\b(?![.(\[])""",
        _is_word_or_value,
    ),
    # password: swordfish, at the end of a line
    _Rule(_NAMED_PASSWORD, _PASSWORD + r"[:：] ?([A-Za-z]{6,})[ \t]*(?m:$)", _is_word_or_value),
    # the password for staging is hunter22
    _Rule(_NAMED_PASSWORD, _PASSWORD + _IS + _value(6), _is_value),
    # password hunter22, mysql -phunter22
    _Rule(
        _NAMED_PASSWORD,
        rf"(?:{_PASSWORD}(?:>|{_SET_TO}| )|{_COMMON_COMMAND})" + _value(6),
        _is_mixed,
    ),
    _Rule(
        _NAMED_PASSWORD,
        rf"(?:{_ZH_PASSWORD}|{_PASSWORD}(?= ?[是为])){_ZH_IS}" + _value(6),
        _is_word_or_value,
    ),
    _Rule(_NAMED_PASSWORD, _ZH_PASSWORD + " ?" + _value(6), _is_not_a_word),
    _Rule(
        _NAMED_KEY,
        rf"(?:(?:密钥|秘钥|令牌|{_KEY}){_ZH_IS}|{_KEY}(?:{_EQUALS}|{_IS}))" + _value(16),
        _is_key,
    ),
    _Rule(
        _CARD,
        r"(?<![\w.-])((?:4\d{3}|5[1-5]\d\d|6[025]\d\d)(?:[ -]?\d{4}){3}"
        r"|62\d\d(?:[ -]?\d{4}){3} ?\d{3}"
        r"|3[47]\d\d[ -]?\d{6}[ -]?\d{5})(?![\w-])",
        _is_card,
    ),
]
# Stores hold texts from before these rules, and those must still open. New rules go here.
_LATER_RULES = [
    # password: blue-horse-battery-staple
    _Rule(
        _NAMED_PASSWORD,
        rf"{_ANY_PASSWORD}(?:{_EQUALS}|{_STATED})((?:[a-z]{{3,12}}-){{3,9}}[a-z]+){_CLAUSE_END}",
        _is_passphrase,
    ),
    # the passphrase is "blue horse battery staple"
    _Rule(
        _NAMED_PASSWORD,
        rf"""{_ANY_PASSWORD}(?:{_EQUALS}|{_STATED})["'`]((?:[a-z]{{3,12}} ){{3,9}}[a-z]+)["'`]""",
        _is_passphrase,
    ),
    # pw: hunter22, pw hunter22, the passcode is 482915
    _Rule(
        _NAMED_PASSWORD,
        rf"(?:{_ANY_PASSWORD}(?:{_EQUALS}|{_STATED}|{_ZH_IS})|{_ABBREVIATION} )" + _value(6),
        _is_mixed_or_number,
    ),
    # the db password is correcthorse, pw correcthorse
    _Rule(
        _NAMED_PASSWORD,
        rf"(?:{_ANY_PASSWORD}(?:{_CLOSE}:(?:\*\*)? ?|{_STATED})|{_ABBREVIATION} )"
        + _PLAIN_WORD
        + _CLAUSE_END,
        _is_bare_word,
    ),
    # the password is "dragon", CREATE ROLE app PASSWORD 'dragon'
    _Rule(
        _NAMED_PASSWORD,
        rf"""{_ANY_PASSWORD}(?:{_STATED}|:? )["'`“]([A-Za-z]{{6,200}})["'`”]""",
        _is_bare_word,
    ),
    # DB_PW=dragon
    _Rule(
        _NAMED_PASSWORD,
        rf"""(?<![a-z]){_ANY_PASSWORD}=["']?([A-Za-z]{{6,200}})\b(?![.(\[])""",
        _is_argument,
    ),
    # user admin, pass hunter22
    _Rule(
        _NAMED_PASSWORD,
        r"\b(?i:user(?:name)?|login)[:=]? ?[\w.@-]{2,99}(?:[,;]| /| and)?\s(?i:pass)[:= ] ?"
        + _value(6),
        _is_mixed_or_number,
    ),
    # user admin, password correcthorse
    _Rule(
        _NAMED_PASSWORD,
        r"\b(?i:user(?:name)?|login)[:= ] ?[\w.@-]{2,99}(?:[,;]| /)\s(?i:pass(?:word)?)[:= ] ?"
        + _PLAIN_WORD
        + _CLAUSE_END,
        _is_bare_word,
    ),
    # login: admin / hunter22
    _Rule(
        _NAMED_PASSWORD,
        r"\b(?i:login|credentials)" + _EQUALS + r"[a-z][\w.@-]{1,99} / " + _value(6),
        _is_mixed,
    ),
    # --db-password hunter22, sshpass -p swordfish ssh prod
    _Rule(
        _NAMED_PASSWORD,
        rf"(?:{_PASSWORD_FLAG}|{_COMMON_COMMAND}|requirepass )(?!-)" + _value(6) + _ARGUMENT_END,
        _is_argument,
    ),
    _Rule(_NAMED_PASSWORD, rf"{_PASSWORD_FLAG}(?!-)" + _value(6), _is_mixed),
    _Rule(_NAMED_KEY, rf"{_KEY_FLAG}(?!-|\w+=\w)" + _value(16), _is_key),
    # redis-cli -a hunter22
    _Rule(_PASSWORD_IN_COMMAND, rf"(?:{_COMMAND})(?!-|[\d.]+:\d)" + _value(6), _is_value),
    _Rule(
        _PASSWORD_IN_COMMAND,
        rf"""(?:{_COMMAND})["']?([A-Za-z]{{6,200}})(?m:$|["'`@]| -| \w+\.\w)""",
        _is_word_or_value,
    ),
    # echo hunter22 | docker login --password-stdin
    _Rule(
        _NAMED_PASSWORD,
        r"\becho (?:-n )?" + _value(6) + r"""["']? ?\|.{0,200}?(?:--password-stdin|chpasswd)""",
        _is_mixed,
    ),
    _Rule(_NAMED_PASSWORD, r"(?:requirepass |REDISCLI_AUTH=)" + _value(6), _is_mixed),
    _Rule(
        _CARD,
        r"(?<![\w.-])((?:64[4-9]\d|35(?:2[89]|[3-8]\d)|2(?:22[1-9]|2[3-9]\d|[3-6]\d\d|7[01]\d|720))"
        r"(?:[ -]?\d{4}){3}|3(?:0[0-5]|[68]\d)\d[ -]?\d{6}[ -]?\d{4})(?![\w-])",
        _is_card,
    ),
]

# --- Choosing the rules to try ---

# The rules are slow, so those of a kind are tried only on a text that has one of these strings.
_HINTS = {
    _PRIVATE_KEY: ["-----begin"],
    _WEBHOOK: ["hook"],
    _API_KEY: ["sk-"],
    _TOKEN_IN_URL: ["://"],
    _PASSWORD_IN_URL: ["://"],
    _NAMED_PASSWORD: [
        "pass",
        "pw",
        "p/w",
        "pswd",
        "密",
        "口令",
        "identified by",
        "mysql",
        "curl",
        "_auth",
        "login",
        "credentials",
    ],
    _NAMED_KEY: ["secret", "token", "钥", "令牌"],
}
# There are too many programs to look for one by one. The last word of each name stands for it.
_PROGRAM_WORDS = {
    name.replace("-", " ").replace("_", " ").split()[-1] for name in "|".join(_PROGRAMS).split("|")
}
_LONG_NUMBER = "[0-9][0-9 -]{13}"  # every card number and labelled id has one


def _possible_kinds(text: str) -> set[str]:
    """Return the kinds of secret that a quick look at the text cannot rule out."""
    lowered = text.lower()
    kinds = {_ACCESS_TOKEN}
    for kind, hints in _HINTS.items():
        if any(hint in lowered for hint in hints):
            kinds.add(kind)
    if "key" in lowered and _compiled(rf"(?:{_KEY_NAMES})[ _-]*key").search(lowered):
        kinds.add(_NAMED_KEY)
    if not _PROGRAM_WORDS.isdisjoint(_compiled("[a-z0-9]+").findall(lowered)):
        kinds.add(_PASSWORD_IN_COMMAND)
    if _compiled(_LONG_NUMBER).search(text):
        kinds.add(_CARD)
    return kinds


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII)  # or else \b misses a token that touches Chinese text


def _matches(rules: list[_Rule], text: str, kinds: set[str]) -> Iterator[Secret]:
    for rule in rules:
        if rule.kind not in kinds:
            continue
        for match in _compiled(rule.pattern).finditer(text):
            if rule.accepts(match[1]):
                yield Secret(rule.kind, match.start(1), match.end(1))


def find(text: str, stored: bytes = b"") -> Iterator[Secret]:
    """Yield the secrets in a text. Newer rules skip those that the `stored` bytes hold already."""
    kinds = _possible_kinds(text)
    if _CARD in kinds or "arn:aws" in text.lower():
        # Blank the identifiers out, keeping every position.
        text = _compiled(_IDENTIFIER).sub(lambda name: "x" * len(name[0]), text)

    for secret in _matches(_FIRST_RULES, text, kinds):
        value = text[secret.start : secret.end]
        is_newly_refused = value[0] in _OPENING_MARKS  # at first, no such value was
        if not is_newly_refused or value.encode() not in stored:
            yield secret
    for secret in _matches(_LATER_RULES, text, kinds):
        if text[secret.start : secret.end].encode() not in stored:
            yield secret


def mask(text: str, *, keep_lines: bool = False) -> str:
    """Return the text with a marker in place of every secret.

    With `keep_lines`, the line ends within a secret stay, so that line numbers still hold.
    """
    pieces = []
    position = 0
    for secret in sorted(find(text), key=lambda secret: secret.start):
        if secret.start >= position:  # or else it overlaps the one before
            pieces.append(text[position : secret.start])
            pieces.append(MASK)
        if keep_lines:
            pieces.append("\n" * text.count("\n", max(position, secret.start), secret.end))
        position = max(position, secret.end)
    pieces.append(text[position:])
    return "".join(pieces)


def refuse(text: str, path: str, fix: str = "", stored: bytes = b"") -> None:
    """Raise if the text holds a secret, naming its line but never its value."""
    secret = next(find(text, stored), None)
    if secret is None:
        return
    if not fix:
        fix = (
            "say where the secret is kept instead; if it is none, "
            "pass --allow-secret or add `allow_secret: true` to the header"
        )
    line = text.count("\n", 0, secret.start) + 1
    raise SecretFound(f"this looks like {secret.kind}", fix, mask(path), line)
