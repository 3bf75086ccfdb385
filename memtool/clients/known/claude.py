"""Claude Code."""

from __future__ import annotations

import json
import os
import re
from contextlib import suppress

from memtool import platforms
from memtool.clients.client import EVENT_FIELDS, SERVER, TOOL_FIELDS, Client
from memtool.clients.records import ASSISTANT, USER, object_at, objects_at, string_at, text_of

TYPE_CHECKING = False  # importing typing and pathlib would slow every hook call
if TYPE_CHECKING:
    from pathlib import Path

    from memtool.clients.model_call import Answer, ModelCall
    from memtool.clients.records import Listener, Record

_FIELDS = (*EVENT_FIELDS, "agent_id")
_API_KEY = "ANTHROPIC_API_KEY"
_KEY_ENDING = 20  # characters by which the client remembers a key
_LONGEST_FOLDER_NAME = 200
_BASE_36 = "0123456789abcdefghijklmnopqrstuvwxyz"
_RESUME_FLAG = b"--resume-session-at"

# Only this much of the notes' index is loaded.
_INDEX = "MEMORY.md"
_INDEX_LINES = 200
_INDEX_BYTES = 25_000

# A record with one of these keys or types is Claude Code's.
_OWN_KEYS = ("parentUuid", "leafUuid", "isSidechain", "isSnapshotUpdate", "isMeta", "toolUseResult")
_OWN_TYPES = (
    "queue-operation",
    "attachment",
    "last-prompt",
    "file-history-snapshot",
    "permission-mode",
    "custom-title",
    "ai-title",
    "cost-state",
)
_NOT_SAID = ("isSidechain", "isMeta", "isCompactSummary", "isApiErrorMessage", "toolUseResult")
_TASK_RECORD = r'\s*\{\s*"task_id"'
_INTERRUPTED = r"\A\[Request interrupted[^\]]*\]"
# The result of a tool that the user refused, with what they typed to say why.
_REFUSAL = r"(?s)The user doesn't want to proceed with this tool use\..*?the user said:\s*(.+)"
_ACCEPTED_PLAN = "Implement the following plan:"  # the client's words, before the assistant's
_NOTE_PATH = r"[/\\]projects[/\\][^/\\]+[/\\]memory[/\\](?!MEMORY\.md)([^/\\]+\.md)$"


class Claude(Client):
    name = "claude"
    title = "Claude Code"

    programs = ("claude",)
    folder_variable = "CLAUDE_CONFIG_DIR"
    user_files = ("settings.json", ".claude.json")
    project_files = (".claude/settings.local.json", ".mcp.json")

    events = {
        "SessionStart": "",
        "SubagentStart": "",
        "UserPromptSubmit": "",
        # The event before one of memtool's own tools tells the server which folder it is for.
        "PreToolUse": "^(Bash|PowerShell|Task|Agent|ExitPlanMode)$"
        "|^(Edit|Write|MultiEdit|NotebookEdit)$"
        "|^mcp__(plugin_memtool_)?memtool__",
        "PostToolUse": "Read|Grep|Edit|Write|MultiEdit|NotebookEdit",
        "PostToolUseFailure": "Bash|PowerShell",
        "PreCompact": "",
        "SessionEnd": "",
    }
    served_events = {
        "UserPromptSubmit": (*_FIELDS, "prompt"),
        "PostToolUse": (*_FIELDS, *TOOL_FIELDS),
        "PostToolUseFailure": (*_FIELDS, *TOOL_FIELDS, "error", "is_interrupt"),
    }
    windows_shell = "none"
    # Without `alwaysLoad`, the model must search for the tools.
    server_options = {"type": "stdio", "alwaysLoad": True}
    project_hooks_shared_with = ("copilot",)
    approvals = ("Restart Claude Code. Hooks run only in folders that you have trusted.",)
    allow_rule = f"mcp__{SERVER}"
    has_status_line = True
    shared_project_files = (".claude/settings.json",)

    framing_pattern = r"\A(?:Error: )?Exit code \d+"

    call_id_key = "claudecode/toolUseId"
    session_variable = "CLAUDE_CODE_SESSION_ID"

    project_rules = (
        "**/CLAUDE.md",
        "**/CLAUDE.local.md",
        "**/.claude/rules/**/*.md",
        "AGENTS.md",
    )
    user_rules = ("CLAUDE.md", "rules/**/*.md")
    preferred_rules = {"AGENTS.md": ("CLAUDE.md", ".claude/CLAUDE.md")}
    follows_includes = True

    notes_source = "claude-memory:"
    transcripts = "projects/*/*.jsonl"
    is_model = True

    def settings_files(self, scope: str, project: Path) -> tuple[Path, Path]:
        hooks, server = super().settings_files(scope, project)
        if scope == "user" and not os.environ.get(self.folder_variable):
            server = server.parent.parent / server.name  # beside the folder, unless that has moved
        return hooks, server

    def server_is_off(self, settings: Record, project: Path) -> bool:
        if SERVER in (settings.get("disabledMcpjsonServers") or ()):
            return True
        for_project = object_at(settings, "projects", project.as_posix())
        return SERVER in (for_project.get("disabledMcpServers") or ())

    def enables_plugin(self, settings: Record) -> bool:
        return bool(object_at(settings, "enabledPlugins").get(f"{SERVER}@{SERVER}"))

    def ignores(self, fields: Record) -> bool:
        """Cursor and Copilot CLI run these hooks too, but have memtool hooks of their own."""
        if "cursor_version" in fields:
            return True
        return "COPILOT_PROJECT_DIR" in os.environ and bool(string_at(fields, "timestamp"))

    def project_folder(self, folder: Path) -> Path:
        """Two folders get the same one if their paths differ only outside A to Z and 0 to 9."""
        return self.user_folder() / "projects" / _folder_name(str(folder))

    def notes_folder(self, root: Path) -> Path:
        """All the worktrees of a repository share the notes of the main one."""
        from pathlib import Path

        git_dir = os.fsdecode(_start_of(root / ".git")).removeprefix("gitdir: ")
        main, is_linked, _ = git_dir.partition("/.git/worktrees/")
        if is_linked:
            root = Path(os.path.normpath(root / main))
        return self.project_folder(root) / "memory"

    def project_of_note(self, file: Path) -> str:
        """Return the name of the project folder that holds this note, or nothing if it is none."""
        home, found, rest = file.as_posix().rpartition("/projects/")
        project, _, inside = rest.partition("/")
        if not found or not inside.startswith("memory/"):
            return ""
        if home.endswith("/.claude") or home == self.user_folder().resolve().as_posix():
            return project
        return ""

    def loads_note(self, name: str, root: Path) -> bool:
        file = self.notes_folder(root) / name
        if os.environ.get("CLAUDE_CODE_DISABLE_AUTO_MEMORY") == "1" or not os.path.isfile(file):
            return False
        if name != _INDEX:
            return True
        index = _start_of(file)
        return index.count(b"\n") <= _INDEX_LINES and len(index) <= _INDEX_BYTES

    def read_record(self, record: Record, listener: Listener) -> bool:
        if not _is_own(record):
            return False
        listener.on_branch(string_at(record, "gitBranch"))

        attachment = object_at(record, "attachment")
        if record.get("type") == "queue-operation" and record.get("operation") == "enqueue":
            _read_queued(record.get("content"), listener)
        elif attachment.get("type") == "queued_command":
            is_prompt = attachment.get("commandMode", "prompt") == "prompt"
            if is_prompt and _is_said(record) and _is_said(attachment):
                _read_queued(attachment.get("prompt"), listener)
        elif _is_said(record):
            _read_message(record, listener)
        elif "toolUseResult" in record and not record.get("isSidechain"):
            _read_typed_result(record, listener)

        for block in objects_at(object_at(record, "message"), "content"):
            listener.touched_file(string_at(object_at(block, "input"), "file_path"))
            if not record.get("isSidechain"):
                _read_tool(block, listener)
        return True

    def hook_needs(self, line: bytes) -> bool:
        if b'"assistant"' in line:
            return True
        return b'"user"' in line and b'"tool_result"' not in line  # a prompt may show a rewind

    def resumed_at(self) -> str:
        """No event or record tells of this, but the client's command line does, on Linux."""
        from pathlib import Path

        with suppress(OSError, ValueError, IndexError):
            parent = Path(f"/proc/{os.getppid()}")
            # The parent may be a shell. Its own parent's id is the second field after its name.
            after_name = (parent / "stat").read_text().rpartition(")")[2]
            grandparent = parent.with_name(after_name.split()[1])
            for process in (parent, grandparent):
                words = (process / "cmdline").read_bytes().replace(b"=", b"\0").split(b"\0")
                if _RESUME_FLAG in words:
                    return words[words.index(_RESUME_FLAG) + 1].decode()
        return ""

    def payer(self) -> str:
        if not os.environ.get(_API_KEY):
            return super().payer()
        if self._has_declined_key():
            return f"your Claude Code login, and not {_API_KEY}, which you declined there"
        return f"the API key in {_API_KEY}, which is billed by the token"

    def _has_declined_key(self) -> bool:
        """Return whether the user told the client not to use the key in the environment."""
        from pathlib import Path

        _, file = self.settings_files("user", Path())
        ending = os.environ.get(_API_KEY, "").strip()[-_KEY_ENDING:]
        try:
            return ending in json.loads(file.read_bytes())["customApiKeyResponses"]["rejected"]
        except (OSError, ValueError, KeyError, TypeError):
            return False

    def ask_model(self, call: ModelCall) -> Answer:
        command = ["claude", "-p", "--safe-mode", "--strict-mcp-config", "--tools", ""]
        command += ["--disable-slash-commands", "--no-session-persistence"]
        command += ["--output-format", "json", "--model", call.model_name or "haiku"]
        if platforms.is_batch_file("claude"):  # cmd.exe would mangle the quotes in these arguments
            system = call.write("system.md", f"{call.instructions}\n{json.dumps(call.schema)}")
            command += ["--system-prompt-file", str(system)]
        else:
            command += ["--system-prompt", " ".join(call.instructions.split())]
            command += ["--json-schema", json.dumps(call.schema)]
        env: dict[str, str | None] = {}
        if self._has_declined_key():  # with `-p`, the client would use it all the same
            env[_API_KEY] = None
        text = call.run(command, call.text_without_mentions, env=env)

        tokens = 0
        with suppress(ValueError, KeyError, TypeError, AttributeError):
            reply = json.loads(text)
            if reply.get("structured_output"):
                text = json.dumps(reply["structured_output"])
            else:
                text = str(reply["result"])
            for name, count in reply["usage"].items():
                if name.endswith("_tokens"):
                    tokens += count
        return text, tokens


CLIENT = Claude()


def _folder_name(path: str) -> str:
    """Return the name under which the client files a path. It counts characters in UTF-16."""
    units = memoryview(path.encode("utf-16", "surrogatepass")).cast("H")[1:]  # without the BOM
    name = re.sub(r"[^A-Za-z0-9]", "-", "".join(chr(unit) for unit in units))
    if len(name) <= _LONGEST_FOLDER_NAME:
        return name

    # A longer name is cut, and ends in a signed 32-bit hash of the path, in base 36.
    checksum = 0
    for unit in units:
        checksum = (checksum * 31 + unit) % 2**32
    checksum = min(checksum, 2**32 - checksum)  # its absolute value
    digits = ""
    while checksum:
        checksum, digit = divmod(checksum, 36)
        digits = _BASE_36[digit] + digits
    return f"{name[:_LONGEST_FOLDER_NAME]}-{digits or 0}"


def _start_of(file: Path) -> bytes:
    """Return the first bytes of a regular file, or none if it cannot be read."""
    with suppress(OSError):
        if file.is_file():
            with file.open("rb") as stream:
                return stream.read(_INDEX_BYTES + 1)
    return b""


def _is_own(record: Record) -> bool:
    if "parts" in object_at(record, "message"):
        return False  # other clients use the same outline, with `parts` in place of `content`
    if record.get("type") in _OWN_TYPES or any(key in record for key in _OWN_KEYS):
        return True
    return record.get("type") in (USER, ASSISTANT) and "message" in record


def _is_said(record: Record) -> bool:
    """Tool results, commands and notifications are filed under `user` too."""
    if any(record.get(key) for key in _NOT_SAID):
        return False
    if record.get("promptSource") == "system":
        return False
    return bool(object_at(record, "origin").get("kind", "human") == "human")


def _read_queued(content: object, listener: Listener) -> None:
    text = text_of(content)
    if not re.match(_TASK_RECORD, text):
        listener.queued(text)


def _read_message(record: Record, listener: Listener) -> None:
    role = string_at(record, "type")
    if role not in (USER, ASSISTANT):
        return
    message = object_at(record, "message")
    if any(block.get("type") == "tool_result" for block in objects_at(message, "content")):
        return

    text = text_of(message.get("content") or record.get("message"))
    if text.startswith("["):  # spares most hooks from compiling the pattern
        text = re.sub(_INTERRUPTED, "", text)
    if not text or re.match(_TASK_RECORD, text):
        return
    if role == USER and text.startswith(_ACCEPTED_PLAN):
        listener.said(ASSISTANT, text.removeprefix(_ACCEPTED_PLAN))
        listener.said(USER, "Go ahead.")
    elif "parentUuid" in record:
        listener.said(role, text, string_at(record, "parentUuid"))
    else:
        listener.said(role, text)


def _read_typed_result(record: Record, listener: Listener) -> None:
    """Report what the user answered to the assistant's questions, or said in refusing a tool."""
    result = object_at(record, "toolUseResult")
    if "questions" in result:
        for question, answer in object_at(result, "answers").items():
            listener.said(ASSISTANT, question)
            listener.said(USER, text_of(answer))

    for block in objects_at(object_at(record, "message"), "content"):
        if block.get("is_error") is True:
            refusal = re.match(_REFUSAL, text_of(block.get("content")))
            if refusal:
                listener.said(USER, refusal[1])


def _read_tool(block: Record, listener: Listener) -> None:
    arguments = object_at(block, "input")
    path = string_at(arguments, "file_path")
    if "tool_use_id" in block:
        listener.call_ended(
            string_at(block, "tool_use_id"),
            failed=block.get("is_error") is True,
            output=text_of(block.get("content")),
        )
    elif block.get("name") in ("Bash", "PowerShell"):
        listener.command_started(string_at(block, "id"), string_at(arguments, "command"))
    elif "memory" in path:  # spares most hooks from compiling the pattern
        note = re.search(_NOTE_PATH, path)
        if note:
            text = string_at(arguments, "content") or string_at(arguments, "new_string")
            listener.saved_note(text, Claude.notes_source + note[1])
