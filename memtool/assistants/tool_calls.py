"""What a client's tool call does: the files, the command, the code, the task and any error."""

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

from memtool.inject import shell
from memtool.inject.moment import Moment

_PATH_KEYS = (
    "file_path",
    "notebook_path",
    "absolute_path",
    "path",
    "dir_path",
    "filePath",
    "directory",
    "workdir",
)
_CODE_KEYS = ("new_string", "content", "new_source", "new_str", "file_text", "newString")
_PLAN_KEYS = ("plan", "strategic_intent")
_DELEGATING = ("task", "agent", "invoke_agent")  # Codex sends its subagents' prompts to the hook
_MAX_WORDS = 200
# How Gemini and Copilot end the output of a command that failed, and what clients put around it.
_FAILED = r"(?m)^(?:Exit Code: |<.* with exit code )[1-9]"
_FRAMING = (
    r"(?m)^(?:</?untrusted_context>|Output: |<.* with exit code \d+>|\ACommand: .*\nDirectory: .*"
    r"|(?:Exit Code|Process Group PGID): .*|(?:Error|Signal): \(none\))"
)


def moment_of(tool: str, given: object, cwd: str, *, before: bool) -> Moment:
    """A task counts only `before` the call, when the subagent can still be told."""
    if not isinstance(given, dict):
        return Moment()
    if tool.lower() in _DELEGATING:
        return Moment(task="\n".join(_texts(given, "prompt")) if before else "")
    named = list(_texts(given, *_PATH_KEYS))
    command = given.get("command") or given.get("patchText") or ""
    if isinstance(command, list):
        command = " ".join("'" + str(word).replace("'", "'\\''") + "'" for word in command)
    if "*** Begin Patch" in (command := str(command)):
        named += re.findall(r"(?m)^\*\*\* (?:\w+ File|Move to): (.*\S)", command)
        return Moment(files=named, code="\n".join(re.findall(r"(?m)^\+(.*)", command)))
    if command:
        folder = os.path.join(cwd, *named[:1])
        words = dict.fromkeys(shell.words_of(command)[:_MAX_WORDS])
        found = (os.path.join(folder, part) for word in words for part in re.split("[=<>]", word))
        return Moment(files=list(filter(os.path.isfile, found)), command=command)
    edits = given.get("edits")
    changes = [given, *(edits if isinstance(edits, list) else ())]
    code = (text for change in changes for text in _texts(change, *_CODE_KEYS))
    return Moment(files=named, code="\n".join(code), plan="\n".join(_texts(given, *_PLAN_KEYS)))


def with_block(given: Any, block: str) -> dict[str, object]:
    """The input of a call that starts a subagent, with the block after its prompt."""
    return {**given, "prompt": f"{given['prompt']}\n\n{block}"} if block else {}


def error_in(fields: Mapping[str, object], *, failed: bool) -> str:
    """The output of a call that failed. Some clients say so only in the output's last lines."""
    response = fields.get("tool_response") or fields.get("tool_result")
    if error := "".join(_texts(fields, "error")):
        output, failed = error, True
    elif isinstance(response, dict):
        output = "\n".join(_texts(response, "llmContent", "text_result_for_llm"))
        failed = bool(response.get("error") or re.search(_FAILED, output[-300:]))
    else:
        return response if failed and isinstance(response, str) else ""
    return re.sub(_FRAMING, "", output).strip() if failed else ""


def _texts(fields: Any, *keys: str) -> Iterator[str]:
    if isinstance(fields, Mapping):
        yield from (fields[key] for key in keys if isinstance(fields.get(key), str))
