"""Turn parsed YAML into typed values, and check them against a JSON schema."""

from __future__ import annotations

import json
import math
import re
import uuid
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

from memtool import dates, files, secrets
from memtool.errors import MemtoolError
from memtool.format import field_rules
from memtool.format.yamltext import Key, Parsed
from memtool.format.yamltext import canonical as canonical

if TYPE_CHECKING:
    from jsonschema import Draft202012Validator, ValidationError

Schema = dict[str, Any]

_TRUE = ("true", "yes", "on", "y", "1", "是")
_FALSE = ("false", "no", "off", "n", "0", "否")
_TYPE_NAMES = {
    "array": "a list",
    "integer": "a whole number",
    "object": "a group of settings",
    "string": "one line of text",
}
_EXAMPLES = {"status": "active", "created": "2026-03-02"}  # for the required fields
_FREE_TEXT = ("title", "reason", "source")
_PYTHON_TYPES = {"array": list, "boolean": bool, "object": dict, "string": str}
# Keywords that only describe a value. `_convert` has checked each `format` already.
_ANNOTATIONS = ("$comment", "$schema", "default", "description", "format", "title")
_FIXES = {
    "when": "write it year first: 2026-03-02, or 2026-03-02T10:15:00+08:00",
    "uuid": "use a UUID, or remove the line and memtool derives one",
    "boolean": "write true or false",
}


@cache
def definition(name: str) -> Schema:
    """Return the schema `memory` or `config`."""
    schema: Schema = json.loads((files.packaged("schema") / f"{name}.schema.json").read_bytes())
    return schema


@cache
def _validator(name: str, field: str = "") -> Draft202012Validator:
    """Return a validator for a whole file, or for one of its fields."""
    from jsonschema import Draft202012Validator  # it is slow to load, and reads do not need it

    schema = definition(name)
    if field:
        schema = schema["properties"][field]
    return Draft202012Validator(schema)


def _is_plainly_valid(value: Any, entry: Schema) -> bool:
    """Return whether a value is sure to be valid. If it is not, jsonschema decides and says why.

    Loading jsonschema would be an eighth of an `add`, and running it a good part of a reindex.
    """
    for keyword, expected in entry.items():
        if keyword in _ANNOTATIONS or keyword.startswith("x-"):
            continue
        if not _plainly_meets(value, keyword, expected):
            return False
    return True


def _plainly_meets(value: Any, keyword: str, expected: Any) -> bool:
    """Return whether a value meets one keyword. The answer is no for any but the simplest."""
    if keyword == "type":
        return type(value) is _PYTHON_TYPES.get(str(expected))
    if isinstance(value, str):
        if keyword == "enum":
            return value in expected
        return keyword == "maxLength" and len(value) <= expected
    if isinstance(value, list):
        if keyword == "items":
            return all(_is_plainly_valid(item, expected) for item in value)
        return keyword == "maxItems" and len(value) <= expected
    if isinstance(value, dict):
        if keyword == "properties":
            known = value.keys() & expected.keys()
            return all(_is_plainly_valid(value[name], expected[name]) for name in known)
        return keyword == "required" and all(name in value for name in expected)
    return False


def check(parsed: Parsed, name: str) -> dict[str, Any]:
    """Return the values that the schema knows, with their types. Raise if one is invalid."""
    values = _typed_mapping(parsed, parsed.values, definition(name), ())
    if _is_plainly_valid(values, definition(name)):
        return values
    for error in _validator(name).iter_errors(values):
        key = tuple(str(part) for part in error.absolute_path)
        if error.validator == "required":
            missing = next(field for field in definition(name)["required"] if field not in values)
            cause = f"`{missing}` is missing"
            fix = f"add `{missing}: {_EXAMPLES[missing]}`"
        else:
            cause, fix = _cause_and_fix(error, ".".join(key))
        raise MemtoolError(cause, fix, parsed.path, parsed.line_of(key))
    return values


def _cause_and_fix(error: ValidationError, label: str) -> tuple[str, str]:
    expected = error.validator_value
    if error.validator == "enum" and isinstance(expected, list):
        return f"`{label}` cannot be {_quoted(error.instance)}", f"use one of {', '.join(expected)}"
    if error.validator == "type":
        cause = f"`{label}` must be {_TYPE_NAMES.get(str(expected), expected)}"
        return cause, "correct it, or put it in quotes if it is text"
    if error.validator == "pattern":
        return f"`{label}` has the wrong form", f"make it match {expected}"
    return f"`{label}` is out of range", f"keep to {error.validator} {expected}"


def near_miss(key: str, known: Iterable[str]) -> str | None:
    """Return the known key that this one seems to be a misspelling of, if any."""
    for name in known:
        if _resembles(key, name):
            return name
    return None


@lru_cache(maxsize=4096)
def _resembles(key: str, name: str) -> bool:
    if abs(len(name) - len(key)) > 2:
        return False
    if sorted(name) == sorted(key):  # the same letters in another order
        return True
    import difflib

    return bool(difflib.get_close_matches(key, [name], n=1, cutoff=0.8))


def _typed_mapping(
    parsed: Parsed, raw: dict[str, Any], schema: Schema, parent: Key
) -> dict[str, Any]:
    """Convert the values of one YAML mapping, which are all text, to the schema's types."""
    values: dict[str, Any] = {}
    for written, value in raw.items():
        name = canonical(written)
        key = (*parent, written)
        entry = schema["properties"].get(name)
        if entry is None:
            _check_unknown_key(parsed, key, raw, schema)
            continue
        # A lenient field came after the first release, so a stored file may use its name in
        # another way. Such a file must still open.
        if entry.get("x-lenient") and not _fits(name, value, entry):
            continue
        if name in values:
            cause = f"the key `{name}` appears twice"
            raise MemtoolError(cause, "keep one", parsed.path, parsed.line_of(key))

        value = _with_hash_text(name, value, parsed.places[key].trailing)
        if value == "":
            continue
        if "properties" in entry and isinstance(value, dict):
            values[name] = _typed_mapping(parsed, value, entry, key)
            continue
        try:
            values[name] = _convert(name, value, entry)
        except ValueError as error:
            cause = f"`{'.'.join(key)}` cannot be {_quoted(value)}: {error}"
            raise MemtoolError(cause, _fix(entry), parsed.path, parsed.line_of(key)) from None
    return values


def _check_unknown_key(parsed: Parsed, key: Key, raw: dict[str, Any], schema: Schema) -> None:
    """Raise if a key that the schema lacks is a mistake. Other tools' keys are allowed."""
    name = canonical(key[-1])
    present = {canonical(written) for written in raw}
    absent = []
    for known, entry in schema["properties"].items():
        # A key like a lenient field's name was valid before that field came, and stays valid.
        if known not in present and not entry.get("x-lenient"):
            absent.append(known)

    guess = near_miss(name, absent)
    if guess:
        fix = f"did you mean `{guess}`?"
    elif "：" in name or schema.get("additionalProperties") is False:
        fix = "remove it, or check its spelling"
    else:
        return
    raise MemtoolError(f"unknown key `{'.'.join(key)}`", fix, parsed.path, parsed.line_of(key))


def _with_hash_text(name: str, value: Any, trailing: str) -> Any:
    """Put back what YAML took for a comment in `title: fix #12` and in `tags: #a #b`."""
    may_hold_hash = name in _FREE_TEXT or (name == "tags" and not value)
    if may_hold_hash and isinstance(value, str) and re.match(r"\s+#\S", trailing):
        return (value + trailing).strip()
    return value


def _fits(name: str, value: Any, entry: Schema) -> bool:
    if name == "forbid" and str(value).lower() in ("true", "false", "yes", "no"):
        return False  # another tool's switch, and not a pattern
    try:
        converted = _convert(name, value, entry)
    except ValueError:
        return False
    return _is_plainly_valid(converted, entry) or _validator("memory", name).is_valid(converted)


def _convert(name: str, value: Any, entry: Schema) -> Any:
    """Return a value with its schema's type. One of another shape is left for the validator."""
    kind = entry.get("type")
    if kind == "array" and _is_text_or_texts(value):
        return field_rules.split_list(name, value)
    if not isinstance(value, str):
        return value
    value = value.strip()
    if value.lower() in entry.get("enum", ()):
        return value.lower()
    if kind == "boolean":
        return _boolean(value)
    if kind in ("integer", "number"):
        return _number(value, whole=kind == "integer")
    if entry.get("format") == "when":
        return dates.normalise(value)
    if entry.get("format") == "uuid":
        return str(uuid.UUID(value))
    return value


def _is_text_or_texts(value: Any) -> bool:
    if isinstance(value, list):
        return all(isinstance(item, str) for item in value)
    return isinstance(value, str)


def _boolean(text: str) -> bool:
    if text.lower() in _TRUE:
        return True
    if text.lower() in _FALSE:
        return False
    raise ValueError("it is neither true nor false")


def _number(text: str, *, whole: bool) -> float:
    if whole and re.fullmatch(r"\d{1,3}(,\d{3})+", text):  # such as 1,500
        text = text.replace(",", "")
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise ValueError("it is not a number")
    if whole and number.is_integer():
        return int(number)
    return number


def _fix(entry: Schema) -> str:
    kind = entry.get("format") or entry["type"]
    return _FIXES.get(kind, "write digits, with a point for decimals")


def _quoted(value: object) -> str:
    """Return the start of a value for an error message, without any secret in it."""
    return f"`{secrets.mask(str(value))[:40]}`"
