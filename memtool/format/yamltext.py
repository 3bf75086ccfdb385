"""YAML read without guessing at types, and edited without touching other lines."""

import json
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import yaml

from memtool.errors import MemtoolError

MAX_DEPTH = 20
Key = tuple[str, ...]  # the names from the top of the mapping down to one value

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)  # PyYAML may be built without libyaml
_RESOLVER = yaml.resolver.Resolver()
_NULLS = ("~", "null")
_SAFE_WITHOUT_QUOTES = r"\w[\w ./+@()-]*(?<! )|\d{4}-[\d:T+-]+"  # plain words, or a date


class Span(NamedTuple):
    """The lines (from 0, `end` exclusive) of one `key: value`, and what follows the value."""

    start: int
    end: int
    indent: int
    trailing: str


class Parsed:
    """A YAML mapping whose scalars are all strings, with the place of each key.

    It is built from the parser's events, because `yaml.load` would guess at types (`no` as false,
    `1.10` as 1.1) and would lose the line numbers. `first_line` is where the text is in its file.
    """

    def __init__(self, text: str, path: str, first_line: int = 1) -> None:
        self.path = path
        self.first_line = first_line
        self.lines = text.split("\n")
        self.places: dict[Key, Span] = {}
        # A header that is pasted from a page may have a no-break or wide space after `key:`.
        if "\xa0" in text or "\u3000" in text:
            text = re.sub(r"(?m)^( *[\w-]+:)[\xa0\u3000]", r"\1 ", text)
        self._events = yaml.parse(text, Loader=_LOADER)
        self._value_end = (0, 0)  # the line and column at which the latest value ended
        self.values = self._read_top()

    def spelled(self, key: Key) -> Key:
        """Return a canonical key as this text spells it. Of a new key, only the parent changes."""
        if not key or key in self.places:
            return key
        for written in reversed(self.places):
            if canonical_key(written) == key:
                return written
        return (*self.spelled(key[:-1]), key[-1])

    def line_of(self, key: Key) -> int:
        """Return the file's line for a key, else for its nearest parent, else 1."""
        key = self.spelled(key)
        while key:
            if key in self.places:
                return self.places[key].start + self.first_line
            key = key[:-1]
        return 1

    def _read_top(self) -> dict[str, Any]:
        documents = []
        try:
            for event in self._events:
                if isinstance(event, yaml.DocumentStartEvent):
                    documents.append(self._read_node(next(self._events), ()))
        except yaml.YAMLError as error:
            raise self._explain(error) from None
        if not documents:
            return {}
        values = documents[0] or {}
        if len(documents) > 1 or not isinstance(values, dict):
            line = next((number for number, text in enumerate(self.lines) if text.strip()), 0)
            raise self._error("expected `key: value` lines", self._hint(line), line)
        return values

    def _read_node(self, event: Any, key: Key) -> Any:
        """Read the scalar, list or mapping that starts with this event."""
        line = event.start_mark.line
        if isinstance(event, yaml.AliasEvent):
            raise self._error("YAML aliases are not allowed", "put the value in quotes", line)
        if len(key) > MAX_DEPTH:
            raise self._error(f"nested more than {MAX_DEPTH} deep", "flatten it", line)
        if isinstance(event, yaml.ScalarEvent):
            if event.tag or event.anchor:
                cause = "YAML takes a leading ! or & as a command"
                raise self._error(cause, "put the value in quotes", line)
            self._note_end(event)
            return event.value

        is_list = isinstance(event, yaml.SequenceStartEvent)
        items: list[Any] = []
        mapping: dict[str, Any] = {}
        child = next(self._events)
        while not isinstance(child, yaml.CollectionEndEvent):
            if is_list:
                items.append(self._read_node(child, (*key, str(len(items)))))
            else:
                self._read_entry(child, key, mapping)
            child = next(self._events)
        if event.flow_style:  # it ends at its bracket; without brackets, at its last value
            self._note_end(child)
        return items if is_list else mapping

    def _note_end(self, event: Any) -> None:
        self._value_end = (event.end_mark.line, event.end_mark.column)

    def _read_entry(self, event: Any, parent: Key, mapping: dict[str, Any]) -> None:
        """Read one `key: value` into `mapping`, and record its place."""
        start = event.start_mark
        name = self._read_node(event, (*parent, ""))
        if not isinstance(name, str):
            raise self._error("a key must be plain text", "put it in quotes", start.line)
        if name in mapping:
            raise self._error(f"the key `{name}` appears twice", "keep one", start.line)

        key = (*parent, name)
        value_event = next(self._events)
        value = self._read_node(value_event, key)
        is_quoted = getattr(value_event, "style", None)
        if value in _NULLS and not is_quoted:
            value = ""
        mapping[name] = value

        end, column = self._value_end
        trailing = ""
        if column:  # a `|` or `>` block ends at column 0 of the line after it
            if end < len(self.lines):
                trailing = self.lines[end][column:]
            end += 1
        self.places[key] = Span(start.line, end, start.column, trailing)

    def _explain(self, error: yaml.YAMLError) -> MemtoolError:
        """Turn the parser's error into one that names the line to correct."""
        problem = getattr(error, "problem", None) or "it holds a control character"
        mark = getattr(error, "problem_mark", None)
        context = getattr(error, "context", None)
        if context and "mapping" not in context:
            # An unclosed quote or bracket is noticed late. The context is where it was opened.
            mark = getattr(error, "context_mark", None) or mark
        line = 0
        if mark:
            line = min(mark.line, len(self.lines) - 1)
        # A wrong colon is noticed only on the next line.
        if line and re.match(r"\w+(：|:\S)", self.lines[line - 1]):
            line -= 1
        return self._error(f"invalid YAML: {problem}", self._hint(line), line)

    def _hint(self, line: int) -> str:
        text = self.lines[line]
        if re.match(r"\s*\w+\s*：", text):
            return "use an ASCII colon and a space (`key: value`), not the full-width ："
        if re.match(r"\s*\w+:\S", text):
            return "put a space after the colon"
        if text.startswith("```"):
            return "remove the ``` lines"
        if "\t" in text:
            return "indent with spaces, not tabs"
        return 'write `key: value`, close brackets, and put a value with : # or " in single quotes'

    def _error(self, cause: str, fix: str, line: int) -> MemtoolError:
        return MemtoolError(cause, fix, self.path, line + self.first_line)


@lru_cache(maxsize=1024)
def canonical(key: str) -> str:
    """Return a key as the schemas spell it: `Session-Only` is `session_only`."""
    return re.sub(r"[- ]", "_", key.strip().lower())


def canonical_key(key: Key) -> Key:
    return tuple(canonical(name) for name in key)


def render(value: object) -> str:
    """Return a value on one line, in a form that other YAML readers take the same way."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return str(value)
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(render, value))}]"
    text = str(value)
    if re.fullmatch(_SAFE_WITHOUT_QUOTES, text):
        # Other readers would take `no` or `012` for a boolean or a number, so those get quotes.
        tag = _RESOLVER.resolve(yaml.ScalarNode, text, (True, False))
        if tag.endswith((":str", ":timestamp")):
            return text
    # For most text, JSON's quoting is the same as YAML's, and much quicker.
    if text.isprintable() and max(text, default="") <= "\uffff":
        return json.dumps(text, ensure_ascii=False)
    return yaml.safe_dump(text, default_style='"', allow_unicode=True, width=2**30).strip()


def dump(values: Mapping[str, object]) -> str:
    return "".join(f"{key}: {render(value)}\n" for key, value in values.items())


def assign(text: str, key: Key, value: object, path: str) -> str:
    """Return `text` with one key set, or removed if `value` is None. No other line changes."""
    before = Parsed(text, path)
    key = before.spelled(key)
    lines = list(before.lines)
    if lines[-1]:
        lines.append("")  # so that the result ends with a line end

    if key in before.places:
        place = before.places[key]
        lines[place.start : place.end] = _replacement_lines(place, key[-1], value)
    elif value is not None:
        _insert_key(lines, before, key, value)
    edited = "\n".join(lines)

    # Editing by line goes wrong if keys share a line, as in `{a: 1, b: 2}`, so check the result.
    try:
        intact = _without(Parsed(edited, path).values, key) == _without(before.values, key)
    except MemtoolError:
        intact = False
    if not intact:
        cause = f"`{'.'.join(key)}` cannot be changed without rewriting other keys"
        raise MemtoolError(cause, "put each key on a line of its own", path)
    return edited


def _replacement_lines(place: Span, name: str, value: object) -> list[str]:
    if value is None:
        return []
    line = f"{' ' * place.indent}{render(name)}: {render(value)}"
    if place.trailing.lstrip().startswith("# "):  # keep the user's comment
        line += place.trailing
    return [line]


def _insert_key(lines: list[str], parsed: Parsed, key: Key, value: object) -> None:
    """Insert a key at the end of its nearest existing parent, with any parents that it lacks."""
    parent = key[:-1]
    while parent and parent not in parsed.places:
        parent = parent[:-1]

    indent = 2 * len(parent)
    for other, place in parsed.places.items():
        if other[:-1] == parent:  # line up with a sibling
            indent = place.indent
            break

    new_lines = []
    for name in key[len(parent) :]:
        new_lines.append(f"{' ' * indent}{render(name)}:")
        indent += 2
    new_lines[-1] += f" {render(value)}"
    position = parsed.places[parent].end if parent else len(lines) - 1
    lines[position:position] = new_lines


def _without(values: dict[str, Any], key: Key) -> dict[str, Any]:
    """Return the values without one key, and without any parents that are empty as a result."""
    rest = dict(values)
    inner = rest.pop(key[0], None)
    if len(key) > 1 and isinstance(inner, dict):
        siblings = _without(inner, key[1:])
        if siblings:
            rest[key[0]] = siblings
    return rest


def strings(value: object) -> list[str]:
    """Return the texts in a parsed value, however deep in lists. Empty ones are left out."""
    if isinstance(value, list):  # to YAML, an unquoted [[wikilink]] is a list in a list
        texts = []
        for item in value:
            texts.extend(strings(item))
        return texts
    if isinstance(value, str) and value.strip() not in ("", *_NULLS):
        return [value]
    return []
