"""Turn parsed YAML into typed values, and check them against a JSON schema."""

import difflib
import json
import math
import re
import uuid
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

from memtool import dates, files, secrets
from memtool.errors import MemtoolError
from memtool.format.field_rules import split_list as split_list
from memtool.format.yamltext import Key, Parsed
from memtool.format.yamltext import canonical as canonical

if TYPE_CHECKING:
    from jsonschema import Draft202012Validator

Schema = dict[str, Any]

_BOOLEANS = dict.fromkeys(("true", "yes", "on", "y", "1", "是"), True) | dict.fromkeys(
    ("false", "no", "off", "n", "0", "否"), False
)
_KINDS = {
    "array": "a list",
    "integer": "a whole number",
    "object": "a group of settings",
    "string": "one line of text",
}
_EXAMPLES = {"status": "active", "created": "2026-03-02"}


@cache
def definition(name: str) -> Schema:
    schema: Schema = json.loads((files.packaged("schema") / f"{name}.schema.json").read_bytes())
    return schema


@cache
def _validator(name: str, field: str = "") -> "Draft202012Validator":
    """For a whole file, or for one of its fields."""
    from jsonschema import Draft202012Validator  # it is slow to load, and much needs no check

    return Draft202012Validator(
        definition(name)["properties"][field] if field else definition(name)
    )


def check(parsed: Parsed, name: str) -> dict[str, Any]:
    """Give the values that the schema knows, with their types. Raise for the first invalid one."""
    values = _mapping(parsed, parsed.values, definition(name), ())
    for error in _validator(name).iter_errors(values):
        key = tuple(map(str, error.absolute_path))
        label, rule = ".".join(key), error.validator_value
        if error.validator == "required":
            missing = next(k for k in definition(name)["required"] if k not in values)
            cause, fix = f"`{missing}` is missing", f"add `{missing}: {_EXAMPLES[missing]}`"
        elif error.validator == "enum" and isinstance(rule, list):
            cause = f"`{label}` cannot be {_brief(error.instance)}"
            fix = f"use one of {', '.join(rule)}"
        elif error.validator == "type":
            cause = f"`{label}` must be {_KINDS.get(str(rule), rule)}"
            fix = "correct it, or put it in quotes if it is text"
        elif error.validator == "pattern":
            cause, fix = f"`{label}` has the wrong form", f"make it match {rule}"
        else:
            cause, fix = f"`{label}` is out of range", f"keep to {error.validator} {rule}"
        raise MemtoolError(cause, fix, parsed.path, parsed.line_of(key))
    return values


def near_miss(key: str, known: Iterable[str]) -> str | None:
    """The known key that this one seems to be a misspelling of."""
    return next((name for name in known if _resembles(key, name)), None)


@lru_cache(maxsize=4096)
def _resembles(key: str, name: str) -> bool:
    if abs(len(name) - len(key)) > 2:
        return False
    return sorted(name) == sorted(key) or bool(difflib.get_close_matches(key, [name], 1, 0.8))


def _mapping(parsed: Parsed, raw: dict[str, Any], schema: Schema, parent: Key) -> dict[str, Any]:
    known = schema["properties"]
    spelled = {canonical(key) for key in raw}
    # Fields that came after the first release: stored files may use their names in other ways.
    lenient = {name for name, entry in known.items() if entry.get("x-lenient")}
    values: dict[str, Any] = {}
    for written, value in raw.items():
        name, key = canonical(written), (*parent, written)
        line = parsed.line_of(key)
        if name not in known:
            guess = near_miss(name, (k for k in known if k not in spelled and k not in lenient))
            if guess or "：" in name or schema.get("additionalProperties") is False:
                fix = f"did you mean `{guess}`?" if guess else "remove it, or check its spelling"
                raise MemtoolError(f"unknown key `{'.'.join(key)}`", fix, parsed.path, line)
            continue
        if name in lenient and not _fits(name, value, known[name]):
            continue
        if name in values:
            raise MemtoolError(f"the key `{name}` appears twice", "keep one", parsed.path, line)
        trailing = parsed.places[key].trailing
        free_text = name in ("title", "reason", "source") or (name == "tags" and not value)
        if free_text and isinstance(value, str) and re.match(r"\s+#\S", trailing):
            value = (value + trailing).strip()  # `fix #12` is text, though YAML sees a comment
        if value == "":
            continue
        if "properties" in known[name] and isinstance(value, dict):
            values[name] = _mapping(parsed, value, known[name], key)
            continue
        try:
            values[name] = _convert(name, value, known[name])
        except ValueError as error:
            cause, fix = f"`{'.'.join(key)}` cannot be {_brief(value)}: {error}", _fix(known[name])
            raise MemtoolError(cause, fix, parsed.path, line) from None
    return values


def _fits(name: str, value: Any, schema: Schema) -> bool:
    try:
        return _validator("memory", name).is_valid(_convert(name, value, schema))
    except ValueError:
        return False


def _convert(name: str, value: Any, schema: Schema) -> Any:
    kind = schema.get("type")
    if kind == "array" and not isinstance(value, dict) and all(isinstance(v, str) for v in value):
        return split_list(name, value)
    if not isinstance(value, str):
        return value
    value = value.strip()
    if value.lower() in schema.get("enum", ()):
        return value.lower()
    if kind == "boolean":
        if value.lower() not in _BOOLEANS:
            raise ValueError("it is neither true nor false")
        return _BOOLEANS[value.lower()]
    if kind in ("integer", "number"):
        return _number(value, whole=kind == "integer")
    if schema.get("format") == "when":
        return dates.normalise(value)
    if schema.get("format") == "uuid":
        return str(uuid.UUID(value))
    return value


def _number(text: str, *, whole: bool) -> float:
    if whole and re.fullmatch(r"\d{1,3}(,\d{3})+", text):
        text = text.replace(",", "")
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise ValueError("it is not a number")
    return int(number) if whole and number.is_integer() else number


def _fix(schema: Schema) -> str:
    return {
        "when": "write it year first: 2026-03-02, or 2026-03-02T10:15:00+08:00",
        "uuid": "use a UUID, or remove the line and memtool derives one",
        "boolean": "write true or false",
    }.get(schema.get("format") or schema["type"], "write digits, with a point for decimals")


def _brief(value: object) -> str:
    return f"`{secrets.mask(str(value))[:40]}`"
