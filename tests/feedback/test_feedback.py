"""The user sees what was given, and pushes back."""

import json
import time

import pytest
from support import cli, cli_json, write
from support.hooks import bash, prompt, start
from support.server import converse

from memtool import MemtoolError, Store
from memtool.store import injection_log

RULE = "Payment callbacks retry three times, then page the treasury team"
QUESTION = "do payment callbacks retry? zebrafish"


@pytest.fixture
def rule(shop):
    shop.add("Staging is wiped on Sundays")
    return shop.add(RULE, commands="stripe trigger")


def test_one_line_tells_the_user_what_was_given_in_full(shop, rule):
    assert start().notice == ""
    notice = prompt(QUESTION).notice
    assert notice == f"memtool: gave 1 memory: {RULE} ({rule.short_id})"
    assert rule.short_id in bash("stripe trigger x", session="two").notice
    shop.config("announce", False)
    assert prompt(QUESTION, session="three").notice == ""


def test_pins_are_given_but_not_announced(shop):
    pinned = shop.add("Answer in English", pinned=True)
    reply = start()
    assert pinned.text in reply.full
    assert reply.notice == ""


def test_the_log_says_what_and_why_and_keeps_no_prompt(shop, rule):
    start()
    prompt(QUESTION)
    bash("stripe trigger zebrafish", session="two")
    entries = cli_json("log")
    assert [(e["session"], e["how"], e["trigger"]) for e in entries] == [
        ("two", "full", "command"),
        ("one", "full", "prompt"),
        *[("one", "line", "index")] * 2,
    ]
    assert (entries[0]["id"], entries[0]["title"]) == (rule.id, rule.title)
    assert "stripe trigger" in entries[0]["why"]
    assert "Payment, callbacks, retry" in entries[1]["why"]
    assert cli_json("log", "--session", "two") == entries[:1]
    assert "one: 1 in full, 2 index lines" in cli("log").stdout
    kept = (path for path in (shop.root / ".git/memtool").rglob("*") if path.is_file())
    assert not [path for path in kept if b"zebrafish" in path.read_bytes()]


def test_the_log_is_bounded_private_and_cleared_by_forget(shop, rule, monkeypatch):
    monkeypatch.setattr(injection_log, "MOST_ENTRIES", 3)
    for session in "abcde":
        shop.inject(QUESTION, session=session)
    assert [entry.session for entry in shop.log()] == ["e", "d", "c"]
    ann = Store.open(user="ann")
    ann.add("My salary review is in May")
    ann.inject("when is my salary review?", session="private")
    assert "salary" in ann.log()[0].title
    assert "salary" not in cli("log").stdout
    shop.feedback(rule.id, noise=True)
    shop.forget(rule.id)
    assert shop.log() == []
    assert rule.id.encode() not in (shop.root / ".git/memtool/usage.db").read_bytes()


def test_noise_silences_a_memory_for_such_a_moment_only(shop, rule):
    with pytest.raises(MemtoolError, match="has not been given"):
        shop.feedback(rule.id, noise=True)
    prompt(QUESTION)
    assert "Marked as noise" in cli("feedback", rule.short_id, "--noise").stdout
    assert prompt("should the payment callback retry", session="two").full == ""
    assert "marked as noise" in cli("inject", QUESTION, "--explain").stderr
    assert shop.search(QUESTION)[0].memory == rule
    assert RULE in prompt("when is the treasury team paged?", session="three").full
    assert RULE in bash("stripe trigger", session="four").full
    shop.feedback(rule.id, noise=True)
    assert bash("stripe trigger", session="five").full == ""
    cli("feedback", rule.short_id, "--useful", "--session", "one")
    assert RULE in prompt(QUESTION, session="six").full
    assert shop.status()["uncommitted"] == []


@pytest.mark.parametrize("praise", ["feedback", "show"])
@pytest.mark.slow
def test_a_useful_memory_rises_in_the_index(shop, praise):
    for n in range(3):
        shop.add(f"Shelf {n} holds the spare cables")
    last = shop.inject(start=True).lines[-1].memory
    shop.feedback(last.id, useful=True) if praise == "feedback" else shop.show(last.id)
    assert shop.inject(start=True).lines[0].memory == last


def test_being_injected_does_not_shield_a_memory_from_prune(shop, rule, monkeypatch):
    for session in "abcde":
        shop.inject(QUESTION, session=session)
    later = time.time() + 40 * 86400
    monkeypatch.setattr(time, "time", lambda: later)
    shop.inject(QUESTION, session="late")
    assert rule in [proposal.memory for proposal in shop.prune()]


def test_stats_and_eval_use_the_verdicts(shop, rule, home):
    path = home / "talk.jsonl"
    path.touch()
    prompt(QUESTION, transcript_path=str(path))
    record = {"type": "user", "message": {"role": "user", "content": QUESTION}}
    path.write_text(json.dumps(record) + "\n")
    shop.feedback(rule.id, noise=True)
    (other,) = shop.inject("is staging wiped?", session="two").memories
    shop.feedback(other.id, useful=True)
    stats = shop.stats()
    ranked = [stats[name][0]["id"] for name in ("noisiest", "most_useful", "never_needed")]
    assert ranked == [rule.id, other.id, rule.id]
    assert stats["tokens"]["total"] == sum(entry.tokens for entry in shop.log()) > 50
    assert "Noisy" in cli("stats").stdout
    report = cli_json("eval", "--feedback")
    assert [(miss["prompt"], miss["noise"]) for miss in report["misses"]] == [
        (QUESTION, [rule.name])
    ]
    assert report["kinds"]["useful"]["inject_recall"] == 1


def test_the_status_line(shop, rule, home):
    prompt(QUESTION)
    shop.propose("Deploy on Mondays")
    event = json.dumps({"session_id": "one", "cwd": str(home / "shop")})
    line = cli("status", "--line", stdin=event, cwd=home).stdout
    assert line == "memtool: 2 memories · 1 given · 1 to review\n"
    assert cli("status", "--line").stdout == "memtool: 2 memories · 1 to review\n"


@pytest.mark.slow
def test_the_assistant_passes_on_verdicts_retires_and_confirms_within_its_bounds(shop, rule):
    wide = shop.add("Answer in British English", project="global")
    guard = shop.add("Never force-push", commands="git push", guard=True)
    prompt(QUESTION)

    async def script(call, client):
        assert "Payment, callbacks" in await call("log")
        await call("feedback", ref=rule.short_id, verdict="noise")
        assert shop.inject(QUESTION).block == ""
        for memory in (wide, guard):
            refusal = await call("retire", fails=True, ref=memory.id, reason="it is in the way")
            assert f"memtool archive {memory.short_id}" in refusal
        assert "inbox" in await call("remember", text=guard.text, commands="ls")
        assert "no longer stale" in await call("confirm", ref=rule.id)
        await call("retire", ref=rule.id, reason="the bank dropped it")
        shop.config("agent_writes", "review")
        await call("feedback", fails=True, ref=wide.id, verdict="useful")

    write(shop.cwd, "app.py", "")
    converse(script)
    assert shop.show(rule.id).reason == "the bank dropped it"
    assert list(shop.show(guard.id).commands) == ["git push"]
