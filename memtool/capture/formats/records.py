"""JSON Lines: a client's records, or one chat message a line."""

import json

from memtool.capture.formats import claude, codex, copilot, gemini, opencode
from memtool.capture.formats.log import Log, Record, parts, word
from memtool.capture.turns import Turn, moment


def _chat(log: Log, record: Record) -> bool:
    messages = parts(record, "messages") or [record]
    return any([log.message(message) or "role" in message for message in messages])  # noqa: C419


# Each takes a record into the log and says so, or leaves a record that is not its client's.
READERS = (claude.read, codex.read, gemini.read, copilot.read, opencode.read, _chat)


class Records(Log):
    def feed(self, data: bytes, line: int, start: int) -> bool:
        try:
            record = json.loads(data.decode().removeprefix("\ufeff"))
        except (ValueError, RecursionError):
            return not data.strip()
        is_known = isinstance(record, dict) and self._take(record, line, start, start + len(data))
        self.is_foreign = not is_known and self.is_foreign is not False
        return True

    def _take(self, record: Record, line: int, start: int, end: int) -> bool:
        if self.is_subagent:
            return True
        written = record.get("timestamp") or record.get("created_at")
        self.here = Turn("", "", line, start, end, moment(written) if written else self.here.time)
        self.session = self.session or word(record, "sessionId")
        self.move(word(record, "cwd"))
        if key := word(record, "uuid") or word(record, "id"):
            self.lines.setdefault(key, line)
        return any(read(self, record) for read in READERS)
