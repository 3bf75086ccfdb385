"""Decide how an imported memory follows its source. This module writes nothing.

For the text, the status and the pin, the memory's key says what the last import wrote. Each takes
the source's new value only if the memory still has that old one, so the user's own changes stay.
"""

import os
from collections.abc import Set
from typing import Any, NamedTuple

from memtool import secrets
from memtool.git.repo import Repo
from memtool.importers import line_merge, stored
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
    # Whether the source and the user both changed the same line or note. The user's is kept.
    has_conflict: bool


def decide(
    entry: Entry,
    key: ImportKey,
    imported: ImportedMemory,
    keys: Keys,
    origins: Set[str],
    store: Repo,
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
            if entry.source.is_rules and memory.type == "fact":  # earlier releases guessed it
                fields["type"] = entry.fields["type"]
            new_key = new_key._replace(content=key.content, lines=())
        elif entry.source.is_rules and "\n" in entry.text:
            text, has_conflict = merged_text(entry, imported, store)
            lines = line_merge.line_hashes(entry.text)
            new_key = new_key._replace(content=key.content, lines=lines)
            fields["import_key"] = str(new_key)
        else:
            has_conflict = True

    # A record that is read without its successor looks current, so a replacement is never undone.
    may_follow_status = memory.status == old_key.status and not memory.superseded_by
    if may_follow_status and key.status != memory.status:
        fields["status"] = key.status
        fields["reason"] = entry.fields.get("reason")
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


def merged_text(entry: Entry, imported: ImportedMemory, store: Repo) -> line_merge.Merged:
    """Return a rule's new text with the edits that the user has made to its memory."""
    return line_merge.merge(_original_lines(imported, store), imported.memory.text, entry.text)


def users_lines(imported: ImportedMemory, store: Repo) -> list[str]:
    """Return the lines of a memory that the user wrote or reworded."""
    original = set(_original_lines(imported, store))
    text = imported.memory.text
    written = []
    for line, line_hash in zip(text.split("\n"), line_merge.line_hashes(text), strict=True):
        if line.strip() and line_hash not in original:
            written.append(line)
    return written


def _original_lines(imported: ImportedMemory, store: Repo) -> tuple[str, ...]:
    if imported.key.lines:
        return imported.key.lines
    return line_merge.line_hashes(stored.text_as_imported(store, imported).strip())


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
