"""Sending events to the hook as a client does."""

import json
import os
import re
import sys
import time
from pathlib import Path
from typing import NamedTuple

import psutil

from memtool.assistants.hook import Call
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
_ANSWERED_BY_SERVER = (
    "SessionStart",
    "SubagentStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PostToolUse",
    "PostToolUseFailure",
)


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


def send(name, *flags, session="one", env=None, hook=None, **fields):
    """Send an event and check the form of the reply.

    It is answered in this process, as in the server, unless it needs a `hook` command of its own.
    """
    event = {"hook_event_name": name, "session_id": session, "cwd": str(Path.cwd()), **fields}
    if hook or env or name not in _ANSWERED_BY_SERVER:
        done = run([*(hook or UNHURRIED), *flags], stdin=json.dumps(event), env=env)
        assert done.stderr == ""
        stdout = done.stdout
    else:
        call = Call(list(flags), json.loads(json.dumps(event)))
        call.run()
        stdout = call.reply_text()
    assert len(stdout.encode()) < 10_000
    reply = json.loads(stdout or "{}")
    assert set(reply) <= {"hookSpecificOutput", "systemMessage"}
    output = reply.get("hookSpecificOutput", {"hookEventName": name, "additionalContext": ""})
    assert output["hookEventName"] == name
    return Reply(output.get("additionalContext", ""), reply.get("systemMessage", ""), stdout)


def prompt(text, *flags, **fields):
    return send("UserPromptSubmit", *flags, prompt=text, **fields)


def start(source="startup", **fields):
    return send("SessionStart", source=source, **fields)


def read(path, **fields):
    return send("PostToolUse", tool_name="Read", tool_input={"file_path": str(path)}, **fields)


def bash(command, name="PreToolUse", **fields):
    return send(name, tool_name="Bash", tool_input={"command": command}, **fields)


def processes_in(home, detached=False):
    """The command lines of the other running processes that have this HOME."""
    lines = []
    for process in psutil.process_iter(["environ", "cmdline"], ad_value=None):
        variables = process.info["environ"] or {}
        if variables.get("HOME") != str(home) or process.pid == os.getpid():
            continue
        if detached and not _leads_a_session(process.pid):
            continue  # a child has its parent's command line until it runs its own program
        lines.append(" ".join(process.info["cmdline"] or []))
    return lines


def _leads_a_session(pid):
    try:
        return os.getsid(pid) == pid
    except ProcessLookupError:
        return False


def folders_of_processes(home):
    """On Linux, the same lines by each process's folder in /proc."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if f"HOME={home}".encode() in (process / "environ").read_bytes().split(b"\0"):
                found[process] = (process / "cmdline").read_bytes().decode().replace("\0", " ")
        except OSError:
            continue
    return found


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while True:
        result = condition()
        if result:
            return result
        assert time.monotonic() < deadline
        time.sleep(0.1)
