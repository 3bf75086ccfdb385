"""Claude Code's records. Qwen Code's have the same outline."""

import re

from memtool.capture.formats.log import Log, Record, part, parts, text_of, word
from memtool.capture.turns import ASSISTANT, USER
from memtool.clients.folders import CLAUDE_MEMORY

_OWN_KEYS = ("parentUuid", "leafUuid", "isSidechain", "isSnapshotUpdate", "isMeta", "toolUseResult")
_OWN_TYPES = (
    *("queue-operation", "attachment", "last-prompt", "file-history-snapshot", "permission-mode"),
    *("custom-title", "ai-title", "cost-state"),
)
_NOT_SAID = ("isSidechain", "isMeta", "isCompactSummary", "isApiErrorMessage", "toolUseResult")
_TASK_RECORD = re.compile(r'\s*\{\s*"task_id"')
_ACCEPTED_PLAN = "Implement the following plan:"  # the client's words, before the assistant's
_NOTE = re.compile(r"[/\\]projects[/\\][^/\\]+[/\\]memory[/\\](?!MEMORY\.md)([^/\\]+\.md)$")


def read(log: Log, record: Record) -> bool:
    kind, attachment = word(record, "type"), part(record, "attachment")
    is_ours = kind in _OWN_TYPES or any(key in record for key in _OWN_KEYS)
    if not (is_ours or (kind in (USER, ASSISTANT) and "message" in record)):
        return False
    log.branch = word(record, "gitBranch") or log.branch
    if kind == "queue-operation" and record.get("operation") == "enqueue":
        _enqueue(log, record.get("content"))
    elif attachment.get("type") == "queued_command":
        if attachment.get("commandMode", "prompt") == "prompt" and _is_said(record, attachment):
            _enqueue(log, attachment.get("prompt"))
    elif _is_said(record):
        text = text_of(part(record, "message").get("content"))
        if kind == USER and text.startswith(_ACCEPTED_PLAN):
            log.say(ASSISTANT, text.removeprefix(_ACCEPTED_PLAN))
            log.say(USER, "Go ahead.")
        elif not _TASK_RECORD.match(text):
            log.message(record)
    for block in parts(part(record, "message"), "content"):
        log.move(file=word(part(block, "input"), "file_path"))
        if not record.get("isSidechain"):
            _tool(log, block)
    return True


def _enqueue(log: Log, content: object) -> None:
    if not _TASK_RECORD.match(text_of(content)):
        log.enqueue(content)


def _is_said(*records: Record) -> bool:
    """Tool results, commands and notifications are filed under `user` too."""
    return not any(
        any(map(record.get, _NOT_SAID))
        or record.get("promptSource") == "system"
        or (record.get("type") == USER and record.get("provenance", "real_user") != "real_user")
        or part(record, "origin").get("kind", "human") != "human"
        for record in records
    )


def _tool(log: Log, block: Record) -> None:
    given = part(block, "input")
    if command := log.running.pop(word(block, "tool_use_id"), ""):
        log.ran(command, failed=block.get("is_error") is True, output=text_of(block.get("content")))
    elif block.get("name") in ("Bash", "PowerShell"):
        log.running[word(block, "id")] = word(given, "command")
    elif note := _NOTE.search(word(given, "file_path")):
        log.saved(word(given, "content") or word(given, "new_string"), CLAUDE_MEMORY + note[1])
