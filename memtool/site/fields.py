"""The fields that a memory's page prints. The search index is made from the same list."""

from collections.abc import Sequence
from typing import NamedTuple

from memtool.site.graph import Node
from memtool.site.words import Translate


class Field(NamedTuple):
    label: str
    values: Sequence[str]
    is_code: bool = False


def panels(node: Node, _: Translate) -> dict[str, list[Field]]:
    """The fields that have a value, under the heading of their panel."""
    memory = node.memory

    def one(label: str, value: str | None, is_code: bool = False) -> Field:
        return Field(label, [value] if value else [], is_code)

    held = _("The first matching command of a conversation is held") if memory.guard else None
    found = {
        "When it comes up": [
            one("Pinned", _("At the start of every conversation") if memory.pinned else None),
            Field("Cues", memory.cues),
            Field("Commands", memory.commands, is_code=True),
            one("Guard", held),
            Field("Code", memory.paths, is_code=True),
        ],
        "Details": [
            one("Importance", _(memory.importance)),
            one("Created", memory.created[:10]),
            one("Updated", node.updated[:10]),
            one("Expires", memory.expires and memory.expires[:16].replace("T", " ")),
            one("Verified at", memory.verified_at and memory.verified_at[:12], is_code=True),
            one("Only for", memory.user),
            one("Source", memory.source),
            one("Session", memory.session),
            one("ID", memory.id),
            one("File", f"{memory.name}.md"),
        ],
    }
    return {title: [field for field in fields if field.values] for title, fields in found.items()}
