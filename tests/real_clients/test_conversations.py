"""Each real client, set up by `memtool setup` alone."""

import json

import pytest
from support import cli, commit_files, git, write
from support.client_memories import (
    ABOUT_FILE,
    CLIENTS,
    DECISION,
    PINNED,
    QUESTION,
    in_full,
)
from support.hooks import eventually
from support.real_clients import tool

from memtool import Store
from memtool.clients import rule_files

pytestmark = pytest.mark.slow


def reading(client, project):
    return {
        "claude": tool("Read", file_path=str(project / "src/ledger.py")),
        "codex": tool("exec_command", cmd="sed -n 1,9p src/ledger.py"),
        "gemini": tool("read_file", file_path="src/ledger.py"),
        "qwen": tool("read_file", file_path=str(project / "src/ledger.py")),
        "copilot": tool("view", path=str(project / "src/ledger.py")),
        "opencode": tool("read", filePath=str(project / "src/ledger.py")),
    }[client]


@pytest.mark.parametrize("client", CLIENTS)
@pytest.mark.parametrize("scope", ["user", "project"])
def test_the_brief_the_prompts_memory_and_the_files_each_arrive_once(
    clients, project, client, scope
):
    store = Store.open(cwd=project)
    store.add(PINNED, type="preference", project="global")
    store.add(DECISION)
    store.add(ABOUT_FILE, paths="src/*.py")
    other = store.add("Staging databases are wiped on Sundays")
    cli("setup", client, "--scope", scope, cwd=project)
    exchange = clients.ask(client, QUESTION, cwd=project, replies=[reading(client, project)] * 2)
    assert exchange.status == 0, exchange.stderr
    assert [in_full(exchange, text) for text in (PINNED, DECISION, ABOUT_FILE)] == [1, 1, 1]
    assert f"{other.short_id} {other.title}" in exchange.sent
    assert not in_full(exchange, other.text)


def running(client, command):
    return {
        "claude": tool("Bash", command=command),
        "codex": tool("exec_command", cmd=command),
        "gemini": tool("run_shell_command", command=command),
        "qwen": tool("run_shell_command", command=command),
        "copilot": tool("bash", command=command, description="Run"),
        "opencode": tool("bash", command=command),
    }[client]


@pytest.mark.parametrize("client", CLIENTS)
def test_a_command_an_error_and_a_guard_reach_the_model(clients, project, client):
    store = Store.open(cwd=project)
    about_command = store.add("Name branches after their ticket", commands="git branch")
    about_error = store.add("If ls cannot access the vendored folder, run make vendor first")
    guard = store.add("Only the release script may touch that", commands="touch", guard=True)
    cli("setup", client)
    commands = ("git branch --list", "ls vendored", "touch first", "touch second", "touch second")
    flags = {"claude": "--allowedTools=Bash", "codex": "--sandbox=danger-full-access"}
    replies = [running(client, command) for command in commands]
    exchange = clients.ask(
        client, "hello", flags.get(client, "--yolo"), cwd=project, replies=replies
    )
    assert all(in_full(exchange, m.text) for m in (about_command, about_error, guard)), (
        exchange.sent
    )
    assert [(project / name).exists() for name in ("first", "second")] == [False, True]


@pytest.mark.parametrize(
    ("client", "scope"),
    [("qwen", "user"), ("copilot", "user"), ("opencode", "user"), ("copilot", "project")],
)
def test_one_conversation_shows_the_hooks_and_the_server(clients, project, home, client, scope):
    (home / ".copilot").mkdir()  # by which setup knows that it is installed
    store = Store.open(cwd=project, user="ann")
    given = [
        store.add(PINNED, type="preference", project="global"),
        store.add(DECISION),
        store.add(ABOUT_FILE, paths="src/*.py"),
        store.add("Name branches after their ticket", commands="git branch"),
        store.add("If ls cannot access the vendored folder, run make vendor first"),
        store.add("Only the release script may touch that", commands="touch", guard=True),
    ]
    other = store.add("Staging databases are wiped on Sundays", reason="disks fill up")
    cli("setup", client, "--scope", scope, cwd=project)
    cli("setup", "claude", "--project", cwd=project)  # which Copilot runs too
    commands = ("git branch --list", "ls vendored", "touch first", "touch second", "touch second")
    show = {"qwen": "mcp__memtool__show", "copilot": "memtool-show", "opencode": "memtool_show"}
    replies = [reading(client, project), *(running(client, command) for command in commands)]
    exchange = clients.ask(
        client,
        QUESTION,
        *["--yolo"] * (client != "opencode"),
        cwd=project,
        replies=[*replies, tool(show[client], ref=other.id)],
        env={"MEMTOOL_USER": "ann", "COPILOT_ALLOW_ALL": "true"},  # which trusts the folder
    )
    times_given = [in_full(exchange, memory.text) for memory in given]
    assert times_given == [1, 1, 1, 1, 1, 2], exchange.stderr  # the guard holds two commands
    assert "disks fill up" in exchange.sent
    assert "could not be loaded" not in exchange.stderr
    assert [(project / name).exists() for name in ("first", "second")] == [False, True]


@pytest.mark.parametrize("client", [*CLIENTS, "copilot", "opencode"])
def test_a_delegated_task_carries_its_memories(clients, project, client):
    Store.open(cwd=project).add(DECISION)
    cli("setup", client)
    task = {"description": "Look", "prompt": QUESTION}
    call = {
        "claude": tool("Agent", **task, run_in_background=False),
        "codex": tool("spawn_agent", message=QUESTION) | {"namespace": "multi_agent_v1"},
        "gemini": tool("invoke_agent", agent_name="generalist", prompt=QUESTION),
        "copilot": tool("task", **task, agent_type="general-purpose", name="look"),
        "opencode": tool("task", **task, subagent_type="general"),
    }[client]
    waiting = [tool("exec_command", cmd="sleep 3")] * 2 * (client == "codex")
    flags = {"gemini": ["--yolo"], "codex": ["--sandbox=danger-full-access"]}.get(client, [])
    requests = clients.ask(
        client, "small talk", *flags, cwd=project, replies=[call, *waiting]
    ).requests
    delegated = [str(request) for request in requests if "small talk" not in str(request)]
    assert any(f">{DECISION}</mem>" in request for request in delegated)


@pytest.mark.parametrize("client", ["claude", "codex"])
def test_a_subagent_gets_what_its_parent_has_already(clients, project, client):
    Store.open(cwd=project).add(DECISION, commands="git branch")
    cli("setup", client)
    command = running(client, "git branch")
    replies = {
        "claude": [tool("Agent", description="Go", prompt="Go", run_in_background=False), command],
        "codex": [tool("spawn_agent", message=QUESTION) | {"namespace": "multi_agent_v1"}]
        + [running(client, "sleep 3")] * 2,
    }[client]
    flag = {"claude": "--allowedTools=Bash", "codex": "--sandbox=danger-full-access"}[client]
    exchange = clients.ask(client, "small talk", flag, cwd=project, replies=[command, *replies])
    given = [str(request) for request in exchange.requests if f">{DECISION}</mem>" in str(request)]
    assert {"small talk" in request for request in given} == {True, False}


def test_a_qwen_subagent_gets_the_brief_with_its_first_tool(clients, project):
    Store.open(cwd=project).add(PINNED, type="preference", project="global")
    cli("setup", "qwen")
    task = {"description": "Look", "prompt": "Look around", "run_in_background": False}
    replies = [tool("agent", **task, subagent_type="general-purpose"), reading("qwen", project)]
    requests = clients.ask("qwen", "small talk", "--yolo", cwd=project, replies=replies).requests
    delegated = [str(request) for request in requests if "small talk" not in str(request)]
    assert [request.count(PINNED) for request in delegated] == [0, 1]


def test_copilot_loads_the_rule_files_that_are_left_out_for_it(clients, project):
    rules = {"AGENTS.md": "See @docs/style.md", "docs/style.md": PINNED}
    commit_files(project, rules | {".claude/rules/payments.md": DECISION})
    sent = clients.ask("copilot", "ok", cwd=project, env={"COPILOT_ALLOW_ALL": "true"}).sent
    for source, rule in {"docs/style.md": PINNED, ".claude/rules/payments.md": DECISION}.items():
        assert rule in sent
        assert rule_files.loads_itself("copilot", source, project)


def test_a_real_codex_model_sees_the_tools_and_cannot_call_the_hook(clients, project, store):
    store.add(DECISION)
    cli("setup", "codex")
    code = "text(`It is ${ALL_TOOLS.some(t => /hook/.test(t.name))}`);"
    code += f"text(await tools.mcp__memtool__recall({{query: '{QUESTION}'}}));"
    event = {"hook_event_name": "SessionStart", "session_id": "other"}
    replies = [tool("exec", input=code), tool("hook", **event) | {"namespace": "mcp__memtool"}]
    flags = ("--model=gpt-6.2-sol", "--ephemeral")  # with no transcript
    exchange = clients.ask("codex", "ok", *flags, cwd=project, replies=replies)
    assert "mcp__memtool__supersede" in str(exchange.requests[0])
    assert "It is false" in exchange.sent
    assert DECISION in str(exchange.requests[1]["input"][-1])
    assert "hookSpecificOutput" not in exchange.sent
    assert "Failed" not in exchange.stderr


def test_claude_codes_model_cannot_call_the_hook(clients, project, store):
    cli("setup", "claude")
    call = tool("mcp__memtool__hook", hook_event_name="SessionStart", session_id="other")
    allowed = "--allowedTools=mcp__memtool"
    assert "No such tool" in clients.ask("claude", "ok", allowed, cwd=project, replies=[call]).sent


def test_command_hooks_need_no_server(clients, project, store):
    store.add(DECISION)
    cli("setup", "claude", "--hooks=command")
    exchange = clients.ask("claude", QUESTION, "--strict-mcp-config", cwd=project)
    assert in_full(exchange, DECISION) == 1


def test_a_rewound_conversation_gets_its_memories_again(clients, project, store, home):
    store.add(DECISION)
    cli("setup", "claude")
    clients.ask("claude", "hello", cwd=project, replies=["The first answer"])
    assert in_full(clients.ask("claude", QUESTION, "--continue", cwd=project), DECISION) == 1
    (transcript,) = (home / ".claude/projects").glob("*/*.jsonl")
    records = map(json.loads, transcript.read_text().splitlines())
    first = next(record["uuid"] for record in records if record["type"] == "assistant")
    flags = ("--resume", transcript.stem, "--resume-session-at", first)
    exchange = clients.ask("claude", QUESTION, *flags, cwd=project)
    assert (exchange.sent.count(QUESTION), in_full(exchange, DECISION)) == (1, 1)


def test_one_conversation_remembers_and_the_next_is_told(clients, project, store):
    cli("setup", "claude")
    call = tool("mcp__memtool__remember", text=DECISION, reason="the bank asked", cues=["重试"])
    allowed = "--allowedTools=mcp__memtool"
    first = clients.ask("claude", "note that down", allowed, cwd=project, replies=[call])
    assert "Stored as" in first.sent
    assert "Memtool-Actor: assistant (claude-code)" in git(store.root, "log", "-1")
    assert "the bank asked" in clients.ask("claude", QUESTION, cwd=project).sent


@pytest.mark.parametrize("client", ["codex", "gemini"])
def test_recall_reads_as_the_user_that_the_client_was_started_for(clients, project, client):
    Store.open(cwd=project, user="ann").add(DECISION)
    cli("setup", client)
    call = {
        "codex": tool("recall", query=QUESTION) | {"namespace": "mcp__memtool"},
        "gemini": tool("mcp_memtool_recall", query=QUESTION),
    }[client]
    flags = ["--allowed-tools=mcp_memtool_recall"] * (client == "gemini")
    options = {"cwd": project, "replies": [call], "env": {"MEMTOOL_USER": "ann"}}
    assert DECISION in clients.ask(client, "ok", *flags, **options).sent


def test_a_subagent_and_a_compacted_conversation_get_the_brief(clients, project, store):
    store.add(PINNED, type="preference")
    cli("setup", "claude")
    call = tool("Agent", description="Look", prompt="Look around", run_in_background=False)
    requests = clients.ask("claude", "hello", cwd=project, replies=[call]).requests
    assert [str(request).count(PINNED) for request in requests] == [1, 1, 1]
    clients.ask("claude", "/compact", "--continue", cwd=project, replies=["A summary"])
    after = clients.ask("claude", "hello", "--continue", cwd=project).sent
    assert "A summary" in after
    assert after.count(PINNED) == 1


@pytest.mark.parametrize("client", CLIENTS)
def test_a_resumed_conversation_has_each_memory_once(clients, project, store, client):
    store.add(PINNED, type="preference")
    store.add(DECISION)
    write(store.root, "memories/global/active/draft.md", "half typed")
    cli("setup", client)
    assert "memtool commit" not in clients.ask(client, QUESTION, cwd=project).sent
    if client == "codex":
        command = ["codex", "exec", "--dangerously-bypass-hook-trust", "resume", "--last", QUESTION]
        exchange = clients.run(command, cwd=project)
    else:
        flag = "--continue" if client == "claude" else "--resume=latest"
        exchange = clients.ask(client, QUESTION, flag, cwd=project)
    assert [exchange.sent.count(QUESTION), *(in_full(exchange, t) for t in (PINNED, DECISION))] == [
        2,
        1,
        1,
    ]


def test_memories_return_after_gemini_compresses(clients, project, store, home):
    store.add(DECISION)
    cli("setup", "gemini")
    file = home / ".gemini/settings.json"
    settings = file.read_text()
    clients.ask("gemini", f"{QUESTION} " * 400, cwd=project)
    file.write_text(settings.replace("{", '{"model": {"compressionThreshold": 0.001},', 1))
    summary = ["<state_snapshot>So far</state_snapshot>"] * 2
    sent = clients.ask("gemini", "ok", "--resume=latest", cwd=project, replies=summary).sent
    assert "So far" in sent
    assert DECISION not in sent
    file.write_text(settings)
    assert in_full(clients.ask("gemini", QUESTION, "--resume=latest", cwd=project), DECISION) == 1


@pytest.mark.parametrize("client", [*CLIENTS, "copilot", "opencode"])
def test_a_finished_conversation_is_captured(clients, project, store, client):
    cli("setup", client)
    said = "We decided to use SQLite for the job queue."
    words = said.split() if client == "opencode" else [said]  # it puts a whole sentence in quotes
    clients.ask(client, *words, cwd=project)
    assert "SQLite" in eventually(store.review, 30)[0].memory.text


@pytest.mark.parametrize("client", ["copilot", "opencode", "qwen"])
def test_a_short_answer_is_read_with_the_last_reply(clients, project, store, client):
    store.add(DECISION)
    cli("setup", client)
    plan = "Next I will change how many times payment callbacks retry."
    assert in_full(clients.ask(client, "hello", cwd=project, replies=[plan]), DECISION) == 0
    assert in_full(clients.ask(client, "ok", "--continue", cwd=project), DECISION) == 1


@pytest.mark.parametrize("client", CLIENTS)
def test_prompts_go_on_when_memtool_is_gone(clients, project, home, client):
    cli("setup", client)
    for file in [*home.glob(".c*/*.json"), *home.glob(".gemini/*.json")]:
        file.write_text(file.read_text().replace("bin/memtool", "gone/memtool"))
    assert QUESTION in clients.ask(client, QUESTION, cwd=project).sent
