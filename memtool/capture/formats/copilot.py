"""Copilot CLI's events."""

from memtool.capture.formats.log import Log, Record, part, word
from memtool.capture.turns import ASSISTANT, USER


def read(log: Log, record: Record) -> bool:
    kind, data = record.get("type"), part(record, "data")
    if kind == "session.start":
        log.session = log.session or word(data, "sessionId")
        log.move(word(part(data, "context"), "cwd"))
    elif kind not in ("user.message", "assistant.message"):
        return False
    elif not (record.get("agentId") or data.get("parentToolCallId")):  # not a subagent's
        is_typed = data.get("source", USER) == USER
        if kind == "assistant.message" or is_typed:
            log.say(USER if kind == "user.message" else ASSISTANT, data.get("content"))
    return True
