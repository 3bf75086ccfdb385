"""The memories that a mistyped REF most likely meant."""

import re
from collections.abc import Iterable, Sequence

from memtool.text import fold

_MOST = 3
_LONGEST = 80  # characters of the REF that are compared
_LEAST_SHARE = 0.5


def ids(typed: str, rows: Iterable[Sequence[str]]) -> list[str]:
    """The best ids, best first. Each row has a memory's id, name and title."""
    typed = fold(typed[-_LONGEST:]).replace("\\", "/").rpartition("/")[2].removesuffix(".md")
    pieces, scored = _pieces(typed), []
    start = typed[:8] if re.fullmatch(r"\w{6,8}(-.*)?", typed) else ""
    for memory_id, name, title in rows:
        words = f"{name} {title}".casefold()
        share = sum(piece in words for piece in pieces) / max(len(pieces), 1)
        if start and _is_slip(start, memory_id):
            share = 2
        if share >= _LEAST_SHARE:
            scored.append((-share, len(name), memory_id))
    return [memory_id for *_, memory_id in sorted(scored)[:_MOST]]


def _pieces(typed: str) -> set[str]:
    """The runs of three letters in each word, or of two in a script such as Chinese."""
    return {
        word[start : start + size]
        for word in re.findall(r"[^\W_]{2,}", typed)
        for size in [3 if word.isascii() else 2]
        for start in range(max(1, len(word) - size + 1))
    }


def _is_slip(typed: str, memory_id: str) -> bool:
    """Whether an id starts like this, but for a character that is wrong, missing or swapped."""
    at = next((n for n, letter in enumerate(typed) if letter != memory_id[n]), len(typed))
    swapped = typed[at : at + 2][::-1] + typed[at + 2 :]
    return (
        memory_id.startswith(typed[at + 1 :], at + 1)
        or memory_id.startswith(typed[at:], at + 1)
        or memory_id.startswith(swapped, at)
    )
