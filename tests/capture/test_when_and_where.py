"""What is captured, and for which project, depends on when and where the work was done."""

import os
import shutil
import time
from datetime import UTC, datetime

import pytest
from support import cli, git, make_repo, write
from support.conversations import append, claims, claude_records, talk
from support.hooks import prompt
from support.stand_in import Model

from memtool import MemtoolError, Store
from memtool.capture.backlog import Backlog, Job
from memtool.clients import known
from memtool.store import checkouts, failures, reports

BEFORE = "We decided to keep sessions in Redis."
PRIVATE = "We decided to close the Leeds office."
AFTER = "We decided to use Postgres for orders."
HOUR = 3600


def said(file, text, folder, when=None):
    stamp = datetime.fromtimestamp(when or time.time(), UTC).isoformat()
    return talk(file, text, "Understood.", cwd=str(folder), timestamp=stamp)


def saved_by_claude(folder):
    return known.get("claude").project_folder(folder) / "talk.jsonl"


def was_off_for_an_hour(store):
    store.project_off()
    since = time.time() - HOUR
    os.utime(checkouts.off_marker(store.cwd), (since, since))
    store.project_off()  # a repeat does not move the start
    store.project_on()


def test_what_was_said_while_off_is_neither_captured_nor_sent_after_on(shop, home):
    file = said(home / "s.jsonl", BEFORE, shop.cwd, time.time() - 2 * HOUR)
    said(file, PRIVATE, shop.cwd, time.time() - 60)
    was_off_for_an_hour(shop)
    time.sleep(1)  # times are in whole seconds
    said(file, AFTER, shop.cwd)
    assert claims(shop.capture(file)) == [BEFORE, AFTER]

    model = Model(shop, home)
    shop.capture(shutil.copy(file, home / "copy.jsonl"))
    [sent] = model.prompts
    assert AFTER in sent
    assert "Leeds" not in sent


def test_a_memory_written_while_off_is_not_shown_to_the_model_later(shop, home):
    shop.project_off()
    shop.add("The Leeds office closes in March", project="global")
    shop.project_on()
    shop.add("Carts expire in a week", project="global")
    model = Model(shop, home)
    shop.capture(write(home, "talk.txt", f"User: {AFTER}\n"))
    assert [entry["text"] for entry in model.material["known"]] == ["Carts expire in a week"]


def test_a_transcript_without_times_is_left_out_if_its_hooks_ran_while_off(shop, home):
    shop.project_off()
    prompt(PRIVATE, session="quiet")
    shop.project_on()
    file = write(home, "talk.txt", f"User: {PRIVATE}\n")
    os.utime(file, (0, time.time() + 60))
    assert Store.open(session="quiet").capture(file) == []


def test_a_commit_made_while_off_is_not_learned_from(shop, home):
    model = Model(shop, home)
    git(shop.cwd, "commit", "--allow-empty", "-m", "Drop Leeds", "-m", "The office closes.")
    assert [source.kind for source in shop.survey()] == ["commits"]
    was_off_for_an_hour(shop)
    assert shop.capture_commits() == []
    assert model.prompts == []


def test_off_outlasts_the_worktree_and_the_repository(shop, home):
    bank = make_repo(home / "bank")
    tree = home / "tree"
    git(bank, "worktree", "add", "-q", tree)
    Store.open(cwd=bank).project_off()
    in_tree = said(home / "tree.jsonl", PRIVATE, tree)
    in_bank = said(home / "bank.jsonl", PRIVATE, bank, time.time() - 60)
    named = Store.open(project="other")

    git(bank, "worktree", "remove", tree)
    assert named.capture(in_tree) == []
    shutil.rmtree(bank)
    assert named.capture(shutil.copy(in_bank, home / "copy.jsonl")) == []
    make_repo(bank)
    assert named.capture(in_bank) == []
    time.sleep(1)  # times are in whole seconds
    assert claims(named.capture(said(home / "new.jsonl", AFTER, bank))) == [AFTER]


def test_the_past_of_an_earlier_repository_at_this_path_is_left_out(shop):
    long_ago = time.time() - 20 * 24 * HOUR
    file = said(saved_by_claude(shop.cwd), PRIVATE, shop.cwd, long_ago)
    os.utime(file, (0, long_ago))
    assert "left out 1 conversation" in cli("capture", "--past").stderr
    assert shop.review() == []

    said(file, AFTER, shop.cwd)  # it is resumed in the new repository
    assert claims(shop.capture_past()) == [AFTER]


def test_a_waiting_job_is_not_given_to_the_repository_that_took_its_folder(shop, home):
    old = said(home / "old.jsonl", PRIVATE, shop.cwd)
    Backlog(shop.repo, None).add(Job(str(old), str(shop.cwd), None, None, time.time() - HOUR))
    assert claims(shop.capture(said(home / "new.jsonl", AFTER, shop.cwd))) == [AFTER]


def test_a_removed_worktrees_conversation_is_its_repositorys(shop, home):
    tree = home / "tree"
    git(shop.cwd, "worktree", "add", "-q", tree)
    prompt(BEFORE, cwd=str(tree))
    file = said(saved_by_claude(tree), BEFORE, tree)
    git(shop.cwd, "worktree", "remove", tree)
    assert [source.kind for source in shop.survey()] == ["conversations"]
    [candidate] = Store.open(cwd=home).capture(file)
    assert candidate.memory.project == "shop"


def test_a_deleted_repositorys_conversation_waits_for_a_named_project(shop, home):
    blog = make_repo(home / "blog")
    prompt(BEFORE, cwd=str(blog))
    file = said(home / "s.jsonl", BEFORE, blog)
    shutil.rmtree(blog)
    assert "is gone" in cli("capture", file).stderr
    assert shop.review() == []
    [candidate] = Store.open(project="blog").capture(file)
    assert candidate.memory.project == "blog"


def test_each_call_to_the_model_is_about_one_project(shop, home):
    blog = make_repo(home / "blog")
    shop.add("Carts expire in a week")
    Store.open(cwd=blog).add("Drafts live in the drafts folder")
    model = Model(shop, home)
    shop.capture(said(said(home / "s.jsonl", BEFORE, shop.cwd), AFTER, blog))
    in_shop, in_blog = model.prompts
    for ours, theirs in ((BEFORE, AFTER), ("Carts expire", "Drafts live")):
        assert ours in in_shop and ours not in in_blog
        assert theirs in in_blog and theirs not in in_shop


def test_a_prompt_above_several_repositories_is_about_the_one_then_worked_on(store, home):
    def reading(name):
        file = make_repo(home / "code" / name) / "README.md"
        return [{"type": "tool_use", "name": "Read", "input": {"file_path": str(file)}}]

    records = claude_records(BEFORE, reading("app"), AFTER, reading("api"), cwd=str(home / "code"))
    found = store.capture(append(home / "s.jsonl", records))
    assert [candidate.memory.project for candidate in found] == ["app", "api"]


def test_the_hand_off_is_for_the_repository_where_the_conversation_ended(shop, home):
    blog = make_repo(home / "blog")
    file = said(home / "s.jsonl", "fix the cart", shop.cwd)
    for number in range(10):
        said(file, f"rename post {number}", blog)
    [handoff] = shop.capture(file)
    assert handoff.memory.project == "blog"


def test_a_background_capture_keeps_what_it_would_have_said(shop, home):
    file = said(home / "s.jsonl", BEFORE, shop.cwd)
    with file.open("a") as stream:
        stream.write("not JSON\n")
    shop.capture(file, background=True)
    told = "\n".join(report.message for report in reports.unseen(shop.repo, None))
    assert "s.jsonl:3" in told
    assert "1 proposed" in told
    assert failures.recent(shop.repo) == []


def test_gits_refusal_is_reported_and_not_taken_for_an_empty_history(shop, monkeypatch):
    git(shop.cwd, "commit", "--allow-empty", "-m", "Pin the parser, because it drops comments")
    shop.list()
    git(shop.cwd.parent, "config", "--global", "safe.directory", shop.root)
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    for capture in (shop.capture_commits, shop.capture_past):
        with pytest.raises(MemtoolError, match=r"safe\.directory"):
            capture()


def test_an_empty_repository_has_no_commits_to_learn_from(store, home):
    git(home, "init", "-q", "empty")
    assert Store.open(cwd=home / "empty").capture_commits() == []
