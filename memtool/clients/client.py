"""What memtool needs to know about a client. Each module in `known/` subclasses `Client`.

The hook imports this module and one subclass for every event, before it knows whether there is
anything to do. So both import pathlib, typing and the like only inside the methods that use them.
"""

from __future__ import annotations

import os

from memtool.clients.records import ASSISTANT, USER, object_at, string_at, text_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from pathlib import Path
    from typing import Any

    from memtool.clients.database import Database
    from memtool.clients.model_call import Answer, ModelCall
    from memtool.clients.records import Listener, Record

SERVER = "memtool"  # the name of memtool's MCP server in a client's settings
HOOK_TOOL = "hook"  # the server's tool that answers hook events
SCOPES = ("user", "project")

# Fields of hook events, for `served_events`.
EVENT_FIELDS = ("hook_event_name", "session_id", "cwd", "transcript_path")
TOOL_FIELDS = ("tool_name", "tool_input", "tool_use_id")


class Client:
    """A client overrides what differs from these defaults, which most clients share.

    The defaults also serve a hook that was written by hand and names no client.
    """

    name = ""  # as in the registry
    title = ""  # as its makers write it

    # Where it is installed

    programs: tuple[str, ...] = ()  # any of these on PATH shows that it is installed
    folder_variable = ""  # the environment variable that moves its folder
    # The file for hooks and the file for the MCP server: from its folder, and from a project.
    user_files = ("", "")
    project_files = ("", "")

    def user_folder(self) -> Path:
        """Return the folder that holds the client's settings for all projects."""
        from pathlib import Path

        moved = os.environ.get(self.folder_variable)
        if moved:
            return Path(moved)
        return Path.home() / f".{self.name}"

    def settings_files(self, scope: str, project: Path) -> tuple[Path, Path]:
        """Return the file for hooks and the file for the MCP server. They may be the same."""
        if scope == "project":
            folder = project
            hooks, server = self.project_files
        else:
            folder = self.user_folder()
            hooks, server = self.user_files
        return folder / hooks, folder / server

    # What `setup` writes there

    # The events to hook, each with the tools or triggers that it is limited to.
    events: Mapping[str, str] = {}
    # The events that the MCP server can answer, each with the fields to send to it. The event
    # before a tool is never among them, as a guard must hold even if the server cannot be reached.
    served_events: Mapping[str, tuple[str, ...]] = {}
    hook_flags: tuple[str, ...] = ()  # added to `inject --hook`
    hook_layout = "groups"  # `groups` by matcher, a flat `list`, or the `script` NAME.js
    hook_timeout: Mapping[str, int] = {"timeout": 3}  # the hook stops itself sooner
    command_key = "command"
    windows_command_key = "command"
    windows_shell = "unknown"  # or `powershell`, or `none`
    windows_hook_options: Mapping[str, str] = {}  # added to each hook there
    allows_comments = False  # in its JSON
    servers_key = "mcpServers"
    server_args: tuple[str, ...] = ()  # added to `memtool mcp`
    server_options: Mapping[str, Any] = {}  # added to the server's entry
    withholds_keys = False  # it gives the server an API key only if the entry names the variable
    # Clients that also read its project's hooks, and refuse them all if one calls a server.
    project_hooks_shared_with: tuple[str, ...] = ()
    approvals: tuple[str, ...] = ()  # what is left for the user to do

    # What lets memtool's tools run without a question: a rule in the list `permissions.allow`, or
    # options in the server's entry.
    allow_rule = ""
    allow_options: Mapping[str, Any] = {}
    has_status_line = False  # it shows the output of the command in `statusLine`
    # A project's other settings files, which `setup` reads but never writes.
    shared_project_files: tuple[str, ...] = ()

    def server_entry(
        self, command: list[str], env: dict[str, str], keys: tuple[str, ...]
    ) -> dict[str, Any]:
        """Return the entry that starts the server. `keys` are the variables that hold API keys."""
        return {"command": command[0], "args": command[1:], "env": env}

    def with_hook_tool(self, entry: Record) -> Record:
        """Return the server's entry, changed so that its choice of tools lets hooks through."""
        return entry

    # What `doctor` checks. `settings` is the content of one of its settings files.

    def hooks_are_off(self, settings: Record) -> bool:
        return settings.get("disableAllHooks") is True

    def server_is_off(self, settings: Record, project: Path) -> bool:
        entry = object_at(settings, self.servers_key, SERVER)
        return entry.get("enabled") is False

    def server_problem(self, entry: Record) -> str:
        """Return what is wrong with memtool's server entry, or an empty string."""
        return ""

    def enables_plugin(self, settings: Record) -> bool:
        return False

    def plugin_folder(self) -> Path | None:
        """Return where memtool's plugin would be, for a client whose settings do not list it."""
        return None

    # How the MCP server tells which conversation calls one of its tools

    call_id_key = ""  # in a request's `_meta`: the `tool_use_id` that the hook was given
    turn_key = ""  # in the `_meta` of its model's requests: an object with the `session_id`
    session_variable = ""  # in the server's environment: the conversation that started it

    # Its hook events

    # The standard name, which is Claude Code's, of each event that it calls something else.
    event_names: Mapping[str, str] = {}
    takes_context_before_tool = True

    def standard_fields(self, fields: Record) -> Record:
        """Return an event's fields under the standard names, such as `cwd` and `session_id`."""
        return fields

    def ignores(self, fields: Record) -> bool:
        """Return whether this event is one that the hook must not act on."""
        return False

    # Where it looks for each part of the hook's reply. A dot leads into an object, and an empty
    # key means that it cannot take that part.
    context_key = "hookSpecificOutput.additionalContext"
    denial_key = "hookSpecificOutput.permissionDecision"
    denial_reason_key = "hookSpecificOutput.permissionDecisionReason"
    new_input_key = "hookSpecificOutput.updatedInput"
    notice_key = "systemMessage"

    # Its tools' arguments and results

    path_arguments: tuple[str, ...] = ("file_path", "notebook_path", "path")
    command_arguments: tuple[str, ...] = ("command",)  # a shell command, or a patch
    code_arguments: tuple[str, ...] = ("new_string", "content", "new_source")
    plan_arguments: tuple[str, ...] = ("plan",)
    delegating_tools: tuple[str, ...] = ("task", "agent")  # lower case; they take a `prompt`
    output_key = ""  # where a command's output is, if a tool's response is an object
    failure_pattern = ""  # how that output ends if the command failed
    framing_pattern = ""  # what the client puts around the output

    # The rule files that it loads by itself, as globs from a project and from its own folder

    project_rules: tuple[str, ...] = ()
    user_rules: tuple[str, ...] = ()
    # Rule files that it skips if one of the listed files is beside them.
    preferred_rules: Mapping[str, tuple[str, ...]] = {}
    follows_includes = False  # it also loads the files that a rule file names with `@path`

    # Its built-in memory

    notes_source = ""  # how the `source` of a memory that came from one of its notes starts

    def notes_folder(self, root: Path) -> Path | None:
        """Return the folder of the Markdown notes that it writes about this repository."""
        return None

    def loads_note(self, name: str, root: Path) -> bool:
        """Return whether the assistant already knows the note of this name in that folder."""
        return False

    # Its transcripts

    transcripts = ""  # a glob from its folder
    writes_transcript_late = False  # it may finish the file only after the last hook has run
    compaction_mark = b""  # what shows a compaction there, if no event announces it

    def transcript_of(self, session: str) -> str:
        """Return the path of a conversation's transcript, for events that do not name it."""
        return ""

    def project_folder(self, folder: Path) -> Path | None:
        """Return where it files the transcripts of conversations that were held in this folder."""
        return None

    def database(self) -> Database | None:
        """Return its conversations, if it keeps them in a database and not in files."""
        return None

    def repository_ids(self, origin_url: str, git_dir: Path) -> list[str]:
        """Return the ids that its database may have for a repository, besides the first commit."""
        return []

    def read_record(self, record: Record, listener: Listener) -> bool:
        """Tell the listener what one record of a transcript says. Both the hook and capture listen.

        Return False, and tell it nothing, if the record is not in this client's format: capture
        offers each record to every client in turn. The default reads a plain chat message.
        """
        role = string_at(record, "role")
        message = object_at(record, "message") or record
        if role not in (USER, ASSISTANT) or not message.get("content"):
            return False
        listener.said(role, text_of(message["content"]))
        return True

    def hook_needs(self, line: bytes) -> bool:
        """Return whether a transcript's line may hold a reply, a failed call or a rewind.

        The hook parses only those lines, as most of a transcript is tool output.
        """
        return True

    def resumed_at(self) -> str:
        """Return the `uuid` of the earlier record that the running client resumed from, if any."""
        return ""

    # Running it as the model that writes memories

    is_model = False

    def payer(self) -> str:
        """Return what pays for `ask_model`, in words for the user."""
        return f"the plan or key that your own {self.title} conversations use"

    def ask_model(self, call: ModelCall) -> Answer:
        """Ask one question, with no tools, hooks or rule files, and leave no transcript."""
        raise NotImplementedError
