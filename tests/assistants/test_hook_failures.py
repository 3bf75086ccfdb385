"""The hook never blocks a prompt, and leaves nothing running."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import time

import pytest
from support import cli, commit_files, git, memory_file, run, write
from support.hooks import HOOK, UNHURRIED, eventually, processes_in, prompt, send, start

from memtool import files
from memtool.assistants import hook
from memtool.git.repo import Repo
from memtool.store import failures, reports

RULE = "Payment callbacks retry three times"
QUESTION = "payment callbacks retry?"
EVENT = json.dumps({"hook_event_name": "UserPromptSubmit", "prompt": QUESTION})
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")


def hook_process(command=UNHURRIED):
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen(command, text=True, **streams)


def logged(store):
    return [failure.message for failure in failures.recent(Repo(store.root))]


def test_with_no_store_the_user_is_told_once(home):
    first = prompt(QUESTION)
    assert (first.context, "memtool init" in first.notice) == ("", True)
    assert prompt(QUESTION).stdout == start().stdout == ""
    assert not (home / ".memtool").exists()


def test_a_store_without_commits_is_logged_each_time_and_shown_once(store):
    git(store.root, "update-ref", "-d", "HEAD")
    replies = [prompt(QUESTION), prompt(QUESTION), start(session="two")]
    assert ["no commits" in reply.notice for reply in replies] == [True, False, False]
    assert not any(reply.context for reply in replies)
    assert len(logged(store)) == 3


def test_a_corrupt_index_mends_itself(store):
    store.add(RULE)
    for file in (store.root / ".git/memtool").rglob("*.*"):
        if file.is_file():
            file.write_bytes(b"junk")
    eventually(lambda: RULE in prompt(QUESTION).context, 30)


def test_a_locked_index_serves_nothing_that_is_gone(store, home):
    old = store.add(RULE)
    store.add("Payment callbacks retry on the slow queue")
    git(store.root, "rm", "-q", old.path)
    commit_files(store.root, {})
    with files.locked(store.root / ".git/memtool/index.lock", 0):
        block = prompt(QUESTION).context
    assert "slow queue" in block
    assert RULE not in block
    eventually(lambda: not processes_in(home))


@pytest.mark.slow
def test_a_locked_database_is_given_up_on(store):
    store.add(RULE)
    (catalog,) = store.root.glob(".git/memtool/index/*/catalog.db")
    db = sqlite3.connect(catalog, isolation_level=None)
    db.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; DELETE FROM segments")
    assert prompt(QUESTION, hook=HOOK).context == ""
    db.close()
    assert "gave up" in logged(store)[0]


def test_what_is_decided_after_the_deadline_is_not_recorded(store, monkeypatch):
    monkeypatch.setattr(hook, "REPORT_SECONDS", 30)
    store.add(RULE)
    reports.save(store.repo, None, "sync", "two memories arrived")
    call = hook.Call([], {"session_id": "one", **json.loads(EVENT)})
    call.give_up()
    call.run()
    assert call.reply_text() == ""
    reply = prompt(QUESTION)
    assert RULE in reply.full
    assert "gave up" in reply.notice
    assert "two memories arrived" in reply.notice


def test_a_deadline_after_the_commit_changes_nothing(store, monkeypatch):
    monkeypatch.setattr(hook, "REPORT_SECONDS", 30)
    store.add(RULE)
    call = hook.Call([], {"session_id": "one", **json.loads(EVENT)})
    call.run()
    call.give_up()
    assert RULE in call.reply_text()
    assert logged(store) == []


def test_a_missing_index_is_built(store):
    store.add(RULE)
    shutil.rmtree(store.root / ".git/memtool/index")
    eventually(lambda: RULE in prompt(QUESTION).context, 30)


@pytest.mark.parametrize("stdin", ["", "{bad", "[]", "null", "[" * 100_000 + "}"], ids=range(5))
def test_input_that_is_no_event_gives_no_output_and_is_logged(store, stdin):
    done = cli("inject", "--hook", stdin=stdin)
    assert (done.stdout, done.stderr, len(logged(store))) == ("", "", 1)


def test_odd_events_and_flags_do_no_harm(store):
    store.add(RULE)
    reply = prompt(QUESTION, "--frobnicate")
    assert (RULE in reply.context, "--frobnicate" in reply.notice) == (True, True)
    assert prompt(QUESTION, "--budget", "lots", session="two").context == ""
    options_first = [*UNHURRIED[:-2], "--user", "ann", *HOOK[1:]]
    assert RULE in run(options_first, stdin="\ufeff" + EVENT).stdout
    assert RULE in prompt(f"{QUESTION} \ud800 " * 100_000, session="../\0").context
    assert prompt(["a list"], cwd=7).stdout == send("Unheard").stdout == ""
    assert send("PostToolUse", tool_input={"file_path": "\0", "command": 1}).stdout == ""
    assert prompt(QUESTION, session="three", env={"MEMTOOL_NESTED": "1"}).stdout == ""


@pytest.mark.parametrize("sent", ["", EVENT])
@pytest.mark.slow
def test_stdin_that_never_closes(store, sent):
    store.add(RULE)
    with hook_process(UNHURRIED if sent else HOOK) as process:
        process.stdin.write(sent)
        process.stdin.flush()
        assert process.wait(30) == 0
        assert (RULE in process.stdout.read()) == bool(sent)


@linux_only
def test_a_git_that_hangs_is_ended(store, home):
    store.add(RULE, pinned=True)
    write(home, "bin/git", "#!/bin/sh\nsleep 600\n").chmod(0o755)
    reply = start(hook=HOOK, env={"PATH": f"{home / 'bin'}{os.pathsep}{os.environ['PATH']}"})
    assert "gave up" in reply.notice
    eventually(lambda: not processes_in(home), 5)


@linux_only
@pytest.mark.slow
def test_killed_hooks_leave_nothing_running(store, home):
    store.add(RULE)
    for n in range(50):
        with hook_process() as process:
            process.stdin.write(EVENT)
            process.stdin.close()
            if n % 5 == 0:
                time.sleep(n / 500)
                process.kill()
            else:
                assert RULE in process.stdout.read()
    eventually(lambda: not processes_in(home), 5)


@linux_only
@pytest.mark.slow
def test_after_thousands_of_changes_one_process_catches_up(store, home):
    old = store.add(RULE)
    (store.root / old.path).unlink()
    notes = {f"memories/global/active/n{n}.md": memory_file(f"Note {n}") for n in range(2000)}
    notes["memories/global/active/new.md"] = memory_file("Payment callbacks retry once")
    commit_files(store.root, notes)
    for _ in range(3):
        assert RULE not in prompt(QUESTION).context
        assert sum("reindex" in command for command in processes_in(home, detached=True)) <= 1
    eventually(lambda: not processes_in(home))
    assert "retry once" in prompt(QUESTION, session="two").context


@pytest.mark.parametrize("name", ["Stop", "SessionEnd", "PreCompact"])
def test_an_unreadable_transcript_gives_no_output_and_is_logged(store, home, name):
    assert [send(name, transcript_path=str(home)).stdout for _ in range(5)] == [""] * 5
    assert len(logged(store)) == 5
    assert [bool(prompt(QUESTION).notice) for _ in range(2)] == [True, False]


@pytest.mark.slow
def test_chinese_names_work_in_a_locale_that_cannot_spell_them(store, home):
    store.add("支付回调最多重试三次")
    (home / "项目").mkdir()
    plain = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    event = {"env": plain, "hook": HOOK, "cwd": str(home / "项目")}
    eventually(lambda: "三次" in prompt("支付回调重试几次", session=None, **event).context, 30)
    transcript = write(home, "对话.txt", "我们决定用Kafka做事件总线。")
    send("SessionEnd", transcript_path=str(transcript), **event)
    eventually(lambda: list(store.root.glob("inbox/*kafka*")), 30)


def test_a_conversation_with_no_transcript_is_no_failure(store):
    assert send("SessionEnd", transcript_path="never-written.jsonl").stdout == ""
    assert logged(store) == []


def test_compaction_is_never_blocked_and_starts_a_capture(store, home):
    first = store.propose("A candidate")
    for n in range(49):
        shutil.copy(store.root / first.path, store.root / f"inbox/copy-{n}.md")
    said = {"role": "user", "content": "We decided to use SQLite for the job queue."}
    transcript = write(home, "t.jsonl", json.dumps({"type": "user", "message": said}) + "\n")
    assert send("PreCompact", trigger="manual", transcript_path=str(transcript)).stdout == ""
    eventually(lambda: list(store.root.glob("inbox/*sqlite*")), 30)
