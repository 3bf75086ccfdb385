"""The memories that a mistyped REF most likely meant."""

import re
from collections.abc import Iterable, Sequence

from memtool.text import fold

_MAX_SUGGESTIONS = 3
_MAX_COMPARED = 80  # characters at the end of the REF
_MIN_SHARE = 0.5  # of the REF's pieces, that a memory's name and title must have
_MISTYPED_ID_SCORE = 2  # above any share


def ids(typed: str, rows: Iterable[Sequence[str]]) -> list[str]:
    """Return the likeliest ids, best first. Each row has a memory's id, name and title."""
    path = fold(typed[-_MAX_COMPARED:]).replace("\\", "/")
    typed = path.rpartition("/")[2].removesuffix(".md")
    pieces = _pieces(typed)
    may_be_id = re.fullmatch(r"\w{6,8}(-.*)?", typed) is not None

    ranked = []
    for memory_id, name, title in rows:
        words = f"{name} {title}".casefold()
        shared = [piece for piece in pieces if piece in words]
        score = len(shared) / max(len(pieces), 1)
        if may_be_id and _is_mistyped(typed[:8], memory_id):
            score = _MISTYPED_ID_SCORE
        if score >= _MIN_SHARE:
            ranked.append((-score, len(name), memory_id))  # a shorter name wins a tie
    ranked.sort()
    return [memory_id for _, _, memory_id in ranked[:_MAX_SUGGESTIONS]]


def _pieces(typed: str) -> set[str]:
    """Return the runs of three letters in each word, or of two in a script such as Chinese."""
    pieces = set()
    for word in re.findall(r"[^\W_]{2,}", typed):
        size = 3 if word.isascii() else 2
        for start in range(max(1, len(word) - size + 1)):
            pieces.add(word[start : start + size])
    return pieces


def _is_mistyped(typed: str, memory_id: str) -> bool:
    """Return whether the id starts like this, but for one wrong, missing or swapped character."""
    at = 0  # the first difference
    while at < len(typed) and typed[at] == memory_id[at]:
        at += 1
    is_wrong = memory_id.startswith(typed[at + 1 :], at + 1)
    is_missing = memory_id.startswith(typed[at:], at + 1)
    is_swapped = memory_id.startswith(typed[at : at + 2][::-1] + typed[at + 2 :], at)
    return is_wrong or is_missing or is_swapped
