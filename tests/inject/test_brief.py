"""The brief: pinned memories and the latest hand-off."""

import re

from support import cli_json, commit_files, memory_file
from support.hooks import prompt, send, start

from memtool.git.repo import Repo
from memtool.inbox import candidates
from memtool.store import checkouts

RULE = "Payment callbacks retry three times"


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
    from_hook = start(session="two").context
    assert re.findall(">(.*)</mem>", from_hook) == ["Answer briefly", "Half way through"]
    assert from_hook.count("unreviewed") == 1
    assert send("SubagentStart", session="two", agent_id="a1").context == from_hook
    assert start("resume", session="two").stdout == ""
    assert start("compact", session="two").context == from_hook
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


def test_a_late_brief_goes_with_the_first_prompt_however_slight(shop):
    shop.add("Where we stopped", type="summary")
    assert send("SessionStart", "--late-brief").stdout == ""
    for _ in range(2):
        assert "stopped" in send("BeforeAgent", "--late-brief", prompt="hi").context
        assert send("BeforeAgent", "--late-brief", prompt="hi").stdout == ""
        send("PreCompress", trigger="manual")


def test_the_next_prompt_makes_up_for_a_start_that_failed(shop):
    shop.add("Where we stopped", type="summary")
    shop.add(RULE)
    assert send("SessionStart", "--budget", "lots").context == ""
    first = prompt("rename this variable").context
    assert "Where we stopped" in first
    assert RULE in first
    assert prompt("rename this variable").context == ""
