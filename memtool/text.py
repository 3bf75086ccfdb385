"""Small helpers for text in English and Chinese."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import islice

# Patterns on the path of a prompt are kept as strings, so that only those in use are compiled.

# The start of a quotation, a shell prompt, a diff, a comment, a table or a log line.
_PASTED_LINE = (
    r"[ \t]*(?:[>|$]|//|/\*|@@|\+\+\+|⎿|\[?\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d"
    r"|\[?(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL)\b|(?:warning|error|hint|npm \w+):)"
)
_LIST_OR_HEADING_MARK = r"\A\s*(?:[-*•+]|#{1,6}|\d{1,2}[.)])\s+"
_SENTENCE_END = r"""(?mx)
    [。！？\n]
  | [.!?]
    (?<!e\.g\.) (?<!i\.e\.) (?<!vs\.)  # not an abbreviation,
    (?<!\.\.)                          # an ellipsis
    (?<!^\d\.)                         # or the number of a list item
    (?:[ ]+|\Z)
"""

# What comes before the context that capture adds to a statement, by whether that is Chinese.
CONTEXT = {False: "\n\nContext: ", True: "\n\n背景："}


def fold(text: str) -> str:
    """Return the text in a form for comparing: without differences of case, width or spacing."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def split_sentences(text: str) -> list[str]:
    """Cut a text after each sentence and each line. The pieces join back into the text."""
    pieces = []
    start = 0
    for end in re.finditer(_SENTENCE_END, text):
        pieces.append(text[start : end.end()])
        start = end.end()
    if start < len(text):
        pieces.append(text[start:])
    return pieces


def first_sentence(text: str) -> tuple[str, str]:
    """Return the first sentence without its closing mark, and the text that follows the mark."""
    end = re.search(_SENTENCE_END, text)
    if end is None:
        return text, ""
    return text[: end.start()], text[end.end() :]


def sentences(text: str) -> list[str]:
    """Return the distinct sentences of a text, without Markdown's marks and pasted lines."""
    found = []
    for line in text.replace("**", "").splitlines():
        if re.match(_PASTED_LINE, line):
            continue
        for piece in split_sentences(re.sub(_LIST_OR_HEADING_MARK, "", line)):
            sentence = piece.strip()
            if sentence:
                found.append(sentence)
    return list(dict.fromkeys(found))


def is_chinese(text: str) -> bool:
    """Return whether the text is Chinese, however many English names it holds."""
    if text.isascii():
        return False
    ideographs = re.findall(r"[^\W\0-\u07ff]", text)
    return 12 * len(ideographs) > len(text)


def shorten(text: str, limit: int) -> str:
    """Return the text on one line, cut to `limit` characters and an ellipsis if it is longer."""
    text = " ".join(text.split())
    if len(text) <= limit:
        return text
    whole_words = re.sub(r" [!-~]{0,20}$", "", text[:limit])
    return f"{whole_words}…"


def without_context(text: str) -> str:
    """Return a captured statement without the line of context at its end."""
    labels = "|".join(CONTEXT.values())
    return re.sub(rf"(?:{labels}).*\Z", "", text)


def digest(name: str | None) -> str | None:
    """Return a hash that stands for a name in local records, which must hold no text to forget."""
    if not name:
        return None
    return short_hash(name.casefold(), 20)


def short_hash(text: str, length: int = 16) -> str:
    """Return the first hexadecimal digits of the text's SHA-256."""
    import hashlib  # it loads OpenSSL, which most prompts do not need

    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:length]


def count(number: int, singular: str, plural: str = "") -> str:
    """Return a number with its noun, for a message: "1 memory", "1,200 memories"."""
    if number == 1:
        return f"1 {singular}"
    noun = plural or f"{singular}s"
    return f"{number:,} {noun}"


def indented(lines: Iterable[object], most: int = 20) -> str:
    """Return the first items, each on an indented line of its own, for the end of a message."""
    return "".join(f"\n  {line}" for line in islice(lines, most))
