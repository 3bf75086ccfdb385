"""The server, through the SDK's own client over stdio."""

import asyncio
import json
import re

import pytest
from support import cli, git, texts
from support.server import converse

from memtool import Store

RULE = "Payment callbacks retry three times"


def first_id(text):
    return re.search(r"\b[0-9a-f]{8}\b", text)[0]


def test_the_tools_from_remembering_to_history(shop):
    async def script(call, client):
        tools = (await client.list_tools()).tools
        assert {t.name for t in tools} > {"recall", "remember", "supersede", "show", "history"}
        assert "hook" not in {t.name for t in tools}
        assert all(len(tool.description) < 100 for tool in tools)
        assert await call("recall", query="callbacks") == "No memory matches."
        old = first_id(await call("remember", text=RULE, reason="bank rule", cues=["回调重试"]))
        assert "Memtool-Actor: assistant" in git(shop.root, "log", "-1")
        assert RULE in await call("recall", query="回调重试")
        assert json.loads(await call("show", ref=old))["text"] == f"{RULE}\n\nReason: bank rule"
        stored = await call("remember", text=f"{RULE} a day")
        assert old in stored.partition("Similar")[2]
        await call("supersede", ref=old, by=first_id(stored), reason="too many failures")
        assert "too many failures" in await call("history", ref=old)
        assert "bank rule" not in await call("recall", query="payment callbacks")
        await call("remember", text=f"{RULE} a week")
        await call("supersede", ref=first_id(stored), text=f"{RULE} a week", reason="cost")
        assert texts(shop.list()) == [f"{RULE} a week"]
        assert "no memory matches" in await call("show", fails=True, ref="nothing")

    converse(script)


def test_what_reaches_beyond_the_project_waits_for_review(shop):
    wide = [
        shop.add("Global rule", project="global"),
        shop.add("Pinned rule", pinned=True),
        shop.add("Foreign rule", project="other"),
    ]
    own = shop.add("Own rule")
    head = git(shop.root, "rev-parse", "HEAD")

    async def script(call, client):
        told = await call("remember", text="Use tabs", scope="global", type="preference")
        assert f"memtool review --accept {first_id(told)}" in told
        await call("remember", text="Always lint", pinned=True)
        for memory in wide:
            await call("supersede", ref=memory.id, text=f"New {memory.text}", reason="changed")
            await call("supersede", fails=True, ref=memory.id, by=own.id, reason="changed")
            await call("supersede", fails=True, ref=own.id, by=memory.id, reason="changed")
        assert "tabs" not in await call("recall", query="use tabs")
        assert (git(shop.root, "rev-parse", "HEAD"), len(shop.review())) == (head, 5)
        cli("review", "--accept", first_id(told))
        assert "Use tabs" in shop.inject(start=True).block

    converse(script)


def test_a_team_store_and_no_project_are_beyond_the_project(shop, home, monkeypatch):
    team = Store.init(home / "team", model=False)
    git(home, "clone", "-q", team.root, shop.root / "stores/team")
    shared = shop.add("Team rule", store="team")
    team_head = git(shop.root / "stores/team", "rev-parse", "HEAD")

    async def script(call, client):
        assert "review" in await call("supersede", ref=shared.id, text="New", reason="changed")
        shop.config("project_stores.shop", "team")
        shop.config("agent_writes", "direct")
        assert "Stored" in await call("remember", text=RULE)
        assert "review" in await call("supersede", ref=shared.id, text="Newer", reason="changed")
        assert "approval" in await call("retire", fails=True, ref=shared.id, reason="My notes")
        assert git(shop.root / "stores/team", "rev-parse", "HEAD") == team_head
        shop.config_unset("agent_writes")

    converse(script)
    monkeypatch.chdir(home)

    async def outside(call, client):
        assert "review" in await call("remember", text="Said outside any project")

    converse(outside)


def test_one_rule_for_all_writes_and_never_a_secret(shop):
    async def script(call, client):
        shop.config("agent_writes", "review")
        assert "review" in await call("remember", text=RULE)
        shop.config("agent_writes", "direct")
        assert "Stored" in await call("remember", text="Use tabs", scope="global")
        token = "ghp_" + "aB3d" * 9
        refusal = await call("remember", fails=True, text=f"Use {token}", allow_secret=True)
        assert token not in refusal
        assert "allow" not in refusal
        assert texts(shop.list()) == ["Use tabs"]

    converse(script)


@pytest.mark.slow
def test_it_starts_without_a_store_and_keeps_users_apart(home, monkeypatch):
    monkeypatch.setenv("MEMTOOL_USER", "bob")

    async def script(call, client):
        assert "memtool init" in await call("recall", fails=True, query="callbacks")
        private = Store.init(model=False, user="ann").add(RULE)
        assert await call("recall", query="callbacks") == "No memory matches."
        for tool in ("show", "history"):
            assert RULE not in await call(tool, fails=True, ref=private.id)

    converse(script)


@pytest.mark.slow
def test_calls_that_arrive_together(shop, model):
    async def script(call, client):
        await asyncio.gather(*(call("remember", text=f"{RULE} in region {n}") for n in range(4)))
        found = await asyncio.gather(*(call("recall", query="支付回调重试几次") for _ in range(6)))
        assert all(RULE in block for block in found)
        assert len(shop.list()) == 4

    converse(script)
