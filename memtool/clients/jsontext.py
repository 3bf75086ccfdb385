"""Changing a JSON text so that everything else in it keeps its layout and comments."""

import json
import re
from typing import Any, NamedTuple

_STRING_OR_COMMENT = re.compile(r'(?P<string>"(?:[^"\\\n]|\\.)*+"?)|//.*|/\*(?s:.*?)(?:\*/|\Z)')
_FIRST_INDENT = re.compile(r'(?m)^[ \t]+(?=")')
_DECODER = json.JSONDecoder()


class _Member(NamedTuple):
    """An entry of an object, or an item of an array, which has no key."""

    key: str | None
    value: Any
    start: int  # just after the comma or bracket before it, so its comments belong to it
    value_start: int
    end: int


def parse(text: str, *, comments: bool) -> Any:
    """Return the text's value. Raise ValueError if it is invalid, or has a key twice."""
    if comments:
        text = _blank_comments(text)
    return json.loads(text, object_pairs_hook=_unique_keys)


def revise(text: str, new: Any) -> str:
    """Return the text, changed as little as it takes to mean `new`."""
    return _Editor(text).revise(new)


class _Editor:
    """Finds positions in a copy without comments, and takes the pieces from the original."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._plain = _blank_comments(text)
        self._indent = "  "
        indent = _FIRST_INDENT.search(self._plain)
        if indent:
            self._indent = indent[0]

    def revise(self, new: Any) -> str:
        start = self._next_token(0)
        end = len(self._plain.rstrip())
        return self._text[:start] + self._revised_value(start, new, 0) + self._text[end:]

    def _revised_value(self, start: int, new: Any, depth: int) -> str:
        """Return the text that replaces the value at `start`."""
        old, end = _DECODER.raw_decode(self._plain, start)
        if old == new:
            return self._text[start:end]
        if type(old) is not type(new) or not isinstance(new, dict | list):
            return self._dump(new, depth)

        members = self._members(start)
        pieces = []
        if isinstance(new, dict):
            for key, value in new.items():
                pieces.append(self._revised_member(members, key, value, depth + 1))
        else:
            for value in new:
                pieces.append(self._revised_member(members, None, value, depth + 1))

        # What comes before the closing bracket stays, unless it is only the space of a value
        # that was empty or now is.
        if members:
            tail = self._text[members[-1].end : end - 1]
        else:
            tail = self._text[start + 1 : end - 1]
        if not tail.strip():
            if not pieces:
                tail = ""
            elif not members:
                tail = self._new_line(depth)
        return self._text[start] + ",".join(pieces) + tail + self._text[end - 1]

    def _revised_member(
        self, members: list[_Member], key: str | None, value: Any, depth: int
    ) -> str:
        """Return one member's text. An entry is found again by its key, and an item by value."""
        for member in members:
            if member.key == key and (key is not None or member.value == value):
                lead = self._text[member.start : member.value_start]
                return lead + self._revised_value(member.value_start, value, depth)

        lead = self._new_line(depth)
        if key is not None:
            lead += f"{self._dump(key, depth)}: "
        return lead + self._dump(value, depth)

    def _members(self, opening: int) -> list[_Member]:
        """Return the members of the object or array whose bracket is at `opening`."""
        members = []
        start = opening + 1
        position = self._next_token(start)
        while self._plain[position] not in "]}":
            key = None
            if self._plain[opening] == "{":
                key, key_end = _DECODER.raw_decode(self._plain, position)
                position = self._next_token(key_end)
            value, end = _DECODER.raw_decode(self._plain, position)
            members.append(_Member(key, value, start, position, end))

            start = self._next_token(end)
            if self._plain[start] == ",":
                start += 1
            position = self._next_token(start)
        return members

    def _next_token(self, position: int) -> int:
        """Return the first position from this one that holds neither space nor a colon."""
        while self._plain[position] in " \t\r\n:":
            position += 1
        return position

    def _new_line(self, depth: int) -> str:
        return "\n" + self._indent * depth

    def _dump(self, value: Any, depth: int) -> str:
        text = json.dumps(value, indent=self._indent, ensure_ascii=False)
        return text.replace("\n", self._new_line(depth))


def _blank_comments(text: str) -> str:
    """Return the text with spaces for its comments, so that positions stay the same."""

    def blank(found: re.Match[str]) -> str:
        return found["string"] or re.sub(".", " ", found[0])

    return _STRING_OR_COMMENT.sub(blank, text)


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"the key {key!r} is there twice")
        found[key] = value
    return found
