"""What a solver of one task has in place of a client: it sends memtool's hook the client's events.

./client start          the conversation starts, and the bug report is sent as the prompt
./client open FILE      read a file of the repository
./client edit FILE      the first step of each edit: pipe in the lines that you mean to add
./client show ID        memtool's tool: a memory in full
./client recall WORDS   memtool's tool: search the memories
"""

import json
import os
import subprocess
import sys
import uuid
from pathlib import Path

TASK = Path(__file__).resolve().parent
REPOSITORY = TASK / "repo"
SETUP = json.loads((TASK / ".client.json").read_text())
RECALL = "import sys, memtool; print(memtool.Store.open().recall(sys.argv[1]).block)"
TOOLS = {"show": ("-m", "memtool", "show"), "recall": ("-c", RECALL)}


def python(*args, stdin=""):
    command = [sys.executable, "-P", *args]
    options = {"cwd": REPOSITORY, "env": os.environ | SETUP["env"], "encoding": "utf-8"}
    done = subprocess.run(command, input=stdin, capture_output=True, **options)
    if done.returncode:
        return done.stdout + done.stderr
    return done.stdout


def log(event, given):
    with open(SETUP["log"], "a", encoding="utf-8") as file:
        file.write(json.dumps({"event": event, "given": given}) + "\n")


def send(name, **fields):
    """Send the hook one event, and print what it gives the assistant."""
    event = {"hook_event_name": name, "session_id": SETUP["session"], "cwd": str(REPOSITORY)}
    reply = python("-m", "memtool", "inject", "--hook", stdin=json.dumps(event | fields))
    output = json.loads(reply or "{}").get("hookSpecificOutput", {})
    given = output.get("additionalContext", "") + output.get("permissionDecisionReason", "")
    log(f"{name} {fields.get('tool_name', '')}".strip(), given)
    if given:
        print(f"[added by a hook]\n{given}\n")


def use_tool(name, file, **arguments):
    path = REPOSITORY / file
    call = {"tool_name": name, "tool_use_id": str(uuid.uuid4())}
    call["tool_input"] = {"file_path": str(path), **arguments}
    send("PreToolUse", **call)
    if name == "Read":
        print(path.read_text(encoding="utf-8"))
    send("PostToolUse", **call, tool_response={})


def main(action="", *words):
    if action == "start":
        report = (TASK / "BUG.md").read_text(encoding="utf-8")
        send("SessionStart", source="startup")
        print(f"[the user]\n{report}")
        send("UserPromptSubmit", prompt=report)
    elif action == "open":
        use_tool("Read", words[0])
    elif action == "edit":
        use_tool("Edit", words[0], old_string="", new_string=sys.stdin.read())
    elif action in TOOLS:
        given = python(*TOOLS[action], " ".join(words))
        log(action, given)
        print(given)
    else:
        sys.exit(__doc__)


if __name__ == "__main__":
    main(*sys.argv[1:])
