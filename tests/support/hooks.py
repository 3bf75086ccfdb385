"""Sending events to the hook as a client does."""

import json
import os
import re
import sys
import time
from pathlib import Path
from typing import NamedTuple

from support import run

HOOK = ["memtool", "inject", "--hook"]
# The same with time to spare, for tests that are not about its deadline: a machine may be slow.
UNHURRIED = [
    sys.executable,
    "-Pc",
    "from memtool import cli; from memtool.assistants import hook;"
    "hook.WORK_SECONDS, hook.REPORT_SECONDS = 120, 30; cli.main()",
    *HOOK[1:],
]


class Reply(NamedTuple):
    context: str  # for the model
    notice: str  # for the user
    stdout: str

    @property
    def full(self):
        """What the model is given in full, without the index."""
        return "\n".join(re.findall(r"(?s)<mem .*?</mem>", self.context))

    @property
    def output(self):
        return json.loads(self.stdout or "{}").get("hookSpecificOutput", {})


def send(name, *flags, session="one", env=None, hook=UNHURRIED, **fields):
    event = {"hook_event_name": name, "session_id": session, "cwd": str(Path.cwd()), **fields}
    done = run([*hook, *flags], stdin=json.dumps(event), env=env)
    assert done.stderr == ""
    assert len(done.stdout.encode()) < 10_000
    reply = json.loads(done.stdout or "{}")
    assert set(reply) <= {"hookSpecificOutput", "systemMessage"}
    output = reply.get("hookSpecificOutput", {"hookEventName": name, "additionalContext": ""})
    assert output["hookEventName"] == name
    return Reply(output.get("additionalContext", ""), reply.get("systemMessage", ""), done.stdout)


def prompt(text, *flags, **fields):
    return send("UserPromptSubmit", *flags, prompt=text, **fields)


def start(source="startup", **fields):
    return send("SessionStart", source=source, **fields)


def read(path, **fields):
    return send("PostToolUse", tool_name="Read", tool_input={"file_path": str(path)}, **fields)


def bash(command, name="PreToolUse", **fields):
    return send(name, tool_name="Bash", tool_input={"command": command}, **fields)


def processes_in(home, detached=False):
    """The command lines of running processes that have this HOME."""
    return list(folders_of_processes(home, detached).values())


def folders_of_processes(home, detached=False):
    """The same, by each one's folder in /proc."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if detached and os.getsid(int(process.name)) != int(process.name):
                continue  # a child has its parent's command line until it runs its own program
            if f"HOME={home}".encode() in (process / "environ").read_bytes().split(b"\0"):
                found[process] = (process / "cmdline").read_bytes().decode().replace("\0", " ")
        except OSError:
            continue
    return found


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return result
