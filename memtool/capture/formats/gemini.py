"""Gemini CLI's records."""

import os
import re
from pathlib import Path

from memtool import files
from memtool.capture.formats.log import Log, Record, part, parts, word
from memtool.capture.turns import USER

_RESULT = re.compile(r"(?s)Output: (.*)\nExit Code: [1-9]")


def read(log: Log, record: Record) -> bool:
    if "projectHash" in record:
        log.is_subagent |= record.get("kind") == "subagent"
        log.move(project_of(Path(log.name)))
    elif target := word(record, "$rewindTo"):
        log.rewind(log.lines.get(target, log.here.line) - 1)
    elif "$set" in record:
        if "messages" in (changes := part(record, "$set")):
            log.turns.clear()
            for message in parts(changes, "messages"):
                _message(log, message)
    elif record.get("type") in (USER, "gemini") and "content" in record:
        _message(log, record)
    else:
        return False
    return True


def project_of(transcript: Path) -> str:
    """The folder in which a conversation was held. It is noted beside the `chats` folder."""
    return os.fsdecode(files.read(transcript.parent.parent / ".project_root") or b"").strip()


def _message(log: Log, record: Record) -> None:
    if record.get("type") == USER:
        # `content` also has the attached files, or a command's whole template.
        log.say(USER, record.get("displayContent") or record.get("content"))
        return
    log.message(record)
    for call in parts(record, "toolCalls"):
        if "result" in call and (key := word(call, "id")) not in log.lines:
            log.lines[key] = log.here.line  # a record is written again for each later call
            _tool(log, call)


def _tool(log: Log, call: Record) -> None:
    if call.get("name") == "save_memory":
        log.saved(word(part(call, "args"), "fact"))
    elif call.get("name") == "run_shell_command" and call.get("status") == "success":
        responses = (part(part(r, "functionResponse"), "response") for r in parts(call, "result"))
        failure = _RESULT.search("".join(word(response, "output") for response in responses))
        command = word(part(call, "args"), "command")
        log.ran(command, failed=bool(failure), output=failure[1] if failure else "")
