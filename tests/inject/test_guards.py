"""A guard holds each different matching command once in a conversation."""

import pytest
from support import cli, make_repo, write
from support.hooks import bash, prompt, send, start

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
    assert bash("git push origin  main --force").stdout == ""
    assert bash("git push --force", session="two").output["permissionDecision"] == "deny"


def is_held(command, **fields):
    return bash(command, **fields).output.get("permissionDecision") == "deny"


def test_each_different_command_is_held_and_again_after_a_compaction(shop):
    shop.add("Never force-push to main", commands="git push --force", guard=True)
    assert is_held("git push -f origin mine")
    assert not is_held("git push -f origin mine")
    assert is_held("git push -f origin main")
    start("compact")
    assert is_held("git push -f origin mine")


def test_a_command_meets_the_guards_of_the_repository_where_it_runs(shop, home):
    shop.add("Never force-push the shop", commands="git push --force", guard=True)
    shop.add("Never publish by hand", commands="npm publish", guard=True, project="global")
    blog = str(make_repo(home / "blog"))
    assert not is_held("cd ../blog && git push -f")
    assert is_held("(cd ../blog && git status); git push -f")
    assert is_held("cd ../blog && npm publish")
    shop.add("Never wipe the uploads", commands="rm -rf uploads", guard=True)
    assert is_held("cd ../blog && rm -rf ../shop/uploads")
    assert not is_held("cd ../blog && rm -rf uploads")
    assert is_held("cd ../shop && git push -f", cwd=blog)
    assert is_held("git -C ~/shop push -f", cwd=blog)
    assert not is_held("git -C ../shop status; git push -f", cwd=blog)
    assert is_held("cd shop && git push -f", cwd=str(home))
    assert not is_held("cd blog && git push -f", cwd=str(home))


def test_a_file_is_found_in_the_folder_where_its_command_runs(shop):
    write(shop.cwd, "src/ledger.py", "")
    memory = shop.add("Edit the template instead", paths="src/ledger.py")
    assert memory.text in bash("cd src && cat ledger.py").full


def test_a_clients_boilerplate_or_one_word_brings_nothing(shop):
    shop.add("Return the exit code from main", cues="exit code 1")
    shop.add("Release notes are noted in the wiki")
    failure = {"name": "PostToolUseFailure", "error": "Exit code 1\nNo module named plotter"}
    assert bash("python3 draw.py", **failure).full == ""
    assert send("PreToolUse", tool_name="ExitPlanMode", tool_input={"plan": "Noted."}).full == ""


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
