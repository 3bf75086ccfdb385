"""Hooks that the MCP server answers."""

import asyncio
import json
import os
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest
from support.hooks import folders_of_processes, prompt
from support.server import converse

import memtool
from memtool.store import injection_log, transaction

RULE = "Payment callbacks retry three times"
QUESTION = "do payment callbacks retry?"


def event(name="UserPromptSubmit", session="one", **fields):
    return {"hook_event_name": name, "session_id": session, "cwd": os.getcwd(), **fields}


async def asked(call, **fields):
    """A busy machine may miss the deadline while the server is still loading."""
    for _ in range(5):
        if "gave up" not in (text := await call("hook", **event(**fields))) and text:
            break
    return text


def test_it_answers_as_the_command_does_and_follows_the_store(shop):
    memory = shop.add(RULE)
    shop.add("Never force-push", commands="git push", guard=True)

    async def script(call, client):
        answer = await asked(call, prompt=QUESTION, agent_id="")
        assert json.loads(answer) == json.loads(prompt(QUESTION, session="cold").stdout)
        assert await call("hook", **event(prompt=QUESTION)) == ""
        assert prompt(QUESTION).stdout == ""
        shop.supersede(memory.id, "Payment callbacks retry five times")
        shop.config("language", "zh")
        assert "已失效" in await call("hook", **event(prompt=QUESTION))
        for session, command in enumerate(({"command": "git push"}, '{"command": "git push"}')):
            call_of = event("PreToolUse", f"s{session}", tool_name="Bash", tool_input=command)
            assert "deny" in await call("hook", **call_of)
        assert await call("hook", **event("SessionEnd", transcript_path="missing")) == ""
        assert await call("hook", nonsense=1) == ""

    converse(script)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
@pytest.mark.slow
def test_what_the_server_keeps_open_follows_additions_and_erasures(model, shop, home):
    first = shop.add(RULE)

    def held_but_deleted():
        (server,) = [path for path, line in folders_of_processes(home).items() if " mcp" in line]
        opened = [*map(os.readlink, server.glob("fd/*")), (server / "maps").read_text()]
        return [line for text in opened for line in text.splitlines() if "(deleted)" in line]

    async def script(call, client):
        for session in ("one", "two"):
            assert RULE in await asked(call, session=session, prompt=QUESTION)
        shop.add("Invoices are sent on the first of the month")
        assert "<mem " in await asked(call, session="three", prompt="账单每个月什么时候发")
        shop.forget(first.id)
        assert RULE not in await asked(call, session="four", prompt=f"{QUESTION} and invoices?")
        assert not [line for line in held_but_deleted() if str(shop.root) in line]
        state = (shop.repo.state / "conversations").rglob("*.*")
        assert not [file for file in state if first.id.encode() in file.read_bytes()]

    converse(script)


@pytest.mark.slow
def test_a_write_that_waits_stalls_no_hook(shop):
    shop.add(RULE)

    async def script(call, client):
        with transaction.exclusive(shop.repo):
            write = asyncio.ensure_future(call("remember", text="Deploy on Mondays"))
            assert RULE in await asked(call, prompt=QUESTION)
            assert not write.done()
        assert "Stored" in await write

    converse(script)


@pytest.mark.slow
def test_an_answer_that_comes_too_late_uses_nothing_up(shop):
    shop.add(RULE)
    shop.add("Never force-push", commands="git push", guard=True)
    push = {"name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "git push"}}
    (catalog,) = shop.repo.state.glob("index/*/catalog.db")

    async def script(call, client):
        with closing(sqlite3.connect(catalog, isolation_level=None)) as db:
            db.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
            late = [call("hook", **event(**fields)) for fields in (push, {"prompt": QUESTION})]
            assert "<mem" not in "".join(await asyncio.gather(*late))
        await asyncio.sleep(2)  # the work that was left behind goes on
        assert injection_log.newest(shop.repo) == []
        assert "deny" in await asked(call, **push)
        assert RULE in await asked(call, prompt=QUESTION)

    converse(script)


@pytest.mark.slow
def test_after_an_upgrade_the_new_code_answers(shop, home, monkeypatch):
    shop.add(RULE)
    checkout = Path(memtool.__file__).parent.parent
    for name in ("memtool", "schema", "template-repo"):
        shutil.copytree(checkout / name, home / "installed" / name)
    monkeypatch.setenv("PYTHONPATH", str(home / "installed"))

    async def script(call, client):
        assert "These are notes" in await asked(call, prompt=QUESTION)
        block = home / "installed/memtool/inject/block.py"
        block.write_text(block.read_text().replace("These are notes", "These are new notes"))
        (home / "installed/memtool/assistants/hook.py").touch()
        assert "new notes" in await asked(call, session="two", prompt=QUESTION)
        assert "new notes" in await call("recall", query=QUESTION)

    converse(script)
