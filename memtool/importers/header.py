"""Read the header (front matter) that other tools write, which is often not valid YAML."""

import re
import textwrap
from typing import Any

from memtool.errors import MemtoolError
from memtool.format import document, field_rules, schema, yamltext

MAX_HEADER = 20_000  # characters
_QUOTATION_MARKS = "\"'“”‘’"
_PROSE_KEYS = ("description", "title", "name")

_LOOKS_LIKE_YAML = re.compile(
    r"""
    ( \s* \# .* \n )* \s*                          # any comments, and then
    ( \Z | ["']? \w [\w -]{0,40} ["']? [:：] )     # nothing, or a key
    """,
    re.VERBOSE,
)
_KEY_AND_VALUE = re.compile(
    r"""
    ^ ( \w [\w -]{0,40} ) [:：]
    ( .* (?: \n (?: [ \t-] .* )? $ )* )   # the value goes on over indented, `-` and empty lines
    """,
    re.VERBOSE | re.MULTILINE,
)
_SECOND_HEADER = re.compile(
    r"""
    \A (\s*) --- [ \t]*
    ( \n \s* [\w-]+ : .*? \n )   # its lines, of which the first has a key
    --- (?!\S)
    """,
    re.VERBOSE | re.DOTALL,
)
# The text of a `- item` line.
_LIST_ITEM = re.compile(r"^[^\S\n]*- (.*)", re.MULTILINE)
# `[a, b]`, but not `[[a wikilink]]`.
_BRACKETED_LIST = re.compile(r"\[(?!\[).*\]", re.DOTALL)
# A text in single or double quotes.
_QUOTED = re.compile(r"""\A(["'])(.*)\1\Z""", re.DOTALL)


class Header:
    """A header's values, by canonical key. Those under `metadata:` count as top-level ones."""

    def __init__(self, values: dict[str, Any]) -> None:
        self.values = values

    def text(self, *keys: str) -> str:
        """Return the value of the first of these keys that has one, as one line."""
        joined = ", ".join(self._first_value(*keys))
        return " ".join(joined.split())

    def list_field(self, field: str, *synonyms: str) -> list[str]:
        """Return the items for a memory's list field. `synonyms` are other tools' keys for it."""
        return field_rules.split_list(field, self._first_value(field, *synonyms))

    def globs(self, *synonyms: str) -> list[str]:
        """Return the items for `paths`, without any quotation marks that YAML has left on them."""
        return [glob.strip(_QUOTATION_MARKS) for glob in self.list_field("paths", *synonyms)]

    def is_true(self, key: str) -> bool:
        return self.text(key).lower() in ("true", "yes")

    def _first_value(self, *keys: str) -> list[str]:
        for key in keys:
            if key not in self.values:
                continue
            strings = yamltext.strings(self.values[key])
            if strings:
                return strings
        return []


def split(text: str, path: str) -> tuple[Header, str]:
    """Return a file's header and its body. Empty lines stand in the body for the header's."""
    try:
        parts = document.split(text, path)
    except MemtoolError:
        return Header({}), text
    if not _LOOKS_LIKE_YAML.match(parts.header):
        return Header({}), text  # it is prose between two horizontal rules
    if len(parts.header) > MAX_HEADER:
        cause = f"a header may hold at most {MAX_HEADER:,} characters"
        raise MemtoolError(cause, "shorten it", path)
    header_lines = text.count("\n", 0, len(text) - len(parts.body))
    # Only the first header counts. One stacked below it is kept as a code block.
    body = _SECOND_HEADER.sub(r"\1```\2```", parts.body)
    return Header(_parse(parts.header)), "\n" * header_lines + body


def _parse(header: str) -> dict[str, Any]:
    try:
        values = _parse_yaml(header)
    except MemtoolError:
        values = {}
        for key, value in _KEY_AND_VALUE.findall(header):
            values = _parse_one_key(key, value) | values  # of two equal keys, the first counts
    metadata = values.get("metadata")
    if isinstance(metadata, dict):
        values = metadata | values
    return {schema.canonical(key): value for key, value in values.items()}


def _parse_yaml(header: str) -> dict[str, Any]:
    """Parse valid YAML, but keep what it takes for a comment where the writer meant none."""
    parsed = yamltext.Parsed(header, "")
    for key, value in parsed.values.items():
        comment = parsed.places[(key,)].trailing
        if isinstance(value, str) and _belongs_to_value(comment, key):
            parsed.values[key] = value + comment
    return parsed.values


def _belongs_to_value(comment: str, key: str) -> bool:
    """Return whether a trailing comment is text, as in `fixed in #12`. In prose, any is."""
    if schema.canonical(key) in _PROSE_KEYS:
        return bool(re.match(r"\s+#", comment))
    return bool(re.match(r"\s+#\S", comment))


def _parse_one_key(key: str, value: str) -> dict[str, Any]:
    """Parse one key of a broken header. What YAML refuses (`globs: **/*`) is taken as typed."""
    try:
        return _parse_yaml(f"{key}: {value}")
    except MemtoolError:
        pass
    if key.lower() == "metadata":
        return {key: dict(_KEY_AND_VALUE.findall(textwrap.dedent(value)))}
    value = value.strip()
    if value.startswith("- "):
        items = _LIST_ITEM.findall(value)
    elif _BRACKETED_LIST.fullmatch(value):
        items = field_rules.split_list("paths", value[1:-1])  # which leaves `*.{js,ts}` whole
    else:
        return {key: _unquoted(value)}
    return {key: [_unquoted(item) for item in items]}


def _unquoted(text: str) -> str:
    return _QUOTED.sub(r"\2", text.strip())
