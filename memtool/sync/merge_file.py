"""Merge two versions of one file. No result ever holds conflict markers."""

from contextlib import suppress
from typing import Any, NamedTuple

from memtool import dates, files
from memtool.errors import MemtoolError
from memtool.format import document, field_rules, yamltext
from memtool.format.yamltext import Key
from memtool.git import objects
from memtool.git.repo import Repo
from memtool.store import projects

_STATUS_ORDER = ("candidate", "active", "archived", "superseded")  # from the earliest in its life


class Clash(MemtoolError):
    """The two sides changed the same thing differently."""


class _Entry(NamedTuple):
    """One value of a YAML mapping, with its key as it is spelled there."""

    key: Key
    value: Any


_ABSENT = _Entry((), None)


def pick(base: Any, ours: Any, theirs: Any) -> Any:
    """Return the value of the side that changed. If both changed it differently, raise `Clash`."""
    if ours in (base, theirs):
        return theirs
    if theirs == base:
        return ours
    raise Clash("both sides changed it")


def lines(repo: Repo, base: bytes, ours: bytes, theirs: bytes) -> bytes:
    """Merge a text line by line, as git does. If both sides changed a line, raise `Clash`."""
    with suppress(Clash):
        return bytes(pick(base, ours, theirs))
    with objects.scratch(repo) as folder:
        paths = []
        for name, data in (("ours", ours), ("base", base), ("theirs", theirs)):
            (folder / name).write_bytes(data)
            paths.append(str(folder / name))
        merged = repo.query("merge-file", "--stdout", *paths, check=False)
    if not merged:  # git failed, which it does for a conflict
        raise Clash("both sides changed the same lines")
    return merged


def settings(path: str, base: bytes, ours: bytes, theirs: bytes) -> tuple[bytes, list[str]]:
    """Merge a YAML file key by key, and list the keys that clashed. The remote wins those."""
    base_text = files.decode(base, path)
    our_text = files.decode(ours, path)
    their_text = files.decode(theirs, path)
    text, clashes = _merge_yaml(path, base_text, our_text, their_text)
    return document.encode_like(theirs, text), clashes


def memory(repo: Repo, path: str, base: bytes, ours: bytes, theirs: bytes) -> tuple[bytes, bool]:
    """Merge a memory field by field and line by line, and say whether something clashed.

    Where the sides clash, the remote's version is used.
    """
    base_parts = document.split(files.decode(base, path), path)
    our_parts = document.split(files.decode(ours, path), path)
    their_parts = document.split(files.decode(theirs, path), path)
    header, clashes = _merge_yaml(path, base_parts.header, our_parts.header, their_parts.header)
    try:
        body = lines(repo, _body(base_parts), _body(our_parts), _body(their_parts)).decode()
    except Clash:
        body = their_parts.body
        clashes.append("text")
    merged = "".join(their_parts._replace(header=header, body=body))
    return document.encode_like(theirs, merged), bool(clashes)


def _body(parts: document.Parts) -> bytes:
    """Return the body with exactly one final line end, so that editors' habits do not clash."""
    return f"{parts.body.rstrip()}\n".encode()


def _merge_yaml(path: str, base: str, ours: str, theirs: str) -> tuple[str, list[str]]:
    """Apply our changes to their text, and return it with the names of the keys that clashed."""
    base_entries = _entries(yamltext.Parsed(base, path).values)
    our_entries = _entries(yamltext.Parsed(ours, path).values)
    their_entries = _entries(yamltext.Parsed(theirs, path).values)

    text = theirs
    clashes = []
    for key in base_entries | our_entries:  # a key that only they have is in their text already
        original = base_entries.get(key, _ABSENT)
        our = our_entries.get(key, _ABSENT)
        their = their_entries.get(key, _ABSENT)
        try:
            value = _merge_value(key[-1], original.value, our.value, their.value)
        except Clash:
            clashes.append(".".join(key))
            continue
        if value != their.value:
            text = yamltext.assign(text, their.key or our.key, _typed(value), path)
    return text, clashes


def _entries(values: dict[str, Any], parent: Key = ()) -> dict[Key, _Entry]:
    """Return the values of a nested mapping, by their keys as the schemas spell them."""
    entries = {}
    for written, value in values.items():
        key = (*parent, written)
        if isinstance(value, dict):
            entries.update(_entries(value, key))
        else:
            entries[yamltext.canonical_key(key)] = _Entry(key, value)
    return entries


def _merge_value(name: str, base: Any, ours: Any, theirs: Any) -> Any:
    """Return the merged value of one key, or None to remove it. Raise `Clash` if there is none."""
    with suppress(Clash):
        return pick(base, ours, theirs)

    how = _sync_rule(name)
    both = [str(side) for side in (ours, theirs) if side]
    try:
        if how == "union":
            return _merge_list(name, base, ours, theirs) or None
        if how == "latest":
            return max(both, key=lambda date: dates.timestamp(dates.resolve(date, direction=-1)))
        if how == "furthest":
            return max(both, key=lambda status: _STATUS_ORDER.index(status.strip().lower()))
    except (ValueError, TypeError):
        raise Clash("a value is not valid") from None
    if how == "either":
        return max(both)  # any will do, as long as every machine takes the same one
    if how == "join":
        return "; ".join(both)
    raise Clash("both sides changed it")


def _sync_rule(name: str) -> field_rules.Sync:
    if name in projects.KINDS:  # the lists of a project.yaml
        return "union"
    rule = field_rules.rules().get(name)
    return rule.sync if rule else "clash"


def _merge_list(name: str, base: Any, ours: Any, theirs: Any) -> list[str]:
    """Return the list with what either side added, and without what either side removed."""
    base_items = field_rules.split_list(name, base or ())
    our_items = field_rules.split_list(name, ours or ())
    their_items = field_rules.split_list(name, theirs or ())
    merged = []
    for item in field_rules.union(their_items, our_items):
        was_added = item not in base_items
        was_kept = item in our_items and item in their_items
        if was_added or was_kept:
            merged.append(item)
    return merged


def _typed(value: Any) -> Any:
    """Turn a scalar, which is read as text, back into a number or boolean if it looks like one.

    Otherwise it would be written with quotes.
    """
    if not isinstance(value, str):
        return value
    for kind in (int, float):
        with suppress(ValueError):
            if str(kind(value)) == value:
                return kind(value)
    return {"true": True, "false": False}.get(value, value)
