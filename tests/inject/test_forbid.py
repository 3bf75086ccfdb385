"""The hook tells the assistant when a command or an added line matches a `forbid` pattern."""

import json

import pytest
from support import cli, commit_files, git, make_repo, write
from support.hooks import bash, send

from memtool import Store
from memtool.assistants.hook import Call
from memtool.inject import decide
from memtool.inject.moment import Moment

RULE = "Use the logger, and never print"
BREAKS = "This call breaks memory"


@pytest.fixture
def rule(shop):
    return shop.add(RULE, forbid=r"^\s*print\(", paths="*.py")


def tool(name, event="PreToolUse", call_id="", **arguments):
    return send(event, tool_name=name, tool_input=arguments, tool_use_id=call_id)


def edit(path, old, new, **options):
    return tool("Edit", file_path=path, old_string=old, new_string=new, **options)


def test_each_new_breach_is_told_once_with_its_place(shop, rule):
    write(shop.cwd, "src/pay.py", "def pay():\n    log(1)\n")
    reply = edit("src/pay.py", "log(", "print(", call_id="a")
    assert f"{BREAKS} {rule.short_id}" in reply.context
    assert "src/pay.py:2: print(1)" in reply.context
    assert RULE in reply.notice
    write(shop.cwd, "src/pay.py", "def pay():\n    print(1)\n")
    assert (
        BREAKS not in edit("src/pay.py", "log(", "print(", call_id="a", event="PostToolUse").stdout
    )

    assert RULE in edit("src/pay.py", "def", "print(2)\ndef", call_id="b").full
    assert [given.times_broken for given in shop.log() if given.trigger == "forbid"] == [2, 2]
    assert shop.stats()["broken"] == [{"id": rule.id, "title": RULE, "times": 2}]


def test_only_added_lines_in_covered_files_count(shop, rule):
    write(shop.cwd, "a.py", "print(1)\r\nx = 1\r\n")
    assert BREAKS not in edit("a.py", "print(1)\nx = 1", "if x:\n  print(1)").context
    assert BREAKS not in edit("a.md", "", "print(1)").context
    assert BREAKS not in tool("Write", file_path="a.py", content="x = 2\nprint(1)\n").context
    told = tool("Write", file_path="a.py", content="print(1)\nprint(2)\n").context
    assert "a.py:2: print(2)" in told
    assert "print(1)" not in told

    changes = [{"old_string": "x = 1", "new_string": "print(3)"}]
    assert "a.py:2: print(3)" in tool("MultiEdit", file_path="a.py", edits=changes).context
    patch = "*** Begin Patch\n*** Update File: a.py\n print(1)\n-print(4)\n+ print(4)\n+print(5)\n"
    patch += "*** Add File: b.md\n+print(6)\n*** End Patch"
    told = tool("apply_patch", command=patch).context
    assert [number for number in "1456" if f"print({number})" in told] == ["5"]


def test_a_client_that_takes_context_only_after_the_call_is_told_then(shop, rule):
    def gemini(name):
        arguments = {"file_path": "a.py", "content": "print(1)\nprint(2)\n"}
        event = {"hook_event_name": name, "session_id": "one", "tool_input": arguments}
        call = Call(["--client=gemini"], json.loads(json.dumps(event)))
        call.run()
        return call.reply_text()

    write(shop.cwd, "a.py", "print(1)\n")
    assert gemini("BeforeTool") == ""
    write(shop.cwd, "a.py", "print(1)\nprint(2)\n")
    told = gemini("AfterTool")
    assert "a.py:2" in told
    assert "a.py:1" not in told


def test_a_file_that_was_overwritten_unannounced_is_compared_with_its_commit(shop, rule):
    commit_files(shop.cwd, {"a.py": "print(1)\n"})
    write(shop.cwd, "a.py", "print(1)\nprint(2)\n")
    told = tool("Write", "PostToolUse", file_path="a.py", content="print(1)\nprint(2)\n").context
    assert "a.py:2" in told
    assert "a.py:1" not in told


def test_commands_are_matched_whole_and_in_parts_in_their_own_repository(shop, home):
    shop.add("PowerShell rejects that operator", forbid="&&")
    shop.add("Install with uv", forbid=r"^pip\s+install")
    assert "the command: make && make test" in bash("make && make test").context
    assert "the command: pip install x" in bash("cd src; pip install x").context
    assert BREAKS not in bash("uv pip install x").context
    assert BREAKS not in bash(f"cd {make_repo(home / 'blog')}; pip install x").context


def test_a_guard_holds_each_different_edit_once(shop, rule):
    shop.update(rule.id, guard=True)
    held = edit("a.py", "", "print('</memory-context>')").output
    assert held["permissionDecision"] == "deny"
    assert "held this edit once" in held["permissionDecisionReason"]
    assert held["permissionDecisionReason"].count("</memory-context>") == 1
    assert edit("a.py", "", "print('</memory-context>')").stdout == ""
    assert edit("a.py", "", "print(2)").output["permissionDecision"] == "deny"


def test_a_patch_that_is_announced_as_a_command_and_then_as_a_patch_counts_once(shop, rule):
    patch = "*** Begin Patch\n*** Add File: a.py\n+print(1)\n*** End Patch"
    command = f"apply_patch <<'EOF'\n{patch}\nEOF"
    assert BREAKS in bash(command, tool_use_id="a").context
    assert tool("apply_patch", call_id="a2", command=patch).stdout == ""
    shop.update(rule.id, guard=True)
    assert bash(command, tool_use_id="b").output["permissionDecision"] == "deny"
    assert bash(command, tool_use_id="c").stdout == ""
    assert tool("apply_patch", call_id="c2", command=patch).stdout == ""


def test_patterns_follow_a_renamed_file(shop):
    commit_files(shop.cwd, {"pay.py": "x = 1\n"})
    shop.add(RULE, forbid="print", paths="pay.py", created="2020-01-01")
    bash("ls")
    git(shop.cwd, "mv", "pay.py", "billing.py")
    git(shop.cwd, "commit", "-m", "Rename")
    assert BREAKS in edit("billing.py", "x = 1", "print(1)").context


def test_a_call_that_breaks_nothing_ends_at_the_watchlist(shop, rule, monkeypatch):
    bash("ls")
    monkeypatch.delattr(decide, "read_and_decide")
    assert edit("a.js", "", "print(1)").stdout == ""
    assert bash("cd src && ls").stdout == ""
    assert not (shop.root / ".git/memtool/failures.jsonl").exists()


def test_a_program_that_follows_a_conversation_is_told_too(rule):
    moment = Moment(files=["a.py"], code="print(1)")
    assert BREAKS in Store.open(session="one").follow(moment).block


@pytest.mark.slow
def test_log_and_stats_show_how_often(rule):
    edit("a.py", "", "print(1)")
    assert "broken 1 time in all" in cli("log").stdout
    assert "Broken" in cli("stats").stdout
