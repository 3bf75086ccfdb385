"""Small helpers for text in English and Chinese."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import islice

# Quotations, prompts, diffs, comments, tables and log lines.
_PASTED = (
    r"[ \t]*(?:[>|$]|//|/\*|@@|\+\+\+|⎿|\[?\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d"
    r"|\[?(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL)\b|(?:warning|error|hint|npm \w+):)"
)
_SENTENCE_END = r"([.!?。！？])(?:(?<![.!?])|(?<!e\.g\.)(?<!i\.e\.)(?<!vs\.)(?<!\.\.) +)"
_MARK = r"\A\s*(?:[-*•+]|#{1,6}|\d{1,2}[.)])\s+"

CONTEXT = {False: "\n\nContext: ", True: "\n\n背景："}


def fold(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def sentences(text: str) -> list[str]:
    """The distinct sentences of a text, without Markdown's marks and pasted lines."""
    found: list[str] = []
    for line in text.replace("**", "").splitlines():
        if not re.match(_PASTED, line):
            found += re.sub(_SENTENCE_END, r"\1\n", re.sub(_MARK, "", line)).split("\n")
    return [*dict.fromkeys(filter(None, map(str.strip, found)))]


def is_chinese(text: str) -> bool:
    """Whether the text is Chinese, however many English names it holds."""
    return not text.isascii() and 12 * len(re.findall(r"[^\W\0-\u07ff]", text)) > len(text)


def shorten(text: str, limit: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= limit else re.sub(r" [!-~]{0,20}$", "", text[:limit]) + "…"


def without_context(text: str) -> str:
    return re.sub(rf"(?:{'|'.join(CONTEXT.values())}).*\Z", "", text)


def digest(name: str | None) -> str | None:
    """A hash that stands for a name in local records, which must hold no text to forget."""
    return short_hash(name.casefold(), 20) if name else None


def short_hash(text: str, length: int = 16) -> str:
    import hashlib  # it loads OpenSSL, which most prompts do not need

    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:length]


def count(number: int, singular: str, plural: str = "") -> str:
    """For a message: "1 memory", "1,200 memories"."""
    return f"{number:,} {singular if number == 1 else plural or f'{singular}s'}"


def indented(lines: Iterable[object], most: int = 20) -> str:
    """For the end of a message: the first items, each on a line of its own."""
    return "".join(f"\n  {line}" for line in islice(lines, most))
