"""Changing a JSON text so that everything else in it keeps its layout and comments."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*+"?)|//.*|/\*(?s:.*?)(?:\*/|\Z)')
_GAP = re.compile(r"[\s:]*")


class _Member(NamedTuple):
    """An entry of an object or an item of an array. Its text starts after the comma before it."""

    key: str | None
    value: Any
    start: int
    value_start: int
    end: int


def parse(text: str, *, comments: bool) -> Any:
    """Raises ValueError, also for a key that is there twice."""
    return json.loads(_blanked(text) if comments else text, object_pairs_hook=_unique)


def revise(text: str, new: Any) -> str:
    """`text`, changed as little as it takes to mean `new`."""
    plain = _blanked(text)
    found = re.search(r'^[ \t]+(?=")', plain, re.MULTILINE)
    step = found[0] if found else "  "

    def dump(value: Any, depth: int) -> str:
        return json.dumps(value, indent=step, ensure_ascii=False).replace("\n", "\n" + step * depth)

    def patch(start: int, new: Any, depth: int) -> str:
        old, end = json.JSONDecoder().raw_decode(plain, start)
        if old == new:
            return text[start:end]
        if type(old) is not type(new) or not isinstance(new, dict | list):
            return dump(new, depth)
        members = list(_members(plain, start))
        tail = text[members[-1].end if members else start + 1 : end - 1]
        pieces, line = [], "\n" + step * (depth + 1)
        for key, value in new.items() if isinstance(new, dict) else ((None, v) for v in new):
            same = (m for m in members if m.key == key and (key is not None or m.value == value))
            if member := next(same, None):
                lead = text[member.start : member.value_start]
                pieces.append(lead + patch(member.value_start, value, depth + 1))
            else:
                label = "" if key is None else f"{dump(key, 0)}: "
                pieces.append(line + label + dump(value, depth + 1))
        if not (tail.strip() or (members and pieces)):
            tail = "\n" + step * depth if pieces else ""
        return text[start] + ",".join(pieces) + tail + text[end - 1]

    start, end = _skip(plain, 0), len(plain.rstrip())
    return text[:start] + patch(start, new, 0) + text[end:]


def _members(plain: str, opening: int) -> Iterator[_Member]:
    decoder, start = json.JSONDecoder(), opening + 1
    while plain[at := _skip(plain, start)] not in "]}":
        key = None
        if plain[opening] == "{":
            key, at = decoder.raw_decode(plain, at)
            at = _skip(plain, at)
        value, end = decoder.raw_decode(plain, at)
        yield _Member(key, value, start, at, end)
        start = _skip(plain, end)
        start += plain[start] == ","


def _skip(plain: str, at: int) -> int:
    gap = _GAP.match(plain, at)
    return gap.end() if gap else at


def _blanked(text: str) -> str:
    """The text with spaces for its comments, so that positions stay the same."""
    return _STRING_OR_COMMENT.sub(lambda found: found[1] or re.sub(".", " ", found[0]), text)


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"the key {key!r} is there twice")
        found[key] = value
    return found
