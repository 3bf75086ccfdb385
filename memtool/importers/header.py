"""Other tools' front matter, which is often not valid YAML."""

import re
import textwrap
from typing import Any

from memtool.errors import MemtoolError
from memtool.format import document, schema, yamltext
from memtool.format.yamltext import strings

MAX_HEADER = 20_000
_ENTRY = re.compile(r"(?m)^(\w[\w -]{0,40})[:：](.*(?:\n(?:[ \t-].*)?$)*)")


class Header:
    """Values by canonical key. Those under `metadata:` count as if they were at the top."""

    def __init__(self, values: dict[str, Any]) -> None:
        self.values = values

    def text(self, *keys: str) -> str:
        """The first of these keys that has a value, as one line."""
        return " ".join(", ".join(self._first(keys)).split())

    def items(self, field: str, *keys: str) -> list[str]:
        """The same, split as the memory's list `field` is."""
        return schema.split_list(field, self._first(keys))

    def is_true(self, key: str) -> bool:
        return self.text(key).lower() in ("true", "yes")

    def _first(self, keys: tuple[str, ...]) -> list[str]:
        for key in keys:
            if key in self.values and (found := strings(self.values[key])):
                return found
        return []


def split(text: str, path: str) -> tuple[Header, str]:
    """A file's header, and its text with the header blanked so that lines keep their numbers."""
    try:
        parts = document.split(text, path)
    except MemtoolError:
        return Header({}), text
    if not re.match(r"(\s*#.*\n)*\s*(\Z|[\"']?\w[\w -]{0,40}[\"']?[:：])", parts.header):
        return Header({}), text  # prose between two horizontal rules
    if len(parts.header) > MAX_HEADER:
        raise MemtoolError(
            f"a header may hold at most {MAX_HEADER:,} characters", "shorten it", path
        )
    blank = "\n" * text.count("\n", 0, len(text) - len(parts.body))
    # Only the first header counts. One stacked below it is kept as a code block.
    body = re.sub(r"(?s)\A(\s*)---[ \t]*(\n\s*[\w-]+:.*?\n)---(?!\S)", r"\1```\2```", parts.body)
    return Header(_values(parts.header)), blank + body


def _values(header: str) -> dict[str, Any]:
    try:
        values = _strict(header)
    except MemtoolError:
        values = {}
        for entry in _ENTRY.finditer(header):
            values = _lenient(*entry.groups()) | values
    nested = values.get("metadata")
    nested = nested if isinstance(nested, dict) else {}
    return {schema.canonical(key): value for key, value in (nested | values).items()}


def _strict(header: str) -> dict[str, Any]:
    parsed = yamltext.Parsed(header, "")
    for key, value in parsed.values.items():
        trailing = parsed.places[(key,)].trailing
        prose = schema.canonical(key) in ("description", "title", "name")
        if isinstance(value, str) and re.match(r"\s+#" if prose else r"\s+#\S", trailing):
            parsed.values[key] = value + trailing  # `fixed in #12`, though YAML sees a comment
    return parsed.values


def _lenient(key: str, value: str) -> dict[str, Any]:
    """One entry of a broken header. What YAML refuses (`globs: **/*`) is taken as typed."""
    try:
        return _strict(f"{key}: {value}")
    except MemtoolError:
        pass
    if key.lower() == "metadata":
        return {key: dict(_ENTRY.findall(textwrap.dedent(value)))}
    value = value.strip()
    if value.startswith("- "):
        return {key: [_unquoted(item) for item in re.findall(r"(?m)^[^\S\n]*- (.*)", value)]}
    if re.fullmatch(r"(?s)\[(?!\[).*\]", value):
        return {key: [_unquoted(item) for item in schema.split_list("paths", value[1:-1])]}
    return {key: _unquoted(value)}


def _unquoted(text: str) -> str:
    return re.sub(r"""(?s)\A(["'])(.*)\1\Z""", r"\2", text.strip())
