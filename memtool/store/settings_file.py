"""Read and edit config.yaml and config.local.yaml."""

import difflib
from typing import Any

from memtool import files, secrets
from memtool.errors import MemtoolError
from memtool.format import document, layout, schema, yamltext


def definitions() -> dict[str, schema.Schema]:
    """Each setting's schema, by dotted name."""
    found = {}
    for name, entry in schema.definition("config")["properties"].items():
        if entry.get("properties"):
            for child_name, child in entry["properties"].items():
                found[f"{name}.{child_name}"] = child
        else:
            found[name] = entry
    return found


def definition(name: str) -> schema.Schema:
    known = definitions()
    if name.startswith("project_stores."):
        return known["project_stores"]
    if name not in known:
        guesses = [k for k in known if k.endswith(f".{name}")]
        guesses += difflib.get_close_matches(name, known)
        fix = f"did you mean `{guesses[0]}`?" if guesses else "`memtool config` lists them"
        raise MemtoolError(f"there is no setting `{name}`", fix)
    return known[name]


def resolve(shared: bytes, local: bytes, newest_format: int) -> dict[str, Any]:
    """Defaults, then shared settings that are safe to share, then local ones."""
    parsed = _parse(layout.CONFIG, shared)
    _refuse_newer_format(parsed, newest_format)
    known = definitions()
    settings = {name: entry["default"] for name, entry in known.items()}
    for name, value in _values(parsed).items():
        if not known[name].get("x-local"):
            settings[name] = value
    return settings | _values(_parse(layout.LOCAL_CONFIG, local))


def _refuse_newer_format(parsed: yamltext.Parsed, newest: int) -> None:
    """This comes before validation, as a newer format may have settings that are unknown here."""
    for key, value in parsed.values.items():
        if schema.canonical(key) != "format" or not isinstance(value, str):
            continue
        if value.isdecimal() and int(value) > newest:
            cause = f"this store has format {value}; this memtool reads up to {newest}"
            raise MemtoolError(cause, "upgrade memtool", layout.CONFIG, parsed.line_of(("format",)))


def check_shared(data: bytes) -> None:
    parsed = _parse(layout.CONFIG, data)
    secrets.refuse("\n".join(parsed.lines), layout.CONFIG, "remove it")
    for name in _values(parsed):
        if definition(name).get("x-local"):
            cause = f"`{name}` runs a command or sends text, so it is never shared"
            line = parsed.line_of(tuple(name.split(".")))
            raise MemtoolError(cause, f"move it to {layout.LOCAL_CONFIG}", layout.CONFIG, line)


def assign(path: str, data: bytes, name: str, value: object) -> bytes:
    """The file with one setting changed, or removed if `value` is None."""
    kind = definition(name).get("type")
    if name.endswith(".api_key_env"):
        secrets.refuse(str(value), name, "give the name of the variable that holds the key")
    key = tuple(name.split(".", 1))
    text = files.decode(data, path)
    # Reading the value back validates it, and turns "5" or "true" into its type.
    trial = yamltext.Parsed(yamltext.assign(text, key, value, path), path)
    typed = _values(trial).get(name)
    if kind in ("integer", "number", "boolean") and typed is not None:
        value = typed
    return document.encode_like(data, yamltext.assign(text, key, value, path))


def _parse(path: str, data: bytes) -> yamltext.Parsed:
    return yamltext.Parsed(files.decode(data, path), path)


def _values(parsed: yamltext.Parsed) -> dict[str, Any]:
    """The validated settings of one file, by dotted name."""
    known = definitions()
    flat = {}
    for name, value in schema.check(parsed, "config").items():
        if name in known:
            flat[name] = value
        else:
            for child_name, child in value.items():
                flat[f"{name}.{child_name}"] = child
    return flat
