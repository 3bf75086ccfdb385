"""Setup in one step, and guards that need no server."""

import pytest
from support import cli
from support.real_clients import tool
from support.stand_in import answer, conclusion

from memtool import Store

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("client", ["claude", "codex"])
def test_a_guard_holds_when_the_server_cannot_be_reached(clients, project, home, client):
    guard = Store.open(cwd=project).add("Only the script touches", commands="touch", guard=True)
    cli("setup", client)
    if client == "claude":
        flags = ["--strict-mcp-config", "--allowedTools=Bash"]
        reply = tool("Bash", command="touch first")
    else:
        flags = ["--sandbox=danger-full-access", '-cmcp_servers.memtool.enabled_tools=["show"]']
        reply = tool("exec_command", cmd="touch first")
    exchange = clients.ask(client, "hello", *flags, cwd=project, replies=[reply])
    assert guard.text in exchange.sent
    assert not (project / "first").exists()


def test_allowed_tools_run_without_a_question(clients, project, store):
    cli("setup", "claude", "--allow-tools", "--status-line")
    reply = tool("mcp__memtool__remember", text="Carts are kept for thirty days.")
    exchange = clients.ask("claude", "hello", cwd=project, replies=[reply])
    assert "thirty days" in cli("list", cwd=project).stdout + cli("review", "--json").stdout, (
        exchange.sent
    )


def test_learn_alone_brings_a_past_decision_to_the_next_conversation(clients, project):
    rule = "Carts are kept for thirty days."
    clients.ask("claude", "Keep carts for thirty days, the auditors want it", cwd=project)
    learned = answer(conclusion(rule, "Keep carts for thirty days", basis="stated"))
    wait = "for i in $(seq 60); do memtool list | grep -q Carts && break; sleep 1; done"
    script = f"memtool setup claude --learn && {wait}"
    clients.run(["sh", "-c", script], cwd=project, replies=[tool("StructuredOutput", **learned)])
    assert rule in clients.ask("claude", "how long do we keep carts?", cwd=project).sent
