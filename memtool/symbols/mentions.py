"""The identifiers and file names that a text mentions."""

import re
from typing import NamedTuple

_MOST = 30  # of each kind; a text with more is a listing, and is about none of them
_SHORTEST_WORD = 4

# A run of the characters that identifiers and paths are made of. Chinese may stand right beside it.
_TOKEN = r"[A-Za-z0-9_.][A-Za-z0-9_./@-]*"
_URL = r"[A-Za-z][A-Za-z0-9+.-]{1,20}://\S+"
_CODE_SPAN = r"`([^`\n]+)`"
_IDENTIFIER = r"[A-Za-z_][A-Za-z0-9_]*"
_FILE_NAME = r"[\w./@-]*[\w]{2}\.[A-Za-z][A-Za-z0-9]{0,5}|(?:[\w.-]+/)*\.[A-Za-z][\w.-]+"


class Mentions(NamedTuple):
    """What a text names, in order and each once.

    `options.timeout` may be an attribute or a file, so a dotted name is in both lists. Only a
    repository can tell which it is.
    """

    identifiers: list[str]
    files: list[str]


def in_text(text: str) -> Mentions:
    """Find the names that are spelled like code, such as `merge_tags`, or are marked as code.

    A plain word counts only if it stands alone in backticks, or is written as a call.
    """
    text = re.sub(_URL, " ", text)
    marked = set()
    for span in re.findall(_CODE_SPAN, text):
        marked.add(span.strip().removesuffix("()"))

    identifiers = []
    files = []
    for match in re.finditer(_TOKEN, text):
        token = match[0].rstrip("./-").removeprefix("./")
        is_marked = token in marked or text.startswith("(", match.end())
        if token.isalpha() and token[1:].islower() and not is_marked:
            continue  # an ordinary word, as most are
        if re.fullmatch(_FILE_NAME, token):
            files.append(token)
        identifiers += _identifiers_in(token, is_marked=is_marked)
    return Mentions(_first_distinct(identifiers), _first_distinct(files))


def is_compound(name: str) -> bool:
    """Whether a name joins words as only code does: merge_tags, mergeTags or max-retries."""
    return bool(re.search(r"[A-Za-z0-9][_-]+[A-Za-z0-9]|[a-z0-9][A-Z]|[A-Z]{2}[a-z]{2}", name))


def _identifiers_in(token: str, *, is_marked: bool) -> list[str]:
    if is_marked and re.fullmatch(r"[A-Za-z]\w*(?:-\w+)+", token):  # a setting such as line-length
        return [token]
    found = []
    parts = re.findall(_IDENTIFIER, token)
    for part in parts:
        # In `cache.evict` or `evict()`, the last word is the one that is meant.
        is_meant = is_marked and part == parts[-1] and "/" not in token
        if is_compound(part) or (is_meant and len(part) >= _SHORTEST_WORD):
            found.append(part)
    return found


def _first_distinct(names: list[str]) -> list[str]:
    return list(dict.fromkeys(names))[:_MOST]
