"""OpenCode 1. Its hooks are JavaScript: `opencode.js` turns its events into the standard ones."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from memtool.clients.client import Client
from memtool.clients.database import Database, Session
from memtool.clients.records import (
    ASSISTANT,
    USER,
    Listener,
    Record,
    object_at,
    objects_at,
    string_at,
    text_of,
)

# A subagent's conversation has a parent.
_SESSIONS = "SELECT id, directory, time_updated, {project} FROM session WHERE parent_id IS NULL"
_PROJECT_COLUMN = "SELECT 1 FROM pragma_table_info('session') WHERE name = 'project_id'"
_NO_REPOSITORY = "global"
_PARTS = """
    SELECT part.id, part.data, message.data, session.directory
    FROM session
    JOIN message ON message.session_id = session.id
    JOIN part ON part.message_id = message.id
    WHERE session.id = :session
"""
_ALL_PARTS = f"{_PARTS} ORDER BY message.time_created, message.id, part.id"
_LAST_MESSAGES = "SELECT id FROM message WHERE session_id = :session ORDER BY id DESC LIMIT 8"
# Ids grow with time.
_LATEST_PARTS = f"""{_PARTS}
    AND message.id IN ({_LAST_MESSAGES}) AND part.id > :after
    ORDER BY part.id
"""


class OpenCode(Client):
    name = "opencode"
    title = "OpenCode"

    programs = ("opencode",)
    user_files = ("plugins/memtool.js", "opencode.json")
    project_files = (".opencode/plugins/memtool.js", ".opencode/opencode.json")

    hook_flags = ("--late-brief", "--late-context")
    hook_layout = "script"
    allows_comments = True
    servers_key = "mcp"
    server_options = {"type": "local"}
    approvals = ("Restart OpenCode.",)

    path_arguments = ("filePath", "path", "workdir")
    command_arguments = ("command", "patchText")
    code_arguments = ("newString", "content")

    project_rules = ("AGENTS.md", "CLAUDE.md")
    user_rules = ("AGENTS.md",)
    preferred_rules = {"CLAUDE.md": ("AGENTS.md",)}

    def user_folder(self) -> Path:
        return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "opencode"

    def server_entry(
        self, command: list[str], env: dict[str, str], keys: tuple[str, ...]
    ) -> dict[str, Any]:
        return {"command": command, "environment": env}

    def database(self) -> Database:
        data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
        return _Conversations(data / "opencode/opencode.db")

    def transcript_of(self, session: str) -> str:
        return self.database().path_of(session)

    def repository_ids(self, origin_url: str, git_dir: Path) -> list[str]:
        """It hashes the remote's host and path, and keeps the id in the repository."""
        import hashlib

        from memtool import files
        from memtool.git.urls import split_remote

        ids = [os.fsdecode(files.read(git_dir / "opencode") or b"").strip()]
        remote = split_remote(origin_url)
        if remote:
            host, _, lower_case_path = remote[0].partition("/")
            start = origin_url.lower().rfind(lower_case_path)
            path = origin_url[start : start + len(lower_case_path)]
            name = f"git-remote:{host}/{path}"
            ids.append(hashlib.sha1(name.encode(), usedforsecurity=False).hexdigest())
        return ids

    def read_record(self, record: Record, listener: Listener) -> bool:
        """A record is a message as `opencode export` gives it."""
        info = object_at(record, "info")
        if info.get("role") not in (USER, ASSISTANT) or "parts" not in record:
            return False
        listener.in_session(string_at(info, "sessionID"))
        created = object_at(info, "time").get("created")
        listener.at_time(created)
        listener.has_origin(str(created or ""))  # a fork's messages get new ids, but keep this
        listener.in_folder(string_at(object_at(info, "path"), "cwd"))

        parts = objects_at(record, "parts")
        if info.get("summary") is not True:
            listener.said(info["role"], text_of([part for part in parts if _is_said(part)]))
        for part in parts:
            _read_tool(part, listener)
        return True


CLIENT = OpenCode()


class _Conversations(Database):
    """Gives each part of a message as a record of its own, so that a record never grows."""

    fix = "save it with `opencode export`, and give that file to `memtool capture`"

    def sessions(self) -> dict[str, Session]:
        has_projects = any(self.query(_PROJECT_COLUMN))
        sql = _SESSIONS.format(project="''")
        if has_projects:
            sql = _SESSIONS.format(project="project_id")

        sessions = {}
        for session, folder, milliseconds, project in self.query(sql):
            if not isinstance(folder, str) or not isinstance(milliseconds, int | float):
                raise self.unreadable(ValueError(f"{session} has no folder or no time"))
            repository_id = ""
            if project and project != _NO_REPOSITORY:
                repository_id = str(project)
            sessions[session] = Session(folder, milliseconds / 1000, repository_id)
        return sessions

    def records(self, session: str) -> Iterator[Record]:
        return self._records(_ALL_PARTS, session)

    def latest_records(self, session: str, after: str) -> list[Record]:
        return list(self._records(_LATEST_PARTS, session, after))

    def _records(self, sql: str, session: str, after: str = "") -> Iterator[Record]:
        rows = self.query(sql, session=session, after=after)
        for part_id, part_json, message_json, folder in rows:
            try:
                part = _finished_part(json.loads(part_json))
                message = json.loads(message_json)
            except ValueError as error:
                raise self.unreadable(error) from None
            if part is None:
                continue
            # The rest of a message, such as its cost, changes after its parts have ended.
            info = {
                "role": message.get("role"),
                "summary": message.get("summary") is True,
                "sessionID": session,
                "path": {"cwd": string_at(object_at(message, "path"), "cwd") or folder},
                "time": {"created": object_at(message, "time").get("created")},
            }
            yield {"id": part_id, "info": info, "parts": [part]}


def _is_said(part: Record) -> bool:
    """Attached files and the memories that a hook gave are `synthetic`."""
    return part.get("type") == "text" and not part.get("synthetic") and not part.get("ignored")


def _finished_part(part: Record) -> Record | None:
    """Return what the reader needs of a part, or None if that is nothing or may still change."""
    if _is_said(part) and part.get("text"):  # it is empty while the model writes it
        return {"type": "text", "text": part["text"]}

    state = object_at(part, "state")
    if state.get("status") != "completed":
        return None
    arguments = object_at(state, "input")
    exit_code = object_at(state, "metadata").get("exit")
    kept = {
        "input": {"command": arguments.get("command"), "filePath": arguments.get("filePath")},
        "metadata": {"exit": exit_code},
    }
    if exit_code:  # other output would only fill memory
        kept["output"] = state.get("output", "")
    return {"callID": part.get("callID"), "state": kept}


def _read_tool(part: Record, listener: Listener) -> None:
    state = object_at(part, "state")
    arguments = object_at(state, "input")
    listener.touched_file(string_at(arguments, "filePath"))
    exit_code = object_at(state, "metadata").get("exit")
    if exit_code is not None:
        call_id = string_at(part, "callID")
        listener.command_started(call_id, string_at(arguments, "command"))
        listener.call_ended(call_id, failed=bool(exit_code), output=string_at(state, "output"))
