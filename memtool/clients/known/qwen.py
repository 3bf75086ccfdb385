"""Qwen Code."""

from memtool.clients.client import Client
from memtool.clients.records import (
    ASSISTANT,
    USER,
    Listener,
    Record,
    object_at,
    string_at,
    text_of,
)

_NOT_SAID = ("isSidechain", "isMeta")


class Qwen(Client):
    name = "qwen"
    title = "Qwen Code"

    programs = ("qwen",)
    folder_variable = "QWEN_HOME"
    user_files = ("settings.json", "settings.json")
    project_files = (".qwen/settings.json", ".qwen/settings.json")

    # What a hook says when a subagent starts is dropped, so its first tool brings the brief.
    events = {
        "SessionStart": "",
        "UserPromptSubmit": "",
        "PreToolUse": "run_shell_command|write_file|edit|notebook_edit",
        "PostToolUse": "read_file|write_file|edit|notebook_edit|run_shell_command",
        "PostToolUseFailure": "run_shell_command",
        "PreCompact": "",
        "SessionEnd": "",
    }
    hook_flags = ("--late-brief", "--late-context")
    # Unless a hook names its shell, that is cmd.exe or Git Bash, which quote differently.
    windows_shell = "powershell"
    windows_hook_options = {"shell": "powershell"}
    allows_comments = True
    server_options = {"alwaysLoadTools": True}  # or the model must search for the tools
    approvals = ("Restart Qwen Code.",)
    allow_options = {"trust": True}

    path_arguments = (*Client.path_arguments, "absolute_path", "directory")
    output_key = "llmContent"
    failure_pattern = r"(?m)^Exit Code: [1-9]"
    framing_pattern = (
        r"(?m)^(?:Output: |\ACommand: .*\nDirectory: .*"
        r"|(?:Exit Code|Process Group PGID): .*|(?:Error|Signal): \(none\))"
    )

    project_rules = ("QWEN.md", "AGENTS.md", ".qwen/QWEN.local.md", ".qwen/rules/**/*.md")
    user_rules = ("QWEN.md", "AGENTS.md")
    follows_includes = True

    transcripts = "projects/*/chats/*.jsonl"

    def hooks_are_off(self, settings: Record) -> bool:
        if object_at(settings, "hooksConfig").get("enabled") is False:
            return True
        return super().hooks_are_off(settings)

    def ignores(self, fields: Record) -> bool:
        """The prompt's event comes again after each tool, with no prompt."""
        return fields.get("hook_event_name") == "UserPromptSubmit" and not fields.get("prompt")

    def read_record(self, record: Record, listener: Listener) -> bool:
        message = object_at(record, "message")
        if "parentUuid" not in record or "parts" not in message:
            return False
        listener.on_branch(string_at(record, "gitBranch"))
        if any(record.get(key) for key in _NOT_SAID):
            return True

        text = text_of(message["parts"])
        if record.get("type") == ASSISTANT:
            listener.said(ASSISTANT, text)
        elif record.get("type") == USER and record.get("provenance", "real_user") == "real_user":
            listener.said(USER, text, string_at(record, "parentUuid"))
        return True

    def hook_needs(self, line: bytes) -> bool:
        if b'"assistant"' in line:
            return True
        return b'"user"' in line and b'"tool_result"' not in line  # a prompt may show a rewind


CLIENT = Qwen()
