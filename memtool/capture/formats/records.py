"""JSON Lines: a client's records, or one chat message a line."""

import json

from memtool.capture.formats.base import ROLES
from memtool.capture.formats.log import Log
from memtool.clients import known
from memtool.clients.records import Record, object_at, objects_at, string_at, text_of

# Where the usual shapes of a chat message have the speaker and the text.
_SPEAKER_KEYS = ("role", "sender", "from", "type")
_CONTENT_KEYS = ("content", "parts", "text", "value", "message")


class Records(Log):
    """Offers each record to every client's reader, as a file does not say who wrote it."""

    def __init__(self, path: str) -> None:
        super().__init__(path)
        self._clients = list(known.each())
        self._has_records = False
        self._has_known_records = False

    def feed(self, data: bytes, line: int, start: int) -> bool:
        try:
            record = json.loads(data.decode().removeprefix("\ufeff"))
        except (ValueError, RecursionError):
            return not data.strip()

        self._has_records = True
        if isinstance(record, dict) and not self.belongs_to_subagent:
            self.here = self.here._replace(line=line, start=start, end=start + len(data))
            self._read_common_fields(record)
            is_known = self._read(record)
            self._has_known_records |= is_known
        return True

    def is_unknown(self) -> bool:
        return self._has_records and not self._has_known_records

    def _read_common_fields(self, record: Record) -> None:
        self.at_time(record.get("timestamp") or record.get("created_at"))
        self.in_session(string_at(record, "sessionId"))
        self.in_folder(string_at(record, "cwd"))
        if string_at(record, "uuid"):
            self.has_origin(f"{record['uuid']} {record.get('timestamp')}")
        record_id = string_at(record, "uuid") or string_at(record, "id")
        if record_id:
            self.lines.setdefault(record_id, self.here.line)

    def _read(self, record: Record) -> bool:
        """Take in a record, and return whether its format is known."""
        for client in self._clients:
            if client.read_record(record, self):
                return True

        is_chat = False
        for message in objects_at(record, "messages") or [record]:
            role = ROLES.get(str(_first_value(message, _SPEAKER_KEYS)).strip().lower())
            if role:
                body = object_at(message, "message") or message
                self.said(role, text_of(_first_value(body, _CONTENT_KEYS)))
            if role or "role" in message:  # a system message is left out, but is known
                is_chat = True
        return is_chat


def _first_value(record: Record, keys: tuple[str, ...]) -> object:
    for key in keys:
        if record.get(key):
            return record[key]
    return ""
