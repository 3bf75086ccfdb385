"""GitHub Copilot CLI."""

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


class Copilot(Client):
    name = "copilot"
    title = "Copilot CLI"

    programs = ("copilot",)
    folder_variable = "COPILOT_HOME"
    user_files = ("hooks/memtool.json", "mcp-config.json")
    project_files = (".github/hooks/memtool.json", ".github/mcp.json")

    # A subagent's task comes as a prompt, and so does the first word after a compaction.
    events = {
        "UserPromptSubmit": "",
        "PreToolUse": "Bash|Edit|Write",
        "PostToolUse": "Bash|Read|Edit|Write",
        "PreCompact": "",
        "SessionEnd": "",
    }
    hook_flags = ("--late-brief",)
    hook_layout = "list"
    hook_timeout = {"timeoutSec": 3}
    command_key = "bash"
    windows_command_key = "powershell"
    windows_shell = "powershell"
    server_options = {"type": "local", "tools": ["*"]}
    approvals = ("Restart Copilot CLI. It asks before a memtool tool writes, until you allow it.",)

    context_key = "additionalContext"
    denial_key = "permissionDecision"
    denial_reason_key = "permissionDecisionReason"
    new_input_key = "modifiedArgs"

    code_arguments = (*Client.code_arguments, "new_str", "file_text")
    output_key = "text_result_for_llm"
    failure_pattern = r"(?m)^<.* with exit code [1-9]"
    framing_pattern = r"(?m)^<.* with exit code \d+>"

    project_rules = (
        "AGENTS.md",
        "CLAUDE.md",
        "GEMINI.md",
        ".claude/rules/**/*.md",
        ".github/copilot-instructions.md",
        ".github/instructions/**/*.instructions.md",
    )
    user_rules = ("copilot-instructions.md",)
    follows_includes = True

    transcripts = "session-state/*/events.jsonl"
    writes_transcript_late = True

    def standard_fields(self, fields: Record) -> Record:
        if "tool_result" not in fields:
            return fields
        return fields | {"tool_response": fields["tool_result"]}

    def transcript_of(self, session: str) -> str:
        return str(self.user_folder() / "session-state" / session / "events.jsonl")

    def read_record(self, record: Record, listener: Listener) -> bool:
        kind = record.get("type")
        data = object_at(record, "data")
        is_subagents = record.get("agentId") or data.get("parentToolCallId")
        if kind in ("session.start", "session.resume"):
            listener.in_session(string_at(data, "sessionId"))
            listener.in_folder(string_at(object_at(data, "context"), "cwd"))
        elif kind == "session.context_changed":
            listener.in_folder(string_at(data, "cwd"))
        elif kind == "user.message":
            if not is_subagents and data.get("source", USER) == USER:
                listener.said(USER, text_of(data.get("content")))
        elif kind == "assistant.message":
            if not is_subagents:
                listener.said(ASSISTANT, text_of(data.get("content")))
        else:
            return False
        return True

    def hook_needs(self, line: bytes) -> bool:
        return b'"assistant.message"' in line


CLIENT = Copilot()
