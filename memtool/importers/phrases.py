"""Guess from its words how a line of English or Chinese depends on the lines around it.

A *lead-in* is a line that may govern what follows it, such as `Never do these:` or `**Forbidden**`.
"""

import re

# A word or a sign that may reverse or forbid what stands near it.
_NEGATION = re.compile(
    r"(?i)\b(never|not?|none|neither|nor|don['’]?ts?|avoid\w*|forbid\w*|prohibit\w*|ban(ned)?"
    r"|bad|wrong|anti-?\w+|disallow\w*|deprecated|mistakes?|pitfalls?)\b|n['’]t\b"
    r"|[不禁勿别❌🚫⛔]|避免|错误|反例"
)
# A word of command anywhere, or an imperative at the start.
_DIRECTIVE = re.compile(
    r"(?i)\b(always|never|must|should|prefer|avoid|don['’]t|do not)\b|^\W*(use|keep|write|run|no)\b"
    r"|必须|不要|不得|禁止|一律|始终|总是|优先|避免|务必"
)
# A word after a directive, other than those of a bare "never do this".
_OBJECT = re.compile(r"(?i)\b(?!do\b|this\b)\w")
# "The following" and its like, but not "below 10".
_FORWARD = re.compile(
    r"(?i)\b(the following|following (are|is)|follows|below(?! ?\d)|these|those)\b"
    r"|以下|如下|下[列面述]|这些"
)
# "The following tools are …".
_DESCRIBES_FOLLOWING = re.compile(r"(?i)\b(following|these|below)( \w+)? (are|is)\b|以下|下列")
# "The above" or "None of them is …", but not "above 10" or "above all".
_ALL_ABOVE = re.compile(
    r"(?i)\b(above(?! ?\d| all)|preceding|foregoing)\b|^\W*(all|none|both|neither)( of \w+)? "
    r"(are|is)\b|以上|上[述面]|前述"
)
# A pronoun or a conjunction at the start (but not "This project …"), or "do so" anywhere.
_BACK = re.compile(
    r"(?i)^\W*(this(?! (project|repo|file|app|code|doc|package|librar|is an? ))|that|it|they"
    r"|instead|otherwise|except\w*|unless|but|however|also|and(?=.*:$)|nor|or|then|why|because|reason"
    r"|rationale|how to apply)\b|^\W*(否则|但|不过|除非|例外|原因|因为|然后|它|这样)"
    r"|\b(do|doing|does|did) (this|that|so|it)\b|这[样么]做"
)
_THESE = re.compile(r"(?i)\b(these|those)\b|这些")
# A colon at the end, perhaps inside bold marks.
_FINAL_COLON = re.compile(r"[:：][*_ ]*$")
# `**A few words**` with no sentence end, perhaps after an emoji.
_BOLD = re.compile(r"[^\w*]*(\*\*|__)[^*\n.。!]+\1[:：]?")
# Up to three English words or eight Chinese characters, with no full stop.
_SHORT = re.compile(r"[^\w\n]*([A-Za-z'’-]+( [A-Za-z'’-]+){0,2}|[^\W\0-\u07ff]{1,8})[^\w.。\n]*")
_MIN_RULE_BYTES = 24


def negates(text: str) -> bool:
    return bool(_NEGATION.search(text))


def is_directive(text: str) -> bool:
    """Return whether the text tells the reader what to do."""
    return bool(_DIRECTIVE.search(text))


def is_bold(text: str) -> bool:
    """Return whether the text is a bold label, which people use as a heading."""
    return bool(_BOLD.fullmatch(text))


def is_label(text: str) -> bool:
    """Return whether the text is a few words and no sentence, such as `Forbidden` or `Bad:`."""
    return is_bold(text) or bool(_SHORT.fullmatch(text[:80]))


def ends_in_colon(text: str) -> bool:
    return bool(_FINAL_COLON.search(text[-8:]))


def points_forward(text: str) -> bool:
    """Return whether the text speaks of what comes next, as `Never do any of these.` does."""
    return ends_in_colon(text) or bool(_FORWARD.search(text))


def describes_what_follows(text: str) -> bool:
    return bool(_DESCRIBES_FOLLOWING.search(text))


def is_lead_in(text: str) -> bool:
    return points_forward(text) or is_label(text)


def refers_to_all_above(text: str) -> bool:
    return bool(_ALL_ABOVE.search(text))


def refers_back(text: str) -> bool:
    """Return whether the text may need what came just before it."""
    if _THESE.search(text) and not ends_in_colon(text):  # "these" may then point either way
        return True
    return bool(_BACK.search(text))


def is_rule(text: str) -> bool:
    """Return whether a heading or a label says something by itself, as `Never use eval` does."""
    if _FORWARD.search(text):
        return False
    directive = _DIRECTIVE.search(text)
    if directive and _OBJECT.search(text[directive.end() :]):
        return True
    return len(text.encode()) >= _MIN_RULE_BYTES
