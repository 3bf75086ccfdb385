"""YAML read without guessing at types, and edited without touching other lines."""

import json
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import yaml

from memtool.errors import MemtoolError

MAX_DEPTH = 20
Key = tuple[str, ...]

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_RESOLVER = yaml.resolver.Resolver()


class Span(NamedTuple):
    """The lines (from 0, `end` exclusive) of one `key: value`, and what follows the value."""

    start: int
    end: int
    indent: int
    trailing: str


class Parsed:
    """A YAML mapping whose scalars are all strings, with the place of each key."""

    def __init__(self, text: str, path: str, first_line: int = 1) -> None:
        self.path, self.first_line = path, first_line
        self.lines = text.split("\n")
        self.places: dict[Key, Span] = {}
        if "\xa0" in text or "\u3000" in text:  # as pasted from a page
            text = re.sub(r"(?m)^( *[\w-]+:)[\xa0\u3000]", r"\1 ", text)
        self._events = yaml.parse(text, Loader=_LOADER)
        self._end = (0, 0)
        try:
            documents = [
                self._node(next(self._events), ())
                for event in self._events
                if isinstance(event, yaml.DocumentStartEvent)
            ]
        except yaml.YAMLError as error:
            raise self._explain(error) from None
        values = documents[0] if documents and documents[0] else {}
        if len(documents) > 1 or not isinstance(values, dict):
            line = next((n for n, text in enumerate(self.lines) if text.strip()), 0)
            raise self._error("expected `key: value` lines", self._hint(line), line)
        self.values: dict[str, Any] = values

    def spelled(self, key: Key) -> Key:
        """A canonical key as this text spells it. For a new key, only its parent is respelled."""
        if not key or key in self.places:
            return key
        written = {tuple(map(canonical, other)): other for other in self.places}
        return written.get(key) or (*self.spelled(key[:-1]), key[-1])

    def line_of(self, key: Key) -> int:
        """The file's line for a key, else for its nearest parent, else 1."""
        key = self.spelled(key)
        while key and key not in self.places:
            key = key[:-1]
        return self.places[key].start + self.first_line if key else 1

    def _node(self, event: Any, key: Key) -> Any:
        line = event.start_mark.line
        if isinstance(event, yaml.AliasEvent):
            raise self._error("YAML aliases are not allowed", "put the value in quotes", line)
        if len(key) > MAX_DEPTH:
            raise self._error(f"nested more than {MAX_DEPTH} deep", "flatten it", line)
        if isinstance(event, yaml.ScalarEvent):
            if event.tag or event.anchor:
                cause = "YAML takes a leading ! or & as a command"
                raise self._error(cause, "put the value in quotes", line)
            self._end = (event.end_mark.line, event.end_mark.column)  # type: ignore[union-attr]
            return event.value
        items: list[Any] = []
        mapping: dict[str, Any] = {}
        while not isinstance(child := next(self._events), yaml.CollectionEndEvent):
            if isinstance(event, yaml.SequenceStartEvent):
                items.append(self._node(child, (*key, str(len(items)))))
            else:
                self._entry(child, key, mapping)
        if event.flow_style:
            self._end = (child.end_mark.line, child.end_mark.column)  # type: ignore[union-attr]
        return items if isinstance(event, yaml.SequenceStartEvent) else mapping

    def _entry(self, event: Any, parent: Key, mapping: dict[str, Any]) -> None:
        start = event.start_mark
        name = self._node(event, (*parent, ""))
        if not isinstance(name, str):
            raise self._error("a key must be plain text", "put it in quotes", start.line)
        if name in mapping:
            raise self._error(f"the key `{name}` appears twice", "keep one", start.line)
        value = next(self._events)
        mapping[name] = self._node(value, (*parent, name))
        if mapping[name] in ("~", "null") and not getattr(value, "style", None):
            mapping[name] = ""
        line, column = self._end
        trailing = self.lines[line][column:] if column and line < len(self.lines) else ""
        end = line + 1 if column else line
        self.places[(*parent, name)] = Span(start.line, end, start.column, trailing)

    def _explain(self, error: yaml.YAMLError) -> MemtoolError:
        problem = getattr(error, "problem", None) or "it holds a control character"
        mark = getattr(error, "problem_mark", None)
        if "mapping" not in (getattr(error, "context", None) or "mapping"):
            mark = getattr(error, "context_mark", None) or mark
        line = min(mark.line if mark else 0, len(self.lines) - 1)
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
    """A key as the schemas spell it: `Session-Only` is `session_only`."""
    return re.sub(r"[- ]", "_", key.strip().lower())


def render(value: object) -> str:
    """A value on one line, in a form that other YAML readers take the same way."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return str(value)
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(render, value))}]"
    text = str(value)
    if re.fullmatch(r"\w[\w ./+@()-]*(?<! )|\d{4}-[\d:T+-]+", text):
        tag = _RESOLVER.resolve(yaml.ScalarNode, text, (True, False))
        if tag.endswith((":str", ":timestamp")):
            return text
    if text.isprintable() and max(text, default="") <= "\uffff":  # much quicker, and the same
        return json.dumps(text, ensure_ascii=False)
    return yaml.safe_dump(text, default_style='"', allow_unicode=True, width=2**30).strip()


def dump(values: Mapping[str, object]) -> str:
    return "".join(f"{key}: {render(value)}\n" for key, value in values.items())


def assign(text: str, key: Key, value: object, path: str) -> str:
    """`text` with one key set, or removed if `value` is None. No other line changes."""
    before = Parsed(text, path)
    key = before.spelled(key)
    lines = before.lines if text.endswith("\n") or not text else [*before.lines, ""]
    if place := before.places.get(key):
        comment = place.trailing if place.trailing.lstrip().startswith("# ") else ""
        entry = f"{' ' * place.indent}{render(key[-1])}: {render(value)}{comment}"
        lines[place.start : place.end] = [] if value is None else [entry]
    elif value is not None:
        depth = max(n for n in range(len(key)) if n == 0 or key[:n] in before.places)
        siblings = [p for k, p in before.places.items() if k[:-1] == key[:depth]]
        indent = siblings[0].indent if siblings else 2 * depth
        entries = [f"{' ' * (indent + 2 * n)}{render(k)}:" for n, k in enumerate(key[depth:])]
        entries[-1] += f" {render(value)}"
        at = before.places[key[:depth]].end if depth else len(lines) - 1
        lines[at:at] = entries
    edited = "\n".join(lines)
    try:
        intact = _without(Parsed(edited, path).values, key) == _without(before.values, key)
    except MemtoolError:
        intact = False
    if not intact:
        cause = f"`{'.'.join(key)}` cannot be changed without rewriting other keys"
        raise MemtoolError(cause, "put each key on a line of its own", path)
    return edited


def _without(values: Any, key: Key) -> dict[str, Any]:
    rest = dict(values or {})
    inner = rest.pop(key[0], None)
    if key[1:] and isinstance(inner, dict) and (kept := _without(inner, key[1:])):
        rest[key[0]] = kept
    return rest


def strings(value: object) -> list[str]:
    if isinstance(value, list):  # to YAML, an unquoted [[wikilink]] is a list in a list
        return [text for item in value for text in strings(item)]
    return [value] if isinstance(value, str) and value.strip() not in ("", "~", "null") else []
