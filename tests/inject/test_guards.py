"""A guard holds a matching command once in a conversation."""

import pytest
from support import cli, write
from support.hooks import bash, prompt

from memtool import Store

DRAFTS = "Open pull requests as drafts, against develop"


def test_only_a_guard_holds_a_command_and_only_once(shop):
    shop.add(DRAFTS, commands="gh pr create")
    memory = shop.add("Never force-push to main", commands=["git push --force"], guard=True)
    assert "permissionDecision" not in bash("gh pr create").output
    assert memory.text in prompt("may I force-push to main?").full
    assert "permissionDecision" not in bash("git push --force", "PostToolUse").output
    held = bash("git push origin main --force").output
    assert held["permissionDecision"] == "deny"
    assert memory.text in held["permissionDecisionReason"]
    assert bash("git push --force").stdout == ""
    assert bash("git push --force", session="two").output["permissionDecision"] == "deny"


def test_a_guard_that_could_not_be_remembered_holds_nothing(shop):
    shop.add("Never force-push to main", commands="git push", guard=True)
    assert "permissionDecision" not in bash("git push", session="").output
    write(shop.root, ".git/memtool/conversations.new", "")
    folder = shop.root / ".git/memtool/conversations"
    folder.rename(folder.with_name("aside"))
    folder.write_text("not a folder")
    assert "permissionDecision" not in bash("git push").output


@pytest.mark.parametrize("retire", [{"status": "archived"}, {"expires": "2020-01-01"}])
def test_a_guard_that_no_longer_holds_stops_nothing(shop, retire):
    memory = shop.add("Never force-push to main", commands="git push", guard=True)
    bash("ls")
    shop.update(memory.id, **retire)
    assert bash("git push").stdout == ""


def test_a_guard_needs_a_command(shop):
    assert "--commands" in cli("add", "Be careful", "--guard", status=1).stderr
    memory = shop.add("Be careful")
    assert "--commands" in cli("update", memory.id, "--guard", status=1).stderr
    cli("update", memory.id, "--guard", "--commands", "git push, npm publish")
    assert "git push, npm publish" in cli("show", memory.id).stdout


def test_a_stored_file_that_uses_the_new_keys_otherwise_still_opens(shop):
    header = "status: active\ncreated: 2026-03-02\nguard: the night shift\ncommands: {build: make}"
    write(shop.root, "memories/global/active/old.md", f"---\n{header}\n---\nAn old note\n")
    shop.commit()
    memory = shop.show("old")
    assert (memory.guard, list(memory.commands)) == (False, [])


def test_store_hold_gives_the_reason_once(shop):
    memory = shop.add("Never force-push to main", commands="git push", guard=True)
    conversation = Store.open(session="one")
    assert conversation.hold("git status").block == ""
    assert memory.text in conversation.hold("git push").block
    assert conversation.hold("git push").block == ""
