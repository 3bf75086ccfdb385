"""Codex CLI."""

from __future__ import annotations

import json
import os
import re
from contextlib import suppress

from memtool.clients.client import EVENT_FIELDS, HOOK_TOOL, SERVER, TOOL_FIELDS, Client
from memtool.clients.records import ASSISTANT, USER, object_at, string_at, text_of
from memtool.errors import MemtoolError

TYPE_CHECKING = False  # importing typing would slow every hook call
if TYPE_CHECKING:
    from typing import Any

    from memtool.clients.model_call import Answer, ModelCall
    from memtool.clients.records import Listener, Record

# Codex gives a server only the variables that its entry names.
_SERVER_VARIABLES = (
    "MEMTOOL_HOME",
    "MEMTOOL_USER",
    "MEMTOOL_PROJECT",
    "MEMTOOL_CACHE",
    "XDG_CACHE_HOME",
    "MEMTOOL_NESTED",
    "CODEX_HOME",
)

_EXEC_KEY = "CODEX_API_KEY"  # `codex exec` prefers it to the login that conversations use

# The lines before a command's output.
_OUTPUT_HEADER = r"\A(?:(?:Exit code|Chunk ID|Wall time): .*\n)(?:.*\n){0,4}?Output:\n?"
_EXIT_CODE = r"(?:Exit code:|Process exited with code) (-?\d+)"
_SHELL_TOOLS = ("shell", "shell_command", "exec_command")

_RECORD_TYPES = ("session_meta", "turn_context", "event_msg", "response_item", "compacted")
_ROLES = {
    "UserMessage": USER,
    "user_message": USER,
    "AgentMessage": ASSISTANT,
    "agent_message": ASSISTANT,
}
_HOOK_MARKS = (
    b'"assistant"',
    b'"AgentMessage"',
    b'"agent_message"',
    b'"exit_code"',
    b"thread_rolled_back",
)

# What must be switched off for the model to have no tools.
_FEATURES = (
    "hooks",
    "shell_tool",
    "multi_agent",
    "goals",
    "view_image",
    "apps",
    "plugins",
    "image_generation",
    "memories",
    "browser_use",
    "computer_use",
    "sleep_tool",
)
_MODEL_WITHOUT_TOOLS: dict[str, object] = {
    "tool_mode": None,
    "multi_agent_version": None,
    "apply_patch_tool_type": None,
    "experimental_supported_tools": [],
    "supports_search_tool": False,
    "node_repl_disabled": True,
}


class Codex(Client):
    name = "codex"
    title = "Codex"

    programs = ("codex",)
    folder_variable = "CODEX_HOME"
    user_files = ("hooks.json", "config.toml")
    project_files = (".codex/hooks.json", ".codex/config.toml")

    # A subagent's task comes as a prompt, so the tool that starts one needs no hook.
    events = {
        "SessionStart": "",
        "SubagentStart": "",
        "UserPromptSubmit": "",
        "PreToolUse": "Bash|apply_patch",
        "PostToolUse": "Bash|apply_patch",
        "PreCompact": "",
        "SessionEnd": "",
    }
    # A hook fails if it names a field that is absent, as `agent_id` mostly is.
    served_events = {
        "UserPromptSubmit": (*EVENT_FIELDS, "prompt"),
        "PostToolUse": (*EVENT_FIELDS, *TOOL_FIELDS, "tool_response"),
    }
    servers_key = "mcp_servers"
    server_options = {"omit_tools_from": ["deferred"]}  # or real models are not shown the tools
    withholds_keys = True
    approvals = ("Restart Codex and approve the hooks in /hooks: until then it skips them.",)
    allow_options = {"default_tools_approval_mode": "approve"}

    path_arguments = (*Client.path_arguments, "workdir")
    framing_pattern = _OUTPUT_HEADER

    turn_key = "x-codex-turn-metadata"

    project_rules = ("AGENTS.md", "AGENTS.override.md")
    user_rules = project_rules
    preferred_rules = {"AGENTS.md": ("AGENTS.override.md",)}

    transcripts = "sessions/**/*.jsonl"
    is_model = True

    def server_entry(
        self, command: list[str], env: dict[str, str], keys: tuple[str, ...]
    ) -> dict[str, Any]:
        entry = super().server_entry(command, env, keys)
        entry["env_vars"] = [*_SERVER_VARIABLES, *keys]
        return entry

    def with_hook_tool(self, entry: Record) -> Record:
        entry = dict(entry)
        enabled = entry.get("enabled_tools")
        if isinstance(enabled, list) and HOOK_TOOL not in enabled:
            entry["enabled_tools"] = [*enabled, HOOK_TOOL]
        disabled = entry.get("disabled_tools")
        if isinstance(disabled, list):
            entry["disabled_tools"] = [name for name in disabled if name != HOOK_TOOL]
        return entry

    def hooks_are_off(self, settings: Record) -> bool:
        return object_at(settings, "features").get("hooks") is False

    def server_problem(self, entry: Record) -> str:
        if "omit_tools_from" not in entry:
            return "the model is not shown memtool's tools"
        return ""

    def enables_plugin(self, settings: Record) -> bool:
        return bool(object_at(settings, "plugins", f"{SERVER}@{SERVER}").get("enabled"))

    def read_record(self, record: Record, listener: Listener) -> bool:
        kind = record.get("type")
        if kind not in _RECORD_TYPES:
            return False

        payload = object_at(record, "payload")
        if kind == "event_msg":
            _read_event(payload, listener)
            return True
        if kind == "session_meta":
            _read_header(payload, listener)
        elif kind == "response_item" and payload.get("role") == ASSISTANT:
            # These repeat the events. The user's are left out, as nobody typed some of them.
            listener.said(ASSISTANT, text_of(payload.get("content")))
        elif payload.get("type") == "function_call":
            _read_call(payload, listener)
        elif payload.get("type") == "function_call_output":
            _read_call_output(payload, listener)
        listener.in_folder(string_at(payload, "cwd"))
        return True

    def hook_needs(self, line: bytes) -> bool:
        return any(mark in line for mark in _HOOK_MARKS)

    def payer(self) -> str:
        if os.environ.get(_EXEC_KEY) and not self._is_logged_in():
            return f"the API key in {_EXEC_KEY}, which is billed by the token"
        return super().payer()

    def _is_logged_in(self) -> bool:
        return (self.user_folder() / "auth.json").exists()

    def ask_model(self, call: ModelCall) -> Answer:
        schema = call.write("schema.json", json.dumps(call.schema))
        instructions = call.write("instructions.md", call.instructions)
        features_off = []
        for feature in _FEATURES:
            features_off += ["-c", f"features.{feature}=false"]

        command = ["codex", "exec", *features_off]
        command += _servers_off(call, features_off)
        command += _model_tools_off(call, features_off)
        command += ["-c", 'web_search="disabled"', "-c", "project_doc_max_bytes=0"]
        command += ["-c", f"model_instructions_file={_toml_string(instructions)}"]
        command += ["--ephemeral", "-s", "read-only", "--skip-git-repo-check", "--json"]
        command += ["--output-schema", str(schema)]
        if call.model_name:
            command += ["--model", call.model_name]
        env: dict[str, str | None] = {}
        if self._is_logged_in():
            env[_EXEC_KEY] = None
        output = call.run([*command, "-"], call.text, env=env)

        text = output
        tokens = 0
        for line in output.splitlines():
            with suppress(ValueError, KeyError, TypeError):
                event = json.loads(line)
                if event["type"] == "turn.completed":
                    tokens += event["usage"]["input_tokens"] + event["usage"]["output_tokens"]
                elif event["item"]["type"] == "agent_message":
                    text = str(event["item"]["text"])
        return text, tokens


CLIENT = Codex()


def _read_header(payload: Record, listener: Listener) -> None:
    if payload.get("thread_source") == "subagent" or "subagent" in object_at(payload, "source"):
        listener.is_subagent()
    listener.in_session(string_at(payload, "session_id") or string_at(payload, "id"))
    # A fork's header comes first, and any that it copied follow, so the last names the original.
    listener.has_origin(string_at(payload, "forked_from_id") or string_at(payload, "id"))
    git = object_at(payload, "git")
    listener.on_branch(string_at(git, "branch"))
    listener.in_repository(string_at(git, "repository_url"), string_at(git, "commit_hash"))


def _read_call(payload: Record, listener: Listener) -> None:
    """Older versions log a command only as the model's call, and write no event for it."""
    if payload.get("name") not in _SHELL_TOOLS:
        return
    arguments = _json_object(string_at(payload, "arguments"))
    command = arguments.get("command") or arguments.get("cmd")
    if isinstance(command, list):
        command = command[-1]  # it follows `bash -lc`
    if isinstance(command, str):
        listener.command_started(string_at(payload, "call_id"), command)


def _read_call_output(payload: Record, listener: Listener) -> None:
    """The exit code is in a header before the output or, in the oldest logs, in JSON around it."""
    call_id = string_at(payload, "call_id")
    output = text_of(payload.get("output"))
    header = re.match(_OUTPUT_HEADER, output)
    if header:
        exit_code = re.search(_EXIT_CODE, header[0])
        if exit_code:
            listener.call_ended(call_id, failed=exit_code[1] != "0", output=output[header.end() :])
        return

    result = _json_object(output)
    metadata = object_at(result, "metadata")
    if "exit_code" in metadata:
        failed = bool(metadata["exit_code"])
        listener.call_ended(call_id, failed=failed, output=string_at(result, "output"))


def _json_object(text: str) -> Record:
    """Return the object that a text holds, or an empty one."""
    with suppress(ValueError, RecursionError):
        value = json.loads(text)
        if isinstance(value, dict):
            return value
    return {}


def _read_event(payload: Record, listener: Listener) -> None:
    if payload.get("type") == "thread_rolled_back":
        count = payload.get("num_turns", 1)
        if isinstance(count, int) and count > 0:
            listener.took_back_prompts(count)
        return

    item = object_at(payload, "item") or payload  # older versions have no `item`
    role = _ROLES.get(string_at(item, "type"))
    if role:
        listener.said(role, text_of(item.get("content") or item.get("text") or item.get("message")))
    elif "exit_code" in item:
        call_id = string_at(item, "id") or string_at(item, "call_id")
        command = item.get("command")
        if isinstance(command, list) and command:
            listener.command_started(call_id, str(command[-1]))  # it follows `bash -lc`
        output = string_at(item, "aggregated_output")
        listener.call_ended(call_id, failed=bool(item["exit_code"]), output=output)


def _servers_off(call: ModelCall, features_off: list[str]) -> list[str]:
    """Return flags that stop each server by name. Ignoring the settings would drop a provider."""
    try:
        servers = json.loads(call.run(["codex", *features_off, "mcp", "list", "--json"]))
        entries = [f"{_toml_string(server['name'])} = {{ enabled = false }}" for server in servers]
    except (MemtoolError, ValueError, KeyError, TypeError):
        return ["--ignore-user-config"]
    return ["-c", f"mcp_servers={{ {', '.join(entries)} }}"]


def _model_tools_off(call: ModelCall, features_off: list[str]) -> list[str]:
    """Return flags that replace Codex's catalog of models, whose entries bring their own tools."""
    try:
        catalog = json.loads(call.run(["codex", *features_off, "debug", "models"]))
        models = [model | _MODEL_WITHOUT_TOOLS for model in catalog["models"]]
    except (MemtoolError, ValueError, KeyError, TypeError):  # this version has no catalog
        return []
    file = call.write("models.json", json.dumps({"models": models}))
    return ["-c", f"model_catalog_json={_toml_string(file)}"]


def _toml_string(value: object) -> str:
    return json.dumps(str(value), ensure_ascii=False)
