"""The fields that a memory's page prints. The search index is made from the same list."""

from collections.abc import Sequence
from typing import NamedTuple

from memtool.format import field_rules
from memtool.site.graph import Node
from memtool.site.words import Translate

# The lists that have a place of their own on the page.
_PLACED_LISTS = ("tags", "cues", "commands", "paths")


class Field(NamedTuple):
    """A label, in English, and the values that are printed under it."""

    label: str
    values: Sequence[str]
    is_code: bool = False


def panels(node: Node, _: Translate) -> dict[str, list[Field]]:
    """Return the fields that have a value, under the heading of their panel."""
    heading = "When it comes up" if node.live else "When it came up"
    found = {heading: _triggers(node, _), "Details": _details(node, _)}
    for heading, fields in found.items():
        found[heading] = [field for field in fields if field.values]
    return found


def _triggers(node: Node, _: Translate) -> list[Field]:
    memory = node.memory
    fields = []
    if memory.pinned and node.live:
        fields.append(_single("Pinned", _("At the start of every conversation")))
    fields.append(Field("Cues", memory.cues))
    fields.append(Field("Commands", memory.commands, is_code=True))
    if memory.guard and node.live:
        fields.append(_single("Guard", _("Each matching command or edit is held once")))
    fields.append(Field("Code", memory.paths, is_code=True))
    for name in field_rules.label_lists():
        if name not in _PLACED_LISTS:
            fields.append(Field(name.capitalize(), getattr(memory, name), is_code=True))
    return fields


def _details(node: Node, _: Translate) -> list[Field]:
    memory = node.memory
    return [
        _single("Importance", _(memory.importance)),
        _single("Created", memory.created[:10]),
        _single("Updated", node.updated[:10]),
        _single("Expires", (memory.expires or "")[:16].replace("T", " ")),
        _single("Verified at", (memory.verified_at or "")[:12], is_code=True),
        _single("Only for", memory.user),
        _single("Source", memory.source),
        _single("Session", memory.session),
        _single("ID", memory.id),
        _single("File", f"{memory.name}.md"),
    ]


def _single(label: str, value: str | None, *, is_code: bool = False) -> Field:
    """Return a field with one value, or with none if the value is empty."""
    return Field(label, [value] if value else [], is_code)
