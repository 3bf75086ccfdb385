"""Make users' text safe to put in a block: nothing hidden in it, and no forged tags."""

import re
import unicodedata

# Our own tags, and those in which assistants wrap text that they give more weight.
_TAGS = ("mem", "memory-context", "system", "system-reminder", "hook_context")
_ANGLES = "<＜﹤〈\u2329⟨‹"
_BRACKETS = "[［【〔"
# The name that follows a bracket, past any spaces and slashes.
_NAME = r"(?=[\s/／]*+([\w\-－＿\u200c\u200d\ufe0e\ufe0f]{1,40}))"
# Controls, and what Unicode tells programs not to draw. The group has the flags of England,
# Scotland and Wales, which are spelled in tag characters.
_INVISIBLE = (
    "(🏴\U000e0067\U000e0062(?:\U000e0065\U000e006e\U000e0067|\U000e0073\U000e0063\U000e0074"
    "|\U000e0077\U000e006c\U000e0073)\U000e007f)"
    "|[\0-\x08\x0b-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b\u200e"
    "\u200f\u2028-\u202e\u2060-\u206f\u3164\ufe00-\ufe0d\ufeff\uffa0\ufff0-\ufffb"
    "\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)
# Emoji and some scripts need a joiner or a selector after a character, but never a run of them.
_JOINERS = (
    "((?<=[^\0-\x7f])(?:\ufe0f?\u200d|[\u200c\ufe0e\ufe0f])|\ufe0f(?=\u20e3))"
    "[\u200c\u200d\ufe0e\ufe0f]*|[\u200c\u200d\ufe0e\ufe0f]+"
)
# The invisible characters that `str.isprintable` accepts.
_BLANK = frozenset("\u034f\u115f\u1160\u17b4\u17b5\u180b\u180c\u180d\u180f\u3164\uffa0").union(
    map(chr, [*range(0xFE00, 0xFE10), *range(0xE0100, 0xE01F0)])
)


def visible(text: str) -> str:
    """Return the text without the characters that a model would read but a person cannot see."""
    # Most texts need none of the patterns, which are slow to compile.
    is_printable = text.replace("\n", "").isprintable()
    if is_printable and (text.isascii() or _BLANK.isdisjoint(text)):
        return text
    text = re.sub(_INVISIBLE, r"\1", text)
    return re.sub(_JOINERS, r"\1", text)


def as_text(text: str) -> str:
    """Return text that cannot close the block or forge a tag. `List<String>` stays as it is."""
    text = visible(text)
    if any(angle in text for angle in _ANGLES) or "记" in text:
        return re.sub(f"[{re.escape(_ANGLES + _BRACKETS)}]{_NAME}", _escape_bracket, text)
    return text


def _escape_bracket(match: re.Match[str]) -> str:
    """Escape a bracket if the name after it is a tag's, in letters of any width."""
    bracket = match[0]
    name = unicodedata.normalize("NFKC", match[1])
    name = re.sub(r"[^\w-]", "", name).casefold()
    if bracket in _ANGLES and name in _TAGS:
        return "&lt;"
    if bracket in _BRACKETS and name.startswith("记忆上下文"):
        return "&#91;"
    return bracket
