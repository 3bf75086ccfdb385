"""What a conversation is given, event by event."""

import json
import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import cli, cli_json, commit_files, memory_file, run, write
from support.hooks import prompt, read, send, start

from memtool import Store
from memtool.git.repo import Repo
from memtool.inbox import candidates
from memtool.store import checkouts

RULE = "Payment callbacks retry three times"
QUESTION = "payment callbacks retry?"


def test_a_memory_comes_once_and_again_after_an_edit_or_compaction(shop):
    memory = shop.add(RULE)
    assert [RULE in prompt(QUESTION).context for _ in range(3)] == [True, False, False]
    assert RULE in prompt(QUESTION, session="two").context
    commit_files(shop.root, {memory.path: memory_file(f"{RULE} a day", id=memory.id)})
    assert "a day" in prompt(QUESTION).context
    start("resume")
    assert prompt(QUESTION).stdout == ""
    start("compact")
    assert RULE in prompt(QUESTION).context
    shop.compacted(session="one")
    assert RULE in prompt(QUESTION).context


def test_one_huge_memory_does_not_win_unrelated_prompts(shop, model):
    shop.add("\n\n".join(f"Section {n} covers topic {n} of the operations log." for n in range(60)))
    assert cli("inject", "why is the button blue in dark mode?").stdout == ""


def modules_loaded(event):
    command = [sys.executable, "-X", "importtime", "-m", "memtool", "inject", "--hook"]
    done = run(command, stdin=json.dumps({"session_id": "one", **event}))
    return done.stdout, set(re.findall(r"\| +([\w.]+)$", done.stderr, re.MULTILINE))


@pytest.mark.parametrize("text", ["ok", "好的，继续", "", f"<task-notification>{QUESTION}"])
def test_small_talk_and_prompts_nobody_typed_load_nothing(shop, text):
    shop.add(RULE, pinned=True)
    output, loaded = modules_loaded({"hook_event_name": "UserPromptSubmit", "prompt": text})
    assert output == ""
    assert "json" in loaded
    assert not loaded & {"memtool.api", "sqlite3", "pathlib", "typing"}


def test_prompts_and_files_load_only_what_they_need(shop):
    shop.add(RULE)
    shop.add("Generated code", paths="src/**")
    touch = {"hook_event_name": "PostToolUse", "tool_input": {"file_path": "src/a.py"}}
    output, loaded = modules_loaded(touch)
    assert "Generated" in output
    assert not loaded & {"numpy", "whoosh", "click", "yaml", "subprocess", "dataclasses"}
    assert "sqlite3" not in modules_loaded(touch)[1]
    output, loaded = modules_loaded({"hook_event_name": "UserPromptSubmit", "prompt": QUESTION})
    assert RULE in output
    assert not loaded & {"click", "yaml", "subprocess", "git", "jsonschema"}


def test_the_brief_has_pinned_memories_and_the_latest_hand_off(shop):
    shop.add("Answer briefly", type="preference", project="global")
    shop.add(RULE)
    shop.add("Old summary", type="summary", created="2026-01-01")
    shop.add("Expired summary", type="summary", expires="2026-01-02")
    shop.add("Another project's summary", type="summary", project="other")
    assert re.findall(">(.*)</mem>", start().context) == ["Answer briefly", "Old summary"]
    origin = [*checkouts.inspect(shop.cwd, Repo(shop.root)).described(), "branch main"]
    fields = {"project": "shop", "expires": "2999-01-01", "checkout": origin}
    candidates.put_handoff(Repo(shop.root), "s", "Half way through", fields)
    brief = cli_json("inject", "--start")["block"]
    assert re.findall(">(.*)</mem>", brief) == ["Answer briefly", "Half way through"]
    assert brief.count("unreviewed") == 1
    assert start(session="two").context == brief
    assert send("SubagentStart", session="two", agent_id="a1").context == brief
    assert start("resume", session="two").stdout == ""
    assert start("compact", session="two").context == brief
    shop.config("capture.handoff", False)
    assert "Half way" not in start(session="three").context


def test_the_brief_keeps_to_a_third_of_the_budget_and_has_room_for_the_hand_off(shop):
    notes = {f"p{n}": memory_file(f"Rule {n}. " * 10, pinned="true") for n in range(30)}
    commit_files(shop.root, {f"memories/global/active/{k}.md": v for k, v in notes.items()})
    shop.add("Where we stopped. " * 200, type="summary")
    brief = shop.inject(start=True, index=False, budget=3000)
    assert brief.tokens <= 1000
    assert {memory.type for memory in brief.memories} == {"fact", "summary"}
    assert "left out" in brief.block


@pytest.mark.parametrize("filler", ["word ", "重试", "🙂", '"\\\n'])
@pytest.mark.parametrize("top_k", [5, 30])
def test_many_long_memories_stay_under_the_clients_cap(shop, filler, top_k):
    shop.config("retrieval.top_k", top_k)
    text = f"{RULE}. {filler * 1000}"[:1000]
    notes = {f"memories/global/active/n{n}.md": memory_file(f"{text} END {n}") for n in range(30)}
    commit_files(shop.root, notes)
    shop.list()
    block = prompt(RULE).context
    assert block.count("<mem ") == len(re.findall(r"END \d+</mem>", block)) > 0
    left_out = int(re.search(r"(\d+) more left out", block)[1])
    assert 0 < left_out <= 30 - block.count("<mem ")


def test_a_replaced_memory_is_corrected_once(shop):
    old, other = shop.add(RULE), shop.add("Payment callbacks retry on the slow queue")
    prompt(QUESTION)
    between = shop.supersede(old.id, "Give up after five attempts")
    new = shop.supersede(between.id, "Give up after nine attempts")
    shop.archive(other.id)
    block = prompt("rename the logo file").context
    assert (
        f"{old.short_id}, given earlier, no longer holds: it was superseded by {new.short_id}"
        in block
    )
    assert f"{other.short_id}, given earlier, no longer holds: it was withdrawn" in block
    assert "nine attempts" in block
    assert "five" not in block
    assert prompt("rename the logo file").stdout == ""
    assert prompt("rename the logo file", session="two").stdout == ""


def test_rival_replacements_come_together_and_marked(shop):
    old = shop.add("Retry for ever")
    shop.supersede(old.id, RULE)
    rival = memory_file("Never try again", supersedes=f"[{old.id}]")
    commit_files(shop.root, {"memories/projects/shop/active/rival.md": rival})
    assert prompt(QUESTION).context.count('caution="disputed') == 2


def test_a_file_brings_its_memories_once(shop):
    shop.add("About payments", paths="src/pay/**")
    shop.add("Pinned", pinned=True)
    shop.add("Foreign", paths="src/**", project="other")
    shop.add("Private", paths="src/**", session="else", session_only=True)
    Store.open(user="ann").add("Ann's", paths="src/**")
    assert read("src/other.py").stdout == read("../src/pay/a.py").stdout == ""
    assert re.findall(">(.*)</mem>", read(shop.cwd / "src/pay/a.py").context) == ["About payments"]
    assert read("src/pay/b.py").stdout == ""
    assert "About payments" in read("src/pay/b.py", agent_id="a1").context
    assert "Ann's" in read("src/other.py", env={"MEMTOOL_USER": "ann"}).context
    shop.add("Added since", paths="other.py")
    assert "Added since" in read("src/other.py").context


@pytest.mark.parametrize(
    "command",
    [
        "sed -n 1,9p 'my notes.py' | head",
        "*** Begin Patch\n*** Update File: my notes.py\n@@\n-a\n+b\n*** End Patch",
    ],
)
def test_files_are_found_in_commands_and_patches(shop, command):
    shop.add("About the notes", paths="src/*.py")
    folder = write(shop.cwd, "src/my notes.py", "a").parent
    assert "notes" in send("PostToolUse", tool_input={"command": command}, cwd=str(folder)).context


def test_hooks_that_run_at_once_give_a_memory_once(shop):
    shop.add("About payments", paths="src/**")
    with ThreadPoolExecutor(6) as pool:
        replies = pool.map(read, [f"src/{n}.py" for n in range(6)])
    assert sum("About payments" in reply.context for reply in replies) == 1


@pytest.mark.parametrize("path", ["the memory's own", "memories/global/active/new.md"])
def test_uncommitted_edits_are_mentioned_once_and_to_the_user(shop, path):
    memory = shop.add(RULE)
    assert start().notice == ""
    write(shop.root, path if "/" in path else memory.path, memory_file("Half typed"))
    first = prompt(QUESTION)
    assert first.notice.count("memtool commit") == 1
    assert RULE in first.context
    assert "commit" not in first.context
    assert prompt(QUESTION).stdout == ""
    assert "memtool commit" in start(session="two").notice


def test_candidates_are_mentioned_as_they_arrive(shop):
    first = shop.propose(RULE)
    Store.open(user="ann").propose("Ann's own")
    assert "1 candidate is waiting" in start().notice
    assert prompt(QUESTION).stdout == ""
    shop.propose("Refunds need two approvals")
    assert "2 candidates are waiting" in prompt(QUESTION).notice
    shop.reject(first.id)
    assert prompt(QUESTION).stdout == ""


def test_geminis_prompt_is_searched_without_the_brief_before_it(shop):
    shop.add(RULE)
    assert send("BeforeAgent", prompt=f"<hook_context>{QUESTION}</hook_context>\nok").stdout == ""
    assert RULE in send("BeforeAgent", prompt=QUESTION).context
    send("PreCompress", trigger="auto")
    assert send("BeforeAgent", prompt=QUESTION).stdout == ""


def test_a_late_brief_goes_with_the_first_prompt_however_slight(shop):
    shop.add("Where we stopped", type="summary")
    assert send("SessionStart", "--late-brief").stdout == ""
    for _ in range(2):
        assert "stopped" in send("BeforeAgent", "--late-brief", prompt="hi").context
        assert send("BeforeAgent", "--late-brief", prompt="hi").stdout == ""
        send("PreCompress", trigger="manual")


def test_records_of_old_conversations_are_deleted(shop):
    shop.add(RULE)
    prompt(QUESTION)
    folder = shop.root / ".git/memtool/conversations"
    for path in list(folder.iterdir()):
        os.utime(path.rename(folder / f"old-{path.name}"), (0, 0))
    prompt(QUESTION, session="two")
    assert not list(folder.glob("old-*"))
    assert prompt(QUESTION, session="two").stdout == ""


def test_the_block_goes_between_the_system_message_and_the_users(shop):
    Store.open(user="ann").add(RULE)
    system = {"role": "system", "content": "Be kind"}
    asked = {"role": "user", "content": [{"type": "text", "text": QUESTION}, {"type": "image"}]}
    messages = [system, asked]
    assert shop.inject_messages(messages, user="bob", session="s") == [system, asked]
    given = shop.inject_messages(messages, user="ann", session="s")
    assert (given[0], RULE in given[1]["content"], given[2]) == (system, True, asked)
    assert messages == [system, asked]
    longer = [*given, {"role": "assistant", "content": None}, asked]
    assert shop.inject_messages(longer, user="ann", session="s") == longer
    assert shop.inject_messages(messages, user="ann", session="s") == given
    assert shop.inject_messages([system]) == [system]
