"""Merge two versions of one file. No result ever holds conflict markers."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from memtool import dates, files
from memtool.errors import MemtoolError
from memtool.format import document, schema, yamltext
from memtool.git import objects
from memtool.git.repo import Repo
from memtool.store import projects

_STATUSES = ("candidate", "active", "archived", "superseded")
_LISTS = (
    *("tags", "cues", "paths", "commands", "supersedes", "superseded_by", "conflicts_with"),
    *projects.KINDS,
)


class Clash(MemtoolError):
    """The two sides changed the same thing differently."""


def pick(base: Any, ours: Any, theirs: Any) -> Any:
    """The value of the side that changed. If both changed it differently, raise `Clash`."""
    if ours in (base, theirs):
        return theirs
    if theirs == base:
        return ours
    raise Clash("both sides changed it")


def lines(repo: Repo, base: bytes, ours: bytes, theirs: bytes) -> bytes:
    if len({base, ours, theirs}) < 3:
        return bytes(pick(base, ours, theirs))
    with objects.scratch(repo) as folder:
        paths = [folder / name for name in ("ours", "base", "theirs")]
        for path, data in zip(paths, (ours, base, theirs), strict=True):
            path.write_bytes(data)
        if merged := repo.query("merge-file", "--stdout", *map(str, paths), check=False):
            return merged
    raise Clash("both sides changed the same lines")


def settings(path: str, base: bytes, ours: bytes, theirs: bytes) -> tuple[bytes, list[str]]:
    """Merge a YAML file key by key, and list the keys that clashed. The remote wins those."""
    text, clashes = _keys(path, *(files.decode(data, path) for data in (base, ours, theirs)))
    return document.like(theirs, text), clashes


def memory(repo: Repo, path: str, base: bytes, ours: bytes, theirs: bytes) -> tuple[bytes, bool]:
    """A memory merged field by field and line by line, and whether something clashed.

    Where the sides clash, the remote's version is used.
    """
    parts = [document.split(files.decode(data, path), path) for data in (base, ours, theirs)]
    header, clashes = _keys(path, *(part.header for part in parts))
    try:
        body = lines(repo, *(f"{part.body.rstrip()}\n".encode() for part in parts)).decode()
    except Clash:
        body, clashes = parts[2].body, [*clashes, "text"]
    merged = "".join(parts[2]._replace(header=header, body=body))
    return document.like(theirs, merged), bool(clashes)


def _keys(path: str, base: str, ours: str, theirs: str) -> tuple[str, list[str]]:
    sides = [dict(_flat(yamltext.Parsed(text, path).values)) for text in (base, ours, theirs)]
    text, clashes = theirs, []
    for name in sides[0] | sides[1]:
        found = [side.get(name, ((), None)) for side in sides]
        try:
            value = _value(name[-1], *(value for _, value in found))
        except Clash:
            clashes.append(".".join(name))
            continue
        if value != found[2][1]:
            text = yamltext.assign(text, found[2][0] or found[1][0], _typed(value), path)
    return text, clashes


def _flat(values: dict[str, Any], parent: yamltext.Key = ()) -> Iterator[tuple[yamltext.Key, Any]]:
    """Each key as the schemas spell it, with how it is written and its value."""
    for written, value in values.items():
        key = (*parent, written)
        if isinstance(value, dict):
            yield from _flat(value, key)
        else:
            yield tuple(map(schema.canonical, key)), (key, value)


def _value(name: str, base: Any, ours: Any, theirs: Any) -> Any:
    try:
        return pick(base, ours, theirs)
    except Clash:
        both = [str(side) for side in (ours, theirs) if side]
        try:
            if name in _LISTS:
                was, *now = (schema.split_list(name, side or ()) for side in (base, theirs, ours))
                items = dict.fromkeys([*now[0], *now[1]])
                return [i for i in items if i not in was or (i in now[0] and i in now[1])] or None
            if name == "updated":
                return max(both, key=lambda at: dates.timestamp(dates.resolve(at, direction=-1)))
            if name == "status":
                return max(both, key=lambda status: _STATUSES.index(status.strip().lower()))
        except (ValueError, TypeError):
            raise Clash("a value is not valid") from None
        if name == "reason":
            return "; ".join(both)
        raise


def _typed(value: Any) -> Any:
    """Scalars are read as text; a number or a boolean is written back without quotes."""
    if not isinstance(value, str):
        return value
    for kind in (int, float):
        with suppress(ValueError):
            if str(kind(value)) == value:
                return kind(value)
    return {"true": True, "false": False}.get(value, value)
