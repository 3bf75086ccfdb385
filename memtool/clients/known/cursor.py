"""Cursor. Its transcripts are plain chat messages, which the default reader takes."""

from memtool import platforms
from memtool.clients.client import Client
from memtool.clients.records import Record, string_at


class Cursor(Client):
    name = "cursor"
    title = "Cursor"

    programs = ("cursor", "cursor-agent")
    user_files = ("hooks.json", "mcp.json")
    project_files = (".cursor/hooks.json", ".cursor/mcp.json")

    # Cursor documents no way to add context to a prompt.
    events = {"sessionStart": "", "postToolUse": "", "preCompact": "", "sessionEnd": ""}
    hook_layout = "list"
    server_args = ("--folder", "${workspaceFolder}")
    approvals = ("Switch memtool on in Cursor's settings, under MCP.",)

    event_names = {
        "sessionStart": "SessionStart",
        "postToolUse": "PostToolUse",
        "preCompact": "PreCompact",
        "sessionEnd": "SessionEnd",
    }
    context_key = "additional_context"
    notice_key = ""

    project_rules = ("**/.cursor/rules/**/*.mdc", "**/AGENTS.md", "CLAUDE.md", ".cursorrules")

    def standard_fields(self, fields: Record) -> Record:
        """Cursor runs a user's hooks in its own folder, and names the project in another field."""
        cwd = string_at(fields, "cwd")
        roots = fields.get("workspace_roots")
        if not cwd and isinstance(roots, list) and roots:
            cwd = str(roots[0])
        session = string_at(fields, "conversation_id") or string_at(fields, "session_id")
        return fields | {"cwd": platforms.native_path(cwd), "session_id": session}

    def hook_needs(self, line: bytes) -> bool:
        return b'"assistant"' in line


CLIENT = Cursor()
