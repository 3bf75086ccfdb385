"""Each client, as data. The hook reads this module, so it must stay quick to import."""

from collections.abc import Mapping
from typing import Any, NamedTuple

SERVER = "memtool"
SCOPES = ("user", "project")


class Reply(NamedTuple):
    """Where a client looks for each part of a hook's answer. A dot leads into an object."""

    context: str = "hookSpecificOutput.additionalContext"
    denial: str = "hookSpecificOutput.permissionDecision"
    reason: str = "hookSpecificOutput.permissionDecisionReason"
    new_input: str = "hookSpecificOutput.updatedInput"
    notice: str = "systemMessage"


class Client(NamedTuple):
    programs: tuple[str, ...]
    moved_by: str  # the variable that names its folder
    # The file for hooks and the file for the server: from its folder, and from a project.
    user_files: tuple[str, str]
    project_files: tuple[str, str]
    events: Mapping[str, str]  # each with the tools or triggers that it is limited to
    approvals: tuple[str, ...]
    # Patterns for the rule files that it loads by itself: from a project, and from its folder.
    project_rules: str
    user_rules: str
    preferred_rules: Mapping[str, tuple[str, ...]] = {}  # files that it loads in another's place
    includes_rules: bool = False  # it follows `@path` in them
    transcripts: str = ""  # a glob from its folder
    own_transcript: str = ""  # where a conversation's is, if no event says so
    writes_transcript_late: bool = False  # only after the last hook has run
    has_database: bool = False  # of conversations, which capture copies into transcripts
    flags: tuple[str, ...] = ()  # of `inject --hook`
    served: Mapping[str, tuple[str, ...]] = {}  # events that the server can take, and their fields
    layout: str = "groups"  # of its hooks: `groups` by matcher, a flat `list`, or a `script`
    command_keys: tuple[str, str] = ("command", "command")  # elsewhere, and on Windows
    windows_shell: str = "unknown"  # or `powershell`, or `none`
    timeout: Mapping[str, int] = {"timeout": 3}  # the hook stops itself sooner
    reply: Reply = Reply()
    comments: bool = False  # its JSON may have them
    servers_key: str = "mcpServers"
    server: Mapping[str, Any] = {}  # added to the server's entry
    server_args: tuple[str, ...] = ()
    withholds: str = ""  # which variables the server gets only by name: `all`, or `secrets`


_EVERY_EVENT = ("hook_event_name", "session_id", "cwd", "transcript_path")
_CALL = ("tool_name", "tool_input", "tool_use_id")
_CLAUDE_EVENT = (*_EVERY_EVENT, "agent_id")

CLIENTS = {
    "claude": Client(
        programs=("claude",),
        moved_by="CLAUDE_CONFIG_DIR",
        user_files=("settings.json", "~/.claude.json"),
        project_files=(".claude/settings.local.json", ".mcp.json"),
        events={
            "SessionStart": "",
            "SubagentStart": "",
            "UserPromptSubmit": "",
            "PreToolUse": "Bash|PowerShell|Task|Agent|ExitPlanMode",
            "PostToolUse": "Read|Grep|Edit|Write|MultiEdit|NotebookEdit",
            "PostToolUseFailure": "Bash|PowerShell",
            "PreCompact": "",
            "SessionEnd": "",
        },
        served={
            "UserPromptSubmit": (*_CLAUDE_EVENT, "prompt"),
            "PreToolUse": (*_CLAUDE_EVENT, *_CALL),
            "PostToolUse": (*_CLAUDE_EVENT, *_CALL),
            "PostToolUseFailure": (*_CLAUDE_EVENT, *_CALL, "error", "is_interrupt"),
        },
        windows_shell="none",
        server={"type": "stdio", "alwaysLoad": True},  # or the model must search for the tools
        approvals=(
            "Restart Claude Code. Hooks run only in folders that you have trusted.",
            "It asks before each memtool tool runs, until you allow mcp__memtool in /permissions.",
        ),
        project_rules=r"(.+/)?(CLAUDE(\.local)?|\.claude/rules/.+)\.md|AGENTS\.md",
        user_rules=r"(CLAUDE|rules/.+)\.md",
        preferred_rules={"AGENTS.md": ("CLAUDE.md", ".claude/CLAUDE.md")},
        includes_rules=True,
        transcripts="projects/*/*.jsonl",
    ),
    "codex": Client(
        programs=("codex",),
        moved_by="CODEX_HOME",
        user_files=("hooks.json", "config.toml"),
        project_files=(".codex/hooks.json", ".codex/config.toml"),
        events={
            "SessionStart": "",
            "SubagentStart": "",
            "UserPromptSubmit": "",
            "PreToolUse": "Bash",
            "PostToolUse": "Bash|apply_patch",
            "PreCompact": "",
            "SessionEnd": "",
        },
        # A hook fails if it names a field that is absent, as `agent_id` mostly is.
        served={
            "UserPromptSubmit": (*_EVERY_EVENT, "prompt"),
            "PreToolUse": (*_EVERY_EVENT, *_CALL),
            "PostToolUse": (*_EVERY_EVENT, *_CALL, "tool_response"),
        },
        servers_key="mcp_servers",
        server={"omit_tools_from": ["deferred"]},  # or real models are not shown the tools
        withholds="all",
        approvals=("Restart Codex and approve the hooks in /hooks: until then it skips them.",),
        project_rules=r"AGENTS(\.override)?\.md",
        user_rules=r"AGENTS(\.override)?\.md",
        preferred_rules={"AGENTS.md": ("AGENTS.override.md",)},
        transcripts="sessions/**/*.jsonl",
    ),
    "gemini": Client(
        programs=("gemini",),
        moved_by="",
        user_files=("settings.json", "settings.json"),
        project_files=(".gemini/settings.json", ".gemini/settings.json"),
        events={
            "SessionStart": "",
            "BeforeAgent": "",
            "BeforeTool": "run_shell_command|invoke_agent",
            "AfterTool": "read_file|write_file|replace|run_shell_command",
            "PreCompress": "manual",  # `auto` fires before every request
            "SessionEnd": "",
        },
        # It puts context from SessionStart before the first prompt, and drops both on resuming.
        flags=("--late-brief",),
        windows_shell="powershell",
        timeout={"timeout": 3000},
        reply=Reply(denial="decision", reason="reason", new_input="hookSpecificOutput.tool_input"),
        comments=True,
        withholds="secrets",
        approvals=(
            "Restart Gemini CLI. Hooks and servers run only in folders that you have trusted.",
            "It asks before each memtool tool runs, until you allow the server.",
        ),
        project_rules=r"(.+/)?GEMINI\.md",
        user_rules=r"GEMINI\.md",
        includes_rules=True,
        transcripts="tmp/*/chats/session-*.jsonl",
    ),
    "qwen": Client(
        programs=("qwen",),
        moved_by="QWEN_HOME",
        user_files=("settings.json", "settings.json"),
        project_files=(".qwen/settings.json", ".qwen/settings.json"),
        # What a hook says when a subagent starts is dropped, so its first tool brings the brief.
        events={
            "SessionStart": "",
            "UserPromptSubmit": "",
            "PreToolUse": "run_shell_command",
            "PostToolUse": "read_file|write_file|edit|notebook_edit|run_shell_command",
            "PostToolUseFailure": "run_shell_command",
            "PreCompact": "",
            "SessionEnd": "",
        },
        flags=("--late-brief", "--late-context"),
        comments=True,
        server={"alwaysLoadTools": True},  # or the model must search for the tools
        approvals=(
            "Restart Qwen Code. It asks before each memtool tool runs, until you allow it.",
        ),
        project_rules=r"(QWEN|AGENTS|\.qwen/(QWEN\.local|rules/.+))\.md",
        user_rules=r"(QWEN|AGENTS)\.md",
        includes_rules=True,
        transcripts="projects/*/chats/*.jsonl",
    ),
    "copilot": Client(
        programs=("copilot",),
        moved_by="COPILOT_HOME",
        user_files=("hooks/memtool.json", "mcp-config.json"),
        project_files=(".github/hooks/memtool.json", ".github/mcp.json"),
        # A subagent's task comes as a prompt, and so does the first word after a compaction.
        events={
            "UserPromptSubmit": "",
            "PreToolUse": "Bash",
            "PostToolUse": "Bash|Read|Edit|Write",
            "PreCompact": "",
            "SessionEnd": "",
        },
        flags=("--late-brief",),
        layout="list",
        command_keys=("bash", "powershell"),
        windows_shell="powershell",
        timeout={"timeoutSec": 3},
        reply=Reply(
            "additionalContext", "permissionDecision", "permissionDecisionReason", "modifiedArgs"
        ),
        server={"type": "local", "tools": ["*"]},
        approvals=(
            "Restart Copilot CLI. It asks before a memtool tool writes, until you allow it.",
        ),
        project_rules=r"(AGENTS|CLAUDE|GEMINI|\.claude/rules/.+"
        r"|\.github/(copilot-|instructions/.+\.)instructions)\.md",
        user_rules=r"copilot-instructions\.md",
        includes_rules=True,
        transcripts="session-state/*/events.jsonl",
        own_transcript="session-state/{}/events.jsonl",
        writes_transcript_late=True,
    ),
    "opencode": Client(
        programs=("opencode",),
        moved_by="",
        user_files=("plugins/memtool.js", "opencode.json"),
        project_files=(".opencode/plugins/memtool.js", ".opencode/opencode.json"),
        events={},  # opencode.js turns its own into Claude Code's
        flags=("--late-brief", "--late-context"),
        layout="script",
        has_database=True,
        comments=True,
        servers_key="mcp",
        server={"type": "local"},
        approvals=("Restart OpenCode.",),
        project_rules=r"(AGENTS|CLAUDE)\.md",
        user_rules=r"AGENTS\.md",
        preferred_rules={"CLAUDE.md": ("AGENTS.md",)},
    ),
    "cursor": Client(
        programs=("cursor", "cursor-agent"),
        moved_by="",
        user_files=("hooks.json", "mcp.json"),
        project_files=(".cursor/hooks.json", ".cursor/mcp.json"),
        # Cursor documents no way to add context to a prompt.
        events={"sessionStart": "", "postToolUse": "", "preCompact": "", "sessionEnd": ""},
        layout="list",
        reply=Reply(context="additional_context", notice=""),
        server_args=("--folder", "${workspaceFolder}"),
        approvals=("Switch memtool on in Cursor's settings, under MCP.",),
        project_rules=r"(.+/)?(\.cursor/rules/.+\.mdc|AGENTS\.md)|CLAUDE\.md|\.cursorrules",
        user_rules="",
    ),
}
