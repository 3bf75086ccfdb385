"""Transcripts as the clients write them."""

import json
import sqlite3
import time
import uuid
from contextlib import closing
from itertools import cycle


def claude_records(*messages, parent=None, **extra):
    """A chain of Claude Code records. Texts alternate between user and assistant."""
    records = []
    for number, content in enumerate(messages):
        role = ("user", "assistant")[number % 2]
        message = {"role": role, "content": content}
        records.append({"parentUuid": parent, "type": role, "message": message, **extra})
        records[-1]["uuid"] = parent = str(uuid.uuid4())
    return records


def append(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)
    return path


def talk(path, *messages, **extra):
    return append(path, claude_records(*messages, **extra))


def claims(candidates):
    return [candidate.memory.text.partition("\n")[0] for candidate in candidates]


def everything_in(root):
    """Every byte of a store, its local records included."""
    return b"\n".join(file.read_bytes() for file in root.rglob("*") if file.is_file())


def copilot_records(folder, *messages):
    """Copilot CLI's events. Texts alternate between user and assistant."""
    records = [{"type": "session.start", "data": {"context": {"cwd": str(folder)}}}]
    for speaker, text in zip(cycle(["user", "assistant"]), messages):
        records.append({"type": f"{speaker}.message", "data": {"content": text}})
    return records


class OpenCodeDatabase:
    """OpenCode's database, with the columns that memtool reads."""

    def __init__(self, home):
        self.file = home / ".local/share/opencode/opencode.db"
        self.file.parent.mkdir(parents=True)
        self._count = 0
        self._run("CREATE TABLE session (id, directory, time_updated, parent_id)")
        self._run("CREATE TABLE message (id, session_id, time_created, data)")
        self._run("CREATE TABLE part (id, message_id, data)")

    def start(self, session, folder):
        self._run("INSERT INTO session VALUES (?, ?, ?, NULL)", session, str(folder), self._now())

    def say(self, session, role, text, **fields):
        self._count += 1
        message_id = f"msg_{self._count:04}"
        message = json.dumps({"role": role, "time": {"created": self._now()}})
        part = json.dumps({"type": "text", "text": text, **fields})
        self._run(
            "INSERT INTO message VALUES (?, ?, ?, ?)", message_id, session, self._now(), message
        )
        self._run("INSERT INTO part VALUES (?, ?, ?)", f"prt_{self._count:04}", message_id, part)

    def _now(self):
        return int(time.time() * 1000)

    def _run(self, sql, *values):
        with closing(sqlite3.connect(self.file)) as connection, connection:
            connection.execute(sql, values)
