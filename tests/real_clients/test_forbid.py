"""`forbid` in the real clients: a broken rule is told, and a guarded edit is held."""

import json

import pytest
from support import cli
from support.real_clients import tool

from memtool import Store

pytestmark = pytest.mark.slow


def writing(client, file, line):
    if client == "claude":
        return tool("Write", file_path=str(file), content=f"{line}\n")
    patch = f"*** Begin Patch\n*** Add File: {file.name}\n+{line}\n*** End Patch"
    return tool("exec_command", cmd=f"apply_patch <<'EOF'\n{patch}\nEOF")


@pytest.mark.parametrize("client", ["claude", "codex"])
def test_a_broken_rule_is_told_once_and_a_guarded_edit_is_held(clients, project, client):
    store = Store.open(cwd=project)
    told = store.add("Use the logger", forbid=r"\bprint\(", paths="*.py")
    store.add("Wait for the event", forbid=r"\bsleep\(", guard=True)
    cli("setup", client)
    lines = {"told.py": "print(1)", "held.py": "sleep(1)", "again.py": "sleep(2)"}
    names = ["told.py", "held.py", "again.py", "again.py"]
    replies = [writing(client, project / name, lines[name]) for name in names]
    flag = {"claude": "--allowedTools=Write", "codex": "--sandbox=danger-full-access"}[client]
    exchange = clients.ask(client, "hello", flag, cwd=project, replies=replies)

    sent = json.dumps(exchange.requests[-1])
    assert sent.count(f"This call breaks memory {told.short_id}") == 1, exchange.sent
    assert [(project / name).exists() for name in lines] == [True, False, True]
