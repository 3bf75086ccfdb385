"""What a client's tool call does: the files, the command, the code, the task and any error."""

import os
import re
from typing import Any

from memtool.assistants.events import HookEvent
from memtool.clients import known
from memtool.clients.client import Client
from memtool.clients.records import Record, objects_at, string_at
from memtool.inject import shell
from memtool.inject.moment import Moment

_MAX_WORDS = 200  # of a command, that are tried as file names
_STATUS_CHARACTERS = 300  # at the end of an output, where a client puts the exit code


def call_of(event: HookEvent) -> Moment:
    """Return what the event's tool call does."""
    client = known.get(event.client)
    arguments = event.fields.get("tool_input")
    if not isinstance(arguments, dict):
        return Moment()

    if event["tool_name"].lower() in client.delegating_tools:
        if not event.before_tool:  # it is too late to tell the subagent anything
            return Moment()
        return Moment(task=string_at(arguments, "prompt"))

    paths = _strings(arguments, client.path_arguments)
    command = _command(arguments, client)
    if "*** Begin Patch" in command:
        paths += re.findall(r"(?m)^\*\*\* (?:\w+ File|Move to): (.*\S)", command)
        added_lines = re.findall(r"(?m)^\+(.*)", command)
        return Moment(files=paths, code="\n".join(added_lines))
    if command:
        folder = event.cwd
        if paths:  # a command's only path argument is the folder to run it in
            folder = os.path.join(folder, paths[0])
        return Moment(files=_files_named_in(command, folder), command=command)

    code = _strings(arguments, client.code_arguments)
    for edit in objects_at(arguments, "edits"):
        code += _strings(edit, client.code_arguments)
    plan = _strings(arguments, client.plan_arguments)
    return Moment(files=paths, code="\n".join(code), plan="\n".join(plan))


def error_of(event: HookEvent, *, failed: bool) -> str:
    """Return the output of the event's tool call if it failed, or else an empty string.

    `failed` is what the transcript says, for a client whose events do not.
    """
    client = known.get(event.client)
    response = event.fields.get("tool_response")
    if event["error"]:
        output = event["error"]
    elif isinstance(response, dict):
        output = string_at(response, client.output_key)
        if not response.get("error") and not _ends_in_failure(output, client):
            return ""
    elif failed:
        return event["tool_response"]
    else:
        return ""

    if client.framing_pattern:
        output = re.sub(client.framing_pattern, "", output)
    return output.strip()


def with_block(arguments: Any, block: str) -> dict[str, object]:
    """Return the arguments of a call that starts a subagent, with the block after its prompt."""
    if not block:
        return {}
    return {**arguments, "prompt": f"{arguments['prompt']}\n\n{block}"}


def _strings(arguments: Record, names: tuple[str, ...]) -> list[str]:
    return [arguments[name] for name in names if string_at(arguments, name)]


def _command(arguments: Record, client: Client) -> str:
    for name in client.command_arguments:
        command = arguments.get(name)
        if command and isinstance(command, list):
            import shlex

            return shlex.join(map(str, command))
        if command:
            return str(command)
    return ""


def _files_named_in(command: str, folder: str) -> list[str]:
    """Return the existing files among a command's words, also after `--option=` or `>`."""
    found = []
    for word in dict.fromkeys(shell.words_of(command)[:_MAX_WORDS]):
        for name in re.split("[=<>]", word):
            path = os.path.join(folder, name)
            if os.path.isfile(path):
                found.append(path)
    return found


def _ends_in_failure(output: str, client: Client) -> bool:
    if not client.failure_pattern:
        return False
    return bool(re.search(client.failure_pattern, output[-_STATUS_CHARACTERS:]))
