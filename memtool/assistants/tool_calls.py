"""What a client's tool call does: the files, the command, the code, the task and any error."""

import os
import re
from typing import Any

from memtool import platforms
from memtool.assistants.events import HookEvent
from memtool.clients import known
from memtool.clients.client import Client
from memtool.clients.records import Record, objects_at, string_at
from memtool.inject import shell
from memtool.inject.edits import Edit, split_patch
from memtool.inject.moment import Moment

# Several clients put this line before a failed command's output.
_EXIT_STATUS = r"(?im)^(?:error: )?exit code:? -?\d+[ \t]*$"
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

    paths = [platforms.native_path(path) for path in _strings(arguments, client.path_arguments)]
    command = _command(arguments, client)
    if command:
        # A command's only path argument is the folder to run it in.
        call = _command_call(command, os.path.join(event.cwd, *paths[:1]))
    else:
        edits = []
        if paths:
            for change in [arguments, *objects_at(arguments, "edits")]:
                edits += _edits_in(change, paths[0], client)
        plan = _strings(arguments, client.plan_arguments)
        call = Moment(files=paths, edits=edits, plan="\n".join(plan))

    code = "\n".join(edit.new for edit in call.edits)
    if event.name == "PostToolUseFailure":  # nothing was written
        call = call._replace(edits=())
    return call._replace(code=code, has_run=not event.before_tool)


def _command_call(command: str, folder: str) -> Moment:
    """Return what a shell command does. It may be a patch, or have one in a here-document."""
    patch, command = split_patch(command)
    files = shell.files_in(command, folder)
    edits = []
    if patch:
        folders = shell.folders_in(command, folder) or [folder]
        for edit in patch:
            path = os.path.join(folders[-1], platforms.native_path(edit.path))
            edits.append(edit._replace(path=path))
            files.append(path)
    return Moment(files=files, command=command, edits=edits, folder=folder)


def _edits_in(arguments: Record, path: str, client: Client) -> list[Edit]:
    """Return the edit that these arguments make. `new_string` replaces `old_string`, and so on."""
    edits = []
    for name in client.code_arguments:
        new = string_at(arguments, name)
        if not new:
            continue
        if name.startswith("new"):
            edits.append(Edit(path, new, string_at(arguments, name.replace("new", "old", 1))))
        else:
            edits.append(Edit(path, new, old=None))
    return edits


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
        output = event["tool_response"]
    else:
        return ""

    if client.framing_pattern:
        output = re.sub(client.framing_pattern, "", output)
    return re.sub(_EXIT_STATUS, "", output).strip()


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


def _ends_in_failure(output: str, client: Client) -> bool:
    if not client.failure_pattern:
        return False
    return bool(re.search(client.failure_pattern, output[-_STATUS_CHARACTERS:]))
