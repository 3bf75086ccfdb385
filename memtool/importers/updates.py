"""Decide how an imported memory follows its source. This module writes nothing.

For the text, the status and the pin, the memory's key says what the last import wrote. Each takes
the source's new value only if the memory still has that old one, so the user's own changes stay.
"""

import os
from collections.abc import Set
from typing import Any, NamedTuple

from memtool import secrets
from memtool.importers.entry import Entry
from memtool.importers.keys import ImportKey, Keys
from memtool.importers.kinds import DOCUMENT_SUFFIXES
from memtool.importers.location import Location
from memtool.importers.stored import ImportedMemory
from memtool.store import lifecycle

# How a `source` ends if an import wrote it. `rules` is for `.cursorrules` and its like.
_FILE_ENDINGS = (*DOCUMENT_SUFFIXES, ".txt", "rules")


class Update(NamedTuple):
    """The changes to a memory's fields, which may be none, and its new text, if it gets one."""

    fields: dict[str, Any]
    text: str | None
    # Whether the source and the user both changed the text. The user's is kept.
    has_conflict: bool


def decide(
    entry: Entry, key: ImportKey, imported: ImportedMemory, keys: Keys, origins: Set[str]
) -> Update:
    """Return the update for an entry's memory. `origins` are those of all this import's entries."""
    memory = imported.memory
    old_key = imported.key
    new_key = old_key._replace(pinned=was_pinned_by_import(entry, imported))
    fields: dict[str, Any] = {}
    text = None
    has_conflict = False

    if key.content != old_key.content:
        if keys.has_content(memory, old_key.content) or keys.has_content(memory, key.content):
            text = entry.text
            fields["title"] = entry.fields.get("title")
            fields["paths"] = entry.paths or None
            new_key = new_key._replace(content=key.content)
        else:
            has_conflict = True

    # A record that is read without its successor looks current, so a replacement is never undone.
    may_follow_status = memory.status == old_key.status and not memory.superseded_by
    if may_follow_status and key.status != memory.status:
        fields["status"] = key.status
        new_key = new_key._replace(status=key.status)

    if memory.pinned == new_key.pinned and key.pinned != memory.pinned:
        fields["pinned"] = key.pinned or None  # None removes the line
        new_key = new_key._replace(pinned=key.pinned)

    if key.origin != old_key.origin:
        # If this import read the old file too, then the entry has left it for another.
        left_old_file = old_key.origin in origins
        if left_old_file or _file_has_moved(entry, memory.source or "", keys.location):
            fields["source"] = keys.source_field(entry)
            new_key = new_key._replace(origin=key.origin)

    if old_key.is_from_first_release:
        fields |= _first_release_corrections(entry, imported, keys)
    if fields:
        fields["import_key"] = str(new_key)
    return Update(fields, text, has_conflict)


def was_pinned_by_import(entry: Entry, imported: ImportedMemory) -> bool:
    """Return whether the last import left a memory pinned."""
    if imported.key.pinned is None:
        return entry.asks_for_pin  # the first release gave every pin that was asked for
    return imported.key.pinned


def _file_has_moved(entry: Entry, old_source: str, location: Location) -> bool:
    """Return whether an entry's file is the old one in a new place, and not a copy of it."""
    if not old_source.lower().endswith(_FILE_ENDINGS):
        return False  # the user has set a `source` of their own
    old_places = set(location.possible_files(old_source))
    if not location.in_repository:
        old_places.discard(entry.source.file)  # a folder that was moved may have kept its name
    return not any(os.path.lexists(file) for file in old_places)


def _first_release_corrections(
    entry: Entry, imported: ImportedMemory, keys: Keys
) -> dict[str, Any]:
    """Return the fields that the first release got wrong."""
    memory = imported.memory
    fields = {}
    # It wrote the file's label, by which the hook cannot tell whether a client loads the file.
    if memory.source == secrets.mask(entry.source.label):
        fields["source"] = keys.source_field(entry)
    # It dated a record by its file's time, even where the record or git has an earlier date.
    created = entry.fields["created"]
    has_real_date = created != entry.source.file_time
    has_time_of_day = "T" in memory.created
    if has_real_date and has_time_of_day and created < memory.created:
        fields["created"] = created
    return lifecycle.differences(memory, fields)
