import json
import os
import subprocess
import time

import pytest
from support import cli, cli_json, git, make_repo, texts
from support.conversations import append, claims, claude_records, everything_in, talk
from support.real_clients import RealClients

from memtool import Store
from memtool.capture import accounts
from memtool.store import failures

SAID = "We decided to use Postgres for orders."
OTHER = "Let's go with Vitest for unit tests."


def work(count, start=0):
    steps = range(start, start + count)
    return [text for n in steps for text in (f"rename module {n}", f"Renamed module {n} for you.")]


def test_one_decision_said_three_times_is_one_candidate(store, home):
    said = ["hi", "is the build green", "should we use Redis?", SAID, "status?"]
    said += ["ok so let's go with postgres for orders", "Postgres it is", "thanks"]
    file = talk(home / "s.jsonl", *(text for line in said for text in (line, "OK.")))
    cli("capture", file, "--session", "s1")
    [candidate] = cli_json("review")
    assert (candidate["text"], candidate["type"]) == (SAID, "decision")
    assert (candidate["source"], candidate["session"]) == ("s.jsonl:7", "s1")
    assert candidate["quotes"] == [f"user: {SAID}"]
    assert cli("inject", "which database for orders, Postgres?").stdout == ""
    assert git(store.root, "status", "--porcelain") == ""


@pytest.mark.parametrize("language", ["en", "zh"])
def test_recalled_text_is_not_captured_again(store, home, language):
    cause = "The root cause of the slow orders was a missing Postgres index."
    store.config("language", language)
    olds = [store.add(text, pinned=True) for text in (SAID, cause)]
    block = store.inject("orders").block
    store.archive(olds[0].id)
    hook = {"type": "attachment", "attachment": {"type": "hook_success", "stdout": block}}
    result = [{"type": "tool_result", "content": block}]
    said = claude_records(f"{block}\n{OTHER}", f"As noted: {block}", result, cause, SAID)
    assert claims(store.capture(append(home / "s.jsonl", [hook, *said]))) == [OTHER]


def test_a_reviewed_candidate_never_returns_and_leaves_no_text(store, home):
    [candidate] = store.capture(talk(home / "a.jsonl", SAID))
    assert store.capture(talk(home / "b.jsonl", SAID)) == []
    store.reject(candidate.memory.id)
    assert store.capture(talk(home / "c.jsonl", "ok let's go with postgres for orders")) == []
    assert b"ostgres" not in everything_in(store.root)
    assert claims(Store.open(project="other").capture(home / "c.jsonl")) != []


def test_only_what_is_new_is_read(store, home):
    file = talk(home / "s.jsonl", SAID, "OK.", "we need a job queue", "1. BullMQ\n2. pg-boss")
    [first] = store.capture(file)
    (store.root / first.memory.path).unlink()
    talk(file, "We chose pg-boss for jobs.")
    assert claims(store.capture(file)) == ["We chose pg-boss for jobs."]
    file.unlink()
    assert claims(store.capture(talk(file, OTHER, "OK. " * 500))) == [OTHER]


def test_secrets_and_private_spans_reach_nothing(store, home):
    token, commit = "ghp_" + "Zq7" * 12, "3f9a1c2e" * 5
    said = f"We decided to deploy {commit} risk-based, with {token} on pg://app:hunter2x9@db/orders"
    file = talk(home / "s.jsonl", f"{said} <PRIVATE>for Nightjar</private>", "OK.", *work(10))
    candidate, summary = store.capture(file)
    assert summary.is_handoff
    assert f"{commit} risk-based" in store.accept(candidate.memory.id).text
    stored = everything_in(store.root) + git(store.root, "log", "-p").encode()
    for secret in (b"Zq7Zq7", b"hunter2", b"Nightjar"):
        assert secret.lower() not in stored.lower()


def test_a_conversation_belongs_to_the_repository_it_was_held_in(store, home):
    one, two = (make_repo(home / side / "api") for side in ("one", "two"))
    [candidate] = store.capture(talk(home / "s.jsonl", SAID, cwd=str(one)))
    Store.open(cwd=two).add("The other api")
    store.accept(candidate.memory.id)
    assert texts(Store.open(cwd=one).list()) == [SAID]
    assert texts(Store.open(cwd=two).list()) == ["The other api"]


def test_an_unwritable_inbox_is_reported_once_and_made_up_for(store, home):
    store.capture(talk(home / "fine.jsonl", "hello"))
    (store.root / "inbox").write_text("")
    ended = talk(home / "a.jsonl", SAID)
    for _ in range(3):
        done = cli("capture", ended, "--background")
        assert done.stdout + done.stderr == ""
    [failure] = failures.recent(store.repo)
    assert "inbox cannot be written" in failure.message
    report = cli("doctor", status=1).stdout
    assert "inbox cannot be written" in report
    assert store.capture_status()["last_success"][:10] in report
    (store.root / "inbox").unlink()
    assert claims(store.capture(talk(home / "b.jsonl", OTHER))) == [SAID, OTHER]


def test_an_unreadable_transcript_is_logged_in_the_background(store):
    assert cli("capture", "gone.jsonl", "--background").stdout == ""
    assert "gone.jsonl" in failures.recent(store.repo)[0].message
    assert "gone.jsonl" in cli("capture", "gone.jsonl", status=1).stderr


@pytest.mark.slow
def test_captures_run_one_at_a_time_and_none_is_lost(store, home):
    files = [talk(home / f"{n}.jsonl", f"We chose tool{n} for job{n}.") for n in range(5)]
    with accounts.locked(store.repo, 0):
        cli("capture", files[0], "--background")
        assert store.review() == []
    running = [subprocess.Popen(["memtool", "capture", f, "--background"]) for f in files[1:] * 2]
    assert [process.wait() for process in running] == [0] * 8
    assert len(store.review()) == 5


def test_a_long_conversation_has_one_hand_off_which_is_served_unreviewed(store, home):
    file = talk(home / "s.jsonl", *work(9))
    assert store.capture(file) == []
    store.capture(talk(file, *work(2, 9)))
    store.capture(talk(file, "now the docs", "Updated the guide. The index still needs links."))
    [candidate] = store.review()
    assert (candidate.memory.type, bool(candidate.memory.expires)) == ("summary", True)
    assert candidate.memory.text == (
        "Hand-off: now the docs\n\nThat was the last request. The last reply:\n"
        "- Updated the guide. The index still needs links."
    )
    brief = cli("inject", "--start").stdout
    assert "still needs links" in brief
    assert "unreviewed" in brief
    assert cli("inject", "does the index still need links").stdout == ""
    assert cli("inject", "--start", "--project", "other").stdout == ""
    assert cli_json("review", "--accept-all") == []
    store.config("capture.handoff", False)
    assert "links" not in cli("inject", "--start").stdout


def test_a_new_topic_brings_the_hand_off_forward(store, home):
    file = talk(home / "s.jsonl", *work(3), "换个话题，看下登录页", "好的。")
    assert [candidate.is_handoff for candidate in store.capture(file)] == [True]


def test_hand_offs_are_private_and_expire(store, home, monkeypatch):
    Store.open(user="ann").capture(talk(home / "s.jsonl", *work(10)))
    assert Store.open(user="bob").inject(start=True).block == ""
    assert "module 9" in Store.open(user="Ann").inject(start=True).block
    old = talk(home / "old.jsonl", *work(10))
    os.utime(old, (0, time.time() - 8 * 86400))
    assert store.capture(old) == []
    later = time.time() + 8 * 86400
    monkeypatch.setattr(time, "time", lambda: later)
    assert Store.open(user="ann").inject(start=True).block == ""
    store.capture(old)
    assert list((store.root / "inbox").iterdir()) == []


@pytest.mark.slow
def test_what_claude_code_hears_once_it_is_told_next_time(store, home):
    clients, project = RealClients(home), make_repo(home / "shop")
    cli("setup", "claude", "--yes", env=clients.env)
    clients.ask("claude", SAID, cwd=project)
    deadline = time.monotonic() + 60
    while not store.capture_status()["last_success"] and time.monotonic() < deadline:
        time.sleep(0.1)
    [candidate] = json.loads(cli("review", "--json").stdout)
    question = "do orders use Postgres?"
    assert SAID not in clients.ask("claude", question, cwd=project).sent
    cli("review", "--accept", candidate["id"])
    assert SAID in clients.ask("claude", question, cwd=project).sent
