"""How each field of a memory behaves. This is the only module that reads these rules.

They are the `x-` keys of the field's entry in schema/memory.schema.json:

x-merge      What happens when a memory takes in a repeat of itself or an accepted candidate.
             `union` adds the new items to the list, `replace` takes the new value, and `keep`
             ignores it.
x-sync       What sync does when two machines changed the field differently. `union` applies the
             additions and removals of both, `latest` takes the later date, `furthest` takes the
             later status, `either` takes one of the two, `join` keeps both texts, and `clash`
             starts a dispute.
x-inherit    Whether a replacement starts with the value of the memory that it replaces.
x-share      Whether the value goes to a team with the memory: `always`, `never`, only if it is a
             `url`, or only those `links` that lead to a memory of that team.
x-set-by     Who may set it without the user's approval: the `user`, an `assistant` through its
             tools, the `model` of capture and enrich, and `import`.
x-locked-by  Optional. While this other field is set, only the user may change the field.
x-split      For a list, how typed text is cut into items. See `_SEPARATORS`.
x-lenient    Required for a new field, as stored files may already use its name in another way.
             A value that does not fit is then ignored, where otherwise it is an error.
x-flag       Optional. The field has a flag on `add`, `supersede` and `update`, with this `help`,
             `metavar` and `alias`.
"""

import json
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from typing import Any, Literal, NamedTuple

from memtool import files
from memtool.format.memory import Memory

Actor = Literal["user", "assistant", "model", "import"]
Merge = Literal["union", "replace", "keep"]
Sync = Literal["union", "latest", "furthest", "either", "join", "clash"]
Share = Literal["always", "never", "url", "links"]
Split = Literal["commas", "tags", "phrases", "never"]

_COMMA = r"[,，、;；]"
# For each kind of list: what separates the items in one text, and within an item of a list.
# The kind `never` is not here. Its items are kept exactly as typed, as regular expressions must be.
_SEPARATORS = {
    "commas": (_COMMA + r"(?![^{}]{0,200}})",) * 2,  # not in braces: `*.{ts,js}` is one glob
    "tags": (_COMMA + r"|\s#",) * 2,
    "phrases": (_COMMA, r"\n"),
}


class Rule(NamedTuple):
    """One field's entry in the schema."""

    name: str
    type: str  # `string`, `boolean` or `array`
    format: str | None
    choices: Sequence[str]
    merge: Merge
    sync: Sync
    inherit: bool
    share: Share
    set_by: Sequence[Actor]
    locked_by: str | None
    split: Split | None
    flag: Mapping[str, str] | None


@cache
def rules() -> dict[str, Rule]:
    """Return every field's rule by its name, in the schema's order."""
    schema = json.loads((files.packaged("schema") / "memory.schema.json").read_bytes())
    found = {}
    for name, entry in schema["properties"].items():
        found[name] = Rule(
            name=name,
            type=entry.get("type", "string"),
            format=entry.get("format"),
            choices=entry.get("enum", ()),
            merge=entry["x-merge"],
            sync=entry["x-sync"],
            inherit=entry["x-inherit"],
            share=entry["x-share"],
            set_by=entry["x-set-by"],
            locked_by=entry.get("x-locked-by"),
            split=entry.get("x-split"),
            flag=entry.get("x-flag"),
        )
    return found


def label_lists() -> list[str]:
    """Return the names of the lists that describe a memory and grow in a merge, such as `tags`."""
    return [rule.name for rule in rules().values() if rule.merge == "union"]


def split_list(name: str, value: str | Iterable[str]) -> list[str]:
    """Return the distinct items of a list field, given as one text or as several.

    A `name` that is not a list field of the schema is split at commas.
    """
    kind: Split = "commas"
    if name in rules():
        kind = rules()[name].split or "commas"
    parts = [value] if isinstance(value, str) else list(value)
    if kind == "never":
        return union(part for part in parts if part != "")

    in_text, in_item = _SEPARATORS[kind]
    separator = in_text if isinstance(value, str) else in_item
    items = []
    for part in parts:
        for piece in re.split(separator, part):
            item = piece.strip()
            if kind == "tags":
                item = item.removeprefix("#")
            if item:
                items.append(item)
    return union(items)


def union(*lists: Iterable[str]) -> list[str]:
    """Return the items of all the lists, each once, in the order in which they first appear."""
    items: list[str] = []
    for one_list in lists:
        items.extend(one_list)
    return list(dict.fromkeys(items))


def merged(memory: Memory, fields: Mapping[str, Any]) -> dict[str, Any]:
    """Return the values that `memory` gets when it takes in a repeat that has these fields."""
    values = {}
    for name in label_lists():
        if fields.get(name):
            values[name] = union(getattr(memory, name), fields[name])
    for rule in rules().values():
        if rule.merge == "replace" and rule.name in fields:
            values[rule.name] = fields[rule.name]
    return values


def merged_lists(memory: Memory, candidate: Memory) -> dict[str, list[str]]:
    """Return the lists of `memory` with a candidate's items added. A locked list gets none."""
    lists = {}
    for name in label_lists():
        lists[name] = list(getattr(memory, name))
        if not is_locked(name, memory):
            lists[name] = union(lists[name], getattr(candidate, name))
    return lists


def combined(memories: Sequence[Memory]) -> dict[str, Any]:
    """Return the lists and switches for one memory that takes the place of all these.

    It has every item of their lists, and each switch, such as `pinned`, that is on in any of them.
    """
    values: dict[str, Any] = {}
    for rule in rules().values():
        each = [getattr(memory, rule.name) for memory in memories]
        if rule.merge == "union":
            values[rule.name] = union(*each)
        elif rule.merge == "replace" and rule.type == "boolean":
            values[rule.name] = any(each)
    return values


def inherited(old: Memory) -> dict[str, Any]:
    """Return the fields that a replacement of `old` starts with."""
    fields = {}
    for rule in rules().values():
        if rule.inherit:
            fields[rule.name] = getattr(old, rule.name)
    if not old.commands and not old.forbid:
        fields["guard"] = False  # a hand-written file may have a guard with nothing to hold
    if old.session_only:
        fields["session"] = old.session  # `session_only` is not valid without it
    return fields


def is_locked(name: str, memory: Memory) -> bool:
    """Return whether only the user may change this field now, as with the commands of a guard."""
    lock = rules()[name].locked_by
    return lock is not None and bool(getattr(memory, lock))


def may_set(actor: Actor, name: str, memory: Memory | None = None) -> bool:
    """Return whether `actor` may set a field without the user's approval.

    `memory` is the stored memory that the value would change or replace, if there is one.
    """
    if name not in rules():
        return True  # other tools' keys mean nothing to memtool
    if actor != "user" and memory and is_locked(name, memory):
        return False
    return actor in rules()[name].set_by


def refused(actor: Actor, fields: Mapping[str, Any], memory: Memory | None = None) -> list[str]:
    """Return the names of the fields that have a value here, and that `actor` may not set."""
    names = []
    for name, value in fields.items():
        if value and not may_set(actor, name, memory):
            names.append(name)
    return names


def permitted(
    actor: Actor, fields: Mapping[str, Any], memory: Memory | None = None
) -> dict[str, Any]:
    """Return the fields without those that `actor` may not set."""
    return {name: value for name, value in fields.items() if may_set(actor, name, memory)}


def protected(actor: Actor, memory: Memory) -> dict[str, Any]:
    """Return the memory's lasting values that `actor` could not have set, such as a guard.

    If there are any, the actor must not replace or retire the memory without the user.
    """
    values = {}
    for rule in rules().values():
        value = getattr(memory, rule.name)
        if value and rule.inherit and actor not in rule.set_by:
            values[rule.name] = value
    return values


def shareable(fields: Mapping[str, Any], team_ids: Collection[str] = ()) -> dict[str, Any]:
    """Return those of the fields that may go to a team. Keys that are not fields never do.

    `team_ids` are the ids of the team's memories. A link goes only if it is one of them.
    """
    shared = {}
    for rule in rules().values():
        value = fields.get(rule.name)
        if not value or rule.share == "never":
            continue
        if rule.share == "url" and not value.startswith(("https://", "http://")):
            continue
        if rule.share == "links":
            if rule.type == "array":
                value = [link for link in value if link in team_ids]
            elif value not in team_ids:
                value = None
        if value:
            shared[rule.name] = value
    return shared
