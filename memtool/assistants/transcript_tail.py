"""What a client has added to its transcript since the hook last looked. Nothing here writes.

The caller keeps a cursor between events. It is a JSON object, and is empty at first:

    path      the transcript that the rest is about
    read      how many bytes have been read
    prompt    the offset of the last prompt's record, or -1
    asked     how many bytes had been read when the hook last answered a prompt
    given     for each memory's id, how many bytes had been read when it was given
    reply_id  in a database, the id of the last reply that was read
"""

from __future__ import annotations

import json
import mmap
import os
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from memtool.clients import known
from memtool.clients.client import Client
from memtool.clients.records import ASSISTANT, Listener, Record
from memtool.errors import MemtoolError

if TYPE_CHECKING:
    from memtool.clients.database import Database

_MAX_BYTES = 2**19  # that are parsed for one event


class NewInTranscript:
    def __init__(self, cursor: Record) -> None:
        self.reply = ""  # what the assistant said last
        self.failed: set[str] = set()  # the ids of tool calls that failed
        self.compacted = False  # the context was compacted, and no event said so
        self.taken_back: list[str] = []  # the memories that a rewind removed from the context
        self.cursor = cursor

    def next_cursor(self, given: Iterable[str], *, prompt: bool) -> Record:
        """Return the cursor to keep, once these memories are given for a prompt or other event."""
        if not self.cursor:
            return {}
        cursor = dict(self.cursor)
        cursor["given"] = cursor["given"] | dict.fromkeys(given, cursor["read"])
        if prompt:
            cursor["asked"] = cursor["read"]
        return cursor


def read_tail(
    path: str, client_name: str | None, cursor: Record, *, resumed: bool = False
) -> NewInTranscript:
    """Return what is new after the cursor. A transcript that cannot be read has nothing new.

    `resumed` says that the client has just resumed this conversation.
    """
    if not path:
        return NewInTranscript({})
    if cursor.get("path") != path:
        cursor = {"path": path, "read": 0, "prompt": -1, "asked": 0, "given": {}}

    client = known.get(client_name)
    new = NewInTranscript(dict(cursor))
    reader = _TailReader(path, client, new)
    database = client.database()
    with suppress(OSError, ValueError, MemtoolError):
        if database and database.session_in(path):
            reader.read_database(database)
        elif resumed or os.path.getsize(path) != cursor["read"]:
            reader.read_file(resumed)
    return new


class _TailReader(Listener):
    """Gives the new records to the client's reader, and notes in `new` what it reports."""

    def __init__(self, path: str, client: Client, new: NewInTranscript) -> None:
        super().__init__(path)
        self._client = client
        self._new = new
        self._cursor = new.cursor
        self._data: bytes | mmap.mmap = b""  # the whole file
        self._offset = 0  # of the record that is being read

    def read_database(self, database: Database) -> None:
        session = database.session_in(self.path)
        reply = ""
        for record in database.latest_records(session, self._cursor.get("reply_id", "")):
            self._new.reply = ""
            self._client.read_record(record, self)
            if self._new.reply:
                reply = self._new.reply
                self._cursor["reply_id"] = record["id"]
        self._new.reply = reply

    def read_file(self, resumed: bool) -> None:
        with (
            open(self.path, "rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
        ):
            self._data = data
            self._read_new_lines()
            if resumed:
                record_id = self._client.resumed_at()
                if record_id:
                    self._take_back(after=self._offset_of(record_id), before=len(data) + 1)

    def _read_new_lines(self) -> None:
        start = self._cursor["read"]
        end = self._data.rfind(b"\n") + 1  # the client may be in the middle of a line
        if start > end:  # the file was rewritten
            start = 0
        self._cursor["read"] = end

        mark = self._client.compaction_mark
        if mark and self._data.find(mark, start, end) >= 0:
            self._new.compacted = True

        self._offset = max(start, end - _MAX_BYTES)
        for line in self._data[self._offset : end].split(b"\n"):
            if line and self._client.hook_needs(line):
                self._read_line(line)
            self._offset += len(line) + 1

    def _read_line(self, line: bytes) -> None:
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            return
        if not isinstance(record, dict):
            return
        if self._client.name:
            self._client.read_record(record, self)
            return
        # A hook that was written by hand may not say whose transcript this is.
        for client in known.each():
            if client.read_record(record, self):
                return

    def said(self, role: str, text: str, parent: str | None = None) -> None:
        if role == ASSISTANT:
            self._new.reply = text.strip() or self._new.reply
        elif parent is not None:
            self._follow_branch(parent)

    def call_ended(self, call_id: str, *, failed: bool, output: str) -> None:
        if failed and call_id:
            self._new.failed.add(call_id)

    def rewound_to(self, record_id: str) -> None:
        # It is safe to give a memory twice, so everything so far counts as taken back.
        self._take_back(after=0, before=self._offset + 1)

    def took_back_prompts(self, count: int) -> None:
        self._take_back(after=0, before=self._offset + 1)

    def _follow_branch(self, parent: str) -> None:
        """A prompt whose parent is from before the last prompt has replaced that prompt."""
        last_prompt = self._cursor["prompt"]
        self._cursor["prompt"] = self._offset
        if last_prompt < 0:
            return
        if not parent:
            self._take_back(after=0, before=self._cursor["asked"])
        elif self._offset_of(parent, start=last_prompt) < 0:
            self._take_back(after=self._offset_of(parent), before=self._cursor["asked"])

    def _take_back(self, after: int, before: int) -> None:
        """Note that the memories given between these offsets have left the context."""
        self._new.reply = ""
        if after < 0:  # the record that was rewound to is not in this file
            return
        kept = {}
        for memory_id, offset in self._cursor["given"].items():
            if after < offset < before:
                self._new.taken_back.append(memory_id)
            else:
                kept[memory_id] = offset
        self._cursor["given"] = kept

    def _offset_of(self, record_id: str, start: int = 0) -> int:
        """Return where the record with this id is, or -1."""
        offset = self._data.find(f'"uuid":"{record_id}"'.encode(), start)
        if offset < 0:
            offset = self._data.find(f'"uuid": "{record_id}"'.encode(), start)
        return offset
