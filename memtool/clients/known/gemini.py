"""Gemini CLI."""

from __future__ import annotations

import json
import os
import re
from contextlib import suppress

from memtool.clients.client import SERVER, Client
from memtool.clients.records import ASSISTANT, USER, object_at, objects_at, string_at, text_of

TYPE_CHECKING = False  # importing typing and pathlib would slow every hook call
if TYPE_CHECKING:
    from pathlib import Path
    from typing import Any

    from memtool.clients.model_call import Answer, ModelCall
    from memtool.clients.records import Listener, Record

_ROOT_FILE = ".project_root"  # beside a `chats` folder; names where its conversations were held
_FAILED_OUTPUT = r"(?s)Output: (.*)\nExit Code: [1-9]"

_SETTINGS_WITHOUT_TOOLS = {
    "tools": {"core": []},
    "hooksConfig": {"enabled": False},
    "skills": {"enabled": False},
    "context": {"includeDirectoryTree": False},
    "experimental": {"enableAgents": False},
}
_DENY_ALL_TOOLS = '[[rule]]\ntoolName = "*"\ndecision = "deny"\npriority = 999\n'


class Gemini(Client):
    name = "gemini"
    title = "Gemini CLI"

    programs = ("gemini",)
    user_files = ("settings.json", "settings.json")
    project_files = (".gemini/settings.json", ".gemini/settings.json")

    events = {
        "SessionStart": "",
        "BeforeAgent": "",
        "BeforeTool": "run_shell_command|invoke_agent|write_file|replace",
        "AfterTool": "read_file|write_file|replace|run_shell_command",
        "PreCompress": "manual",
        "SessionEnd": "",
    }
    # It puts context from SessionStart before the first prompt, and drops both on resuming.
    hook_flags = ("--late-brief",)
    hook_timeout = {"timeout": 3000}  # milliseconds
    windows_shell = "powershell"
    allows_comments = True
    withholds_keys = True
    approvals = ("Restart Gemini CLI. Hooks and servers run only in folders that you trust.",)
    allow_options = {"trust": True}

    event_names = {
        "BeforeAgent": "UserPromptSubmit",
        "BeforeTool": "PreToolUse",
        "AfterTool": "PostToolUse",
        "PreCompress": "PreCompact",
        "AfterAgent": "Stop",
    }
    takes_context_before_tool = False
    denial_key = "decision"
    denial_reason_key = "reason"
    new_input_key = "hookSpecificOutput.tool_input"

    path_arguments = (*Client.path_arguments, "absolute_path", "dir_path", "directory")
    plan_arguments = ("plan", "strategic_intent")
    delegating_tools = ("invoke_agent",)
    output_key = "llmContent"
    failure_pattern = r"(?m)^Exit Code: [1-9]"
    framing_pattern = (
        r"(?m)^(?:</?untrusted_context>|Output: |\ACommand: .*\nDirectory: .*"
        r"|(?:Exit Code|Process Group PGID): .*|(?:Error|Signal): \(none\))"
    )

    project_rules = ("**/GEMINI.md",)
    user_rules = ("GEMINI.md",)
    follows_includes = True

    transcripts = "tmp/*/chats/session-*.jsonl"
    compaction_mark = b"<state_snapshot>"
    is_model = True

    def user_folder(self) -> Path:
        """Its variable names the folder above its own."""
        from pathlib import Path

        return Path(os.environ.get("GEMINI_CLI_HOME") or Path.home()) / ".gemini"

    def server_entry(
        self, command: list[str], env: dict[str, str], keys: tuple[str, ...]
    ) -> dict[str, Any]:
        """Gemini removes variables that look like secrets, unless the entry names them."""
        passed_on = {name: f"${name}" for name in keys}
        return super().server_entry(command, env | passed_on, keys)

    def hooks_are_off(self, settings: Record) -> bool:
        return object_at(settings, "hooksConfig").get("enabled") is False

    def plugin_folder(self) -> Path:
        return self.user_folder() / "extensions" / SERVER

    def standard_fields(self, fields: Record) -> Record:
        """Context from SessionStart is put before the prompt, and is no part of it."""
        prompt = string_at(fields, "prompt").strip()
        if not prompt.startswith("<hook_context>"):
            return fields
        return fields | {"prompt": prompt.rpartition("</hook_context>")[2]}

    def ignores(self, fields: Record) -> bool:
        """An automatic PreCompress comes before every request, even if nothing is compressed."""
        return fields.get("hook_event_name") == "PreCompress" and fields.get("trigger") == "auto"

    def read_record(self, record: Record, listener: Listener) -> bool:
        if "projectHash" in record:
            if record.get("kind") == "subagent":
                listener.is_subagent()
            chats = os.path.dirname(listener.path)
            listener.in_folder(_project_root(os.path.dirname(chats)))
        elif string_at(record, "$rewindTo"):
            listener.rewound_to(record["$rewindTo"])
        elif "$set" in record:
            changes = object_at(record, "$set")
            if "messages" in changes:
                listener.restarted()
            for message in objects_at(changes, "messages"):
                _read_message(message, listener)
        elif record.get("type") in (USER, "gemini") and "content" in record:
            _read_message(record, listener)
        else:
            return False
        return True

    def hook_needs(self, line: bytes) -> bool:
        return b'"gemini"' in line or b"$rewindTo" in line

    def ask_model(self, call: ModelCall) -> Answer:
        system = call.write("system.md", f"{call.instructions}\n{json.dumps(call.schema)}")
        policy = call.write("policy.toml", _DENY_ALL_TOOLS)
        call.write("memtool/.gemini/settings.json", json.dumps(_SETTINGS_WITHOUT_TOOLS))
        workspace = call.folder / "memtool"

        command = ["gemini", "--model", call.model_name or "flash", "--output-format", "json"]
        command += ["--extensions", "none", "--allowed-mcp-server-names", "memtool-allows-none"]
        command += ["--policy", str(policy)]
        env = {"GEMINI_SYSTEM_MD": str(system), "GEMINI_CLI_TRUST_WORKSPACE": "true"}
        try:
            text = call.run(command, call.text_without_mentions, workspace, env)
        finally:
            self._delete_transcripts(workspace)  # it cannot be told to keep none

        tokens = 0
        with suppress(ValueError, KeyError, TypeError, AttributeError):
            reply = json.loads(text)
            text = str(reply["response"])
            for model in reply["stats"]["models"].values():
                tokens += model["tokens"]["total"]
        return text, tokens

    def _delete_transcripts(self, workspace: Path) -> None:
        import shutil

        wanted = os.path.normcase(workspace.resolve())  # on Windows, Gemini writes it in lower case
        for file in self.user_folder().glob(f"*/*/{_ROOT_FILE}"):
            if os.path.normcase(_project_root(str(file.parent))) == wanted:
                shutil.rmtree(file.parent, ignore_errors=True)


CLIENT = Gemini()


def _project_root(folder: str) -> str:
    """Return the working folder that one of Gemini's folders keeps records of."""
    from pathlib import Path

    from memtool import files

    return os.fsdecode(files.read(Path(folder, _ROOT_FILE)) or b"").strip()


def _read_message(message: Record, listener: Listener) -> None:
    listener.at_time(message.get("timestamp"))
    if message.get("type") == USER:
        # `content` also has the attached files, or a command's whole template.
        listener.said(USER, text_of(message.get("displayContent") or message.get("content")))
    elif message.get("type") == "gemini":
        listener.said(ASSISTANT, text_of(message.get("content")))
        for call in objects_at(message, "toolCalls"):
            if "result" in call:
                _read_call(call, listener)


def _read_call(call: Record, listener: Listener) -> None:
    arguments = object_at(call, "args")
    if call.get("name") == "save_memory":
        listener.saved_note(string_at(arguments, "fact"))
    elif call.get("name") == "run_shell_command" and call.get("status") == "success":
        # The status says only that the command ran. Its exit code is in the output.
        output = ""
        for result in objects_at(call, "result"):
            output += string_at(object_at(result, "functionResponse", "response"), "output")
        call_id = string_at(call, "id")
        listener.command_started(call_id, string_at(arguments, "command"))
        failure = re.search(_FAILED_OUTPUT, output)
        if failure:
            listener.call_ended(call_id, failed=True, output=failure[1])
        else:
            listener.call_ended(call_id, failed=False, output=output)
