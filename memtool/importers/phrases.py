"""How a line of English or Chinese depends on the lines around it."""

import re

_NEGATION = re.compile(
    r"(?i)\b(never|not?|none|neither|nor|don['’]?ts?|avoid\w*|forbid\w*|prohibit\w*|ban(ned)?|bad|wrong|anti-?\w+"
    r"|disallow\w*|deprecated|mistakes?|pitfalls?)\b|n['’]t\b|[不禁勿别❌🚫⛔]|避免|错误|反例"
)
_DIRECTIVE = re.compile(
    r"(?i)\b(always|never|must|should|prefer|avoid|don['’]t|do not)\b|^\W*(use|keep|write|run|no)\b"
    r"|必须|不要|不得|禁止|一律|始终|总是|优先|避免|务必"
)
_FORWARD = re.compile(
    r"(?i)\b(the following|following (are|is)|follows|below(?! ?\d)|these|those)\b"
    r"|以下|如下|下[列面述]|这些"
)
_ALL_ABOVE = re.compile(
    r"(?i)\b(above(?! ?\d| all)|preceding|foregoing)\b|^\W*(all|none|both|neither)( of \w+)? "
    r"(are|is)\b|以上|上[述面]|前述"
)
_BACK = re.compile(
    r"(?i)^\W*(this(?! (project|repo|file|app|code|doc|package|librar|is an? ))|that|it|they"
    r"|instead|otherwise|except\w*|unless|but|however|also|and(?=.*:$)|nor|or|then|why|because|reason"
    r"|rationale|how to apply)\b|^\W*(否则|但|不过|除非|例外|原因|因为|然后|它|这样)"
    r"|\b(do|doing|does|did) (this|that|so|it)\b|这[样么]做"
)
_COLON = re.compile(r"[:：][*_ ]*$")
_BOLD = re.compile(r"[^\w*]*(\*\*|__)[^*\n.。!]+\1[:：]?")
_SHORT = re.compile(r"[^\w\n]*([A-Za-z'’-]+( [A-Za-z'’-]+){0,2}|[^\W\0-\u07ff]{1,8})[^\w.。\n]*")


def negates(text: str) -> bool:
    return bool(_NEGATION.search(text))


def directs(text: str) -> bool:
    """Whether it tells the reader what to do."""
    return bool(_DIRECTIVE.search(text))


def is_bold(text: str) -> bool:
    """Whether it is a bold label, which people use as a heading."""
    return bool(_BOLD.fullmatch(text))


def is_label(text: str) -> bool:
    """Whether it is a few words and no sentence, such as `Forbidden` or `Bad:`."""
    return is_bold(text) or bool(_SHORT.fullmatch(text[:80]))


def ends_in_colon(text: str) -> bool:
    return bool(_COLON.search(text[-8:]))


def announces(text: str) -> bool:
    """Whether it speaks of what comes next, as `Never do any of these.` does."""
    return ends_in_colon(text) or bool(_FORWARD.search(text))


def describes_what_follows(text: str) -> bool:
    return bool(re.search(r"(?i)\b(following|these|below)( \w+)? (are|is)\b|以下|下列", text))


def leads(text: str) -> bool:
    """Whether what comes next may be governed by it."""
    return announces(text) or is_label(text)


def refers_to_all_above(text: str) -> bool:
    return bool(_ALL_ABOVE.search(text))


def refers_back(text: str) -> bool:
    """Whether it may need what came just before it. Without a colon, `these` points either way."""
    vague = not ends_in_colon(text) and re.search(r"(?i)\b(these|those)\b|这些", text)
    return bool(vague or _BACK.search(text))


def is_rule(text: str) -> bool:
    """Whether a heading or a label says something by itself, as `Never use eval` does."""
    if _FORWARD.search(text):
        return False
    command = _DIRECTIVE.search(text)
    has_object = command and re.search(r"(?i)\b(?!do\b|this\b)\w", text[command.end() :])
    return bool(has_object) or len(text.encode()) >= 24
