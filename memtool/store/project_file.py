"""project.yaml: the identities that mean one project."""

from __future__ import annotations

from memtool import files
from memtool.errors import MemtoolError
from memtool.store import document, projects, schema, secrets, yamltext
from memtool.store.projects import Identities

KINDS = ("remotes", "roots", "folders")


def parse(path: str, data: bytes) -> dict[str, list[str]]:
    text = files.decode(data, path)
    secrets.refuse(text, path, "remove the credentials")
    parsed = yamltext.Parsed(text, path)
    found = {}
    for written, value in parsed.values.items():
        kind, line = schema.canonical(written), parsed.line_of((written,))
        if kind in KINDS:
            if isinstance(value, dict) or not all(isinstance(item, str) for item in value):
                raise MemtoolError(f"`{kind}` must be a list", "write [a, b]", path, line)
            found[kind] = schema.split_list(kind, value) if isinstance(value, str) else value
        elif guess := schema.near_miss(kind, KINDS):
            raise MemtoolError(f"unknown key `{written}`", f"did you mean `{guess}`?", path, line)
    found["remotes"] = [projects.normalise(url) or url.lower() for url in found.get("remotes", [])]
    return found


def revise(path: str, data: bytes | None, identities: Identities, *, remove: bool = False) -> bytes:
    """The file with these identities added or removed."""
    recorded = parse(path, data or b"")
    text = files.decode(data or b"", path)
    written = {schema.canonical(key): key for key in yamltext.Parsed(text, path).values}
    for kind, values in identities.items():
        before = recorded.get(kind, [])
        after = [v for v in dict.fromkeys([*before, *values]) if not (remove and v in values)]
        if after != before:
            text = yamltext.assign(text, (written.get(kind, kind),), after or None, path)
    return document.like(data or b"", text)
