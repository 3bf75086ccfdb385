"""What the hook tells the user, and not the model."""

import re

import pytest
from support import memory_file, write
from support.hooks import prompt, read, send, start

from memtool import Store
from memtool.store import reports

RULE = "Payment callbacks retry three times"
QUESTION = "payment callbacks retry?"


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


def test_a_background_report_is_shown_once_and_only_to_its_user(shop):
    reports.save(shop.repo, None, "sync", "two memories arrived")
    reports.save(shop.repo, "ann", "capture", "a private matter")
    assert send("SubagentStart", agent_id="a1").notice == ""
    assert read("README.md").notice == ""
    reply = start()
    assert reply.notice == "memtool: sync: two memories arrived"
    assert reply.context == ""
    assert start(session="two").notice == ""
    reports.save(shop.repo, None, "sync", "one more arrived")
    assert prompt(QUESTION).notice == "memtool: sync: one more arrived"


def test_reports_that_do_not_fit_wait_and_a_long_one_points_to_status(shop):
    for number in range(4):
        reports.save(shop.repo, None, "sync", f"{'word ' * 40}end {number}")
    shown = [start().notice, prompt(QUESTION).notice]
    assert re.findall(r"end (\d)", "\n".join(shown)) == ["0", "1", "2", "3"]
    reports.save(shop.repo, None, "sync", "很长" * 500)
    assert prompt(QUESTION).notice.endswith("(`memtool status` has the rest)")
    assert reports.unseen(shop.repo, None) == []
