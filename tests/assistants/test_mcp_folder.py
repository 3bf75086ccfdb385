"""The server's tools work in the project where their conversation is now."""

import shutil

import pytest
from support import cli, git, make_repo, texts, write
from support.hooks import prompt, read, send
from support.real_clients import RealClients, tool
from support.server import converse

from memtool import Store

DRAFTS = "Drafts live in the drafts folder"


@pytest.fixture
def blog(shop, home):
    blog = make_repo(home / "blog")
    Store.open(cwd=blog).add(DRAFTS)
    return blog


async def moved(call, folder, session="one", **fields):
    """Send a hook event through the server."""
    event = {"hook_event_name": "PostToolUse", "tool_name": "Other", "session_id": session}
    await call("hook", cwd=str(folder), **event, **fields)


def test_tools_follow_the_hooks_that_the_server_answers(shop, blog):
    async def script(call, client):
        await moved(call, blog)
        assert DRAFTS in await call("recall", query="drafts folder")
        await moved(call, shop.cwd, agent_id="helper")
        assert "in blog" in await call("remember", text="Posts are built at night")

        # Codex names the conversation of each call, so two can share the server.
        await moved(call, shop.cwd, session="two")
        for session, project in (("one", "blog"), ("two", "shop")):
            meta = {"x-codex-turn-metadata": {"session_id": session}}
            assert f"in {project}" in await call("remember", meta=meta, text=f"Said in {session}")

        Store.open(cwd=blog).project_off()
        await moved(call, blog)
        assert "off" in await call("remember", fails=True, text="Said while off")

    converse(script)


def test_tools_follow_their_own_conversations_command_hooks(shop, blog, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "mine")

    async def script(call, client):
        prompt("write a post", session="mine", cwd=str(blog))
        prompt("fix the cart", session="another")
        assert "in blog" in await call("remember", text="Posts are built at night")

        # The hook before a call names it, whatever the conversation is called after /clear.
        announced = {"tool_name": "mcp__memtool__remember", "tool_use_id": "call-1"}
        assert send("PreToolUse", session="cleared", **announced).stdout == ""
        meta = {"claudecode/toolUseId": "call-1"}
        assert "in shop" in await call("remember", meta=meta, text="Carts expire in a week")

    converse(script, name="claude-code")


@pytest.mark.slow
def test_a_client_that_names_no_conversation_is_followed_only_when_that_is_certain(shop, blog):
    flags = ("--client", "qwen")

    async def script(call, client):
        prompt("fix the cart", *flags)
        prompt("write a post", *flags, cwd=str(blog))
        assert DRAFTS in await call("recall", query="drafts folder")
        prompt("fix the till", *flags, session="two")
        assert DRAFTS not in await call("recall", query="drafts folder")

    converse(script, name="qwen-cli-mcp-client")


@pytest.mark.slow
def test_above_several_repositories_the_one_touched_last_is_the_project(blog, home, monkeypatch):
    monkeypatch.chdir(home)

    async def script(call, client):
        read(blog / "README.md")
        read(write(home, "notes.txt", ""))
        assert "in blog" in await call("remember", text="Posts are built at night")

    converse(script)


def test_a_removed_worktree_stands_for_its_repository(shop, blog, home, monkeypatch):
    tree = home / "tree"
    git(blog, "worktree", "add", "-q", tree)
    monkeypatch.chdir(tree)

    async def script(call, client):
        monkeypatch.chdir(home)
        git(blog, "worktree", "remove", tree)
        assert DRAFTS in await call("recall", query="drafts folder")
        assert "in blog" in await call("remember", text="Posts are built at night")
        assert DRAFTS in prompt("do drafts live in the drafts folder?", cwd=str(tree)).context

        shop.config("agent_writes", "direct")
        shutil.rmtree(blog)
        assert "is gone" in await call("remember", fails=True, text="Meant for the blog")

    converse(script)


@pytest.mark.slow
def test_claude_code_remembers_in_the_repository_that_it_has_just_entered(shop, blog, home):
    clients = RealClients(home)
    cli("setup", "claude", "--yes", env=clients.env)
    replies = [
        tool("Bash", command=f"cd {blog}"),
        tool("mcp__memtool__remember", text="Posts are built at night"),
    ]
    flags = ("--add-dir", blog, "--allowedTools", "Bash,mcp__memtool")
    clients.ask("claude", "go to the blog", *flags, cwd=shop.cwd, replies=replies)
    assert "Posts are built at night" in texts(Store.open(cwd=blog).list())
    assert shop.list() == []
