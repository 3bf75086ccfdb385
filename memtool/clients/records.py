"""What a client's transcript reader works with: JSON records, and the listener that it reports to.

Transcripts are undocumented and change between versions, so a value of an unexpected type is
treated as absent.
"""

from __future__ import annotations

TYPE_CHECKING = False  # importing typing would slow every hook call
if TYPE_CHECKING:
    from typing import Any

Record = dict[str, "Any"]

USER = "user"
ASSISTANT = "assistant"
_TEXT_BLOCKS = ("text", "Text", "input_text", "output_text")


class Listener:
    """Is told what the records of a transcript say. A subclass overrides what it needs.

    A reader need not report a record's own `timestamp`, `cwd`, `sessionId` and `uuid` or `id`:
    capture reads those from every record.
    """

    def __init__(self, path: str) -> None:
        self.path = path  # of the transcript

    def said(self, role: str, text: str, parent: str | None = None) -> None:
        """The user or the assistant said this.

        In a transcript that can branch, `parent` is the id of the record that this one follows,
        and is empty for the first. In any other it is None.
        """

    def queued(self, text: str) -> None:
        """The user typed this while the assistant was working."""

    def command_started(self, call_id: str, command: str) -> None:
        """The assistant started a shell command."""

    def call_ended(self, call_id: str, *, failed: bool, output: str) -> None:
        """A tool call ended. It may or may not be one of those commands."""

    def saved_note(self, text: str, source: str = "") -> None:
        """The assistant wrote this in its built-in memory, under the name `source`."""

    def touched_file(self, path: str) -> None:
        """The assistant read or changed this file."""

    def in_folder(self, folder: str) -> None:
        """The work is done in this folder from here on."""

    def at_time(self, when: object) -> None:
        """What follows happened at this time: ISO text, or seconds or milliseconds since 1970."""

    def in_session(self, session: str) -> None:
        """The conversation has this id."""

    def on_branch(self, branch: str) -> None:
        """This git branch is checked out."""

    def in_repository(self, remote: str, commit: str) -> None:
        """The repository has this URL and is at this commit. Either may be empty."""

    def has_origin(self, origin: str) -> None:
        """What follows has this mark, which a fork's copy of it keeps and nothing else has."""

    def is_subagent(self) -> None:
        """The whole transcript is a subagent's, so its prompts were written by a model."""

    def rewound_to(self, record_id: str) -> None:
        """The user took back this record, and everything after it."""

    def took_back_prompts(self, count: int) -> None:
        """The user took back this many of the last prompts, with their replies."""

    def restarted(self) -> None:
        """The messages that follow replace all the earlier ones."""


def object_at(record: Record, *keys: str) -> Record:
    """Return the object that these keys lead to, or an empty one."""
    for key in keys:
        value = record.get(key)
        if not isinstance(value, dict):
            return {}
        record = value
    return record


def objects_at(record: Record, key: str) -> list[Record]:
    """Return the objects in the list under this key."""
    value = record.get(key)
    if not isinstance(value, list):
        return []
    return [item for item in value if isinstance(item, dict)]


def string_at(record: Record, key: str) -> str:
    """Return the string under this key, or an empty one."""
    value = record.get(key)
    if not isinstance(value, str):
        return ""
    return value


def text_of(content: object) -> str:
    """Return the text of a message, whose content is a string, a block or a list of them."""
    if isinstance(content, dict):
        content = content.get("parts", [content])
    if isinstance(content, str):
        return content
    if not isinstance(content, list):
        return ""

    texts = []
    for block in content:
        if isinstance(block, str):
            texts.append(block)
        elif isinstance(block, dict) and _is_text(block):
            texts.append(string_at(block, "text"))
    return "\n".join(texts)


def _is_text(block: Record) -> bool:
    return block.get("type", "text") in _TEXT_BLOCKS and not block.get("thought")
