"""What is kept, shared out or skipped for speed gives the same results."""

import os
import sys
import time

import pytest
from support import git, write
from support.systems import linux_only

from memtool import Store, dates, workers


def found(store, query="callbacks"):
    return {hit.memory.text for hit in store.search(query)}


def test_a_kept_scope_loses_what_expires_and_keeps_conversations_apart(store, monkeypatch):
    store.add("Callbacks are paused", expires=dates.from_timestamp(time.time() + 3600))
    Store.open(session="one").add("Callbacks are mocked here", session_only=True)
    for _ in range(2):
        assert found(Store.open(session="two")) == {"Callbacks are paused"}
        assert len(found(Store.open(session="one"))) == 2
    later = time.time() + 7200
    monkeypatch.setattr(time, "time", lambda: later)
    assert found(Store.open(session="two")) == set()


@pytest.fixture
def small_shares(monkeypatch):
    monkeypatch.setattr(workers, "MIN_BATCH", 2)
    monkeypatch.setattr(os, "cpu_count", lambda: 3)


@linux_only("it reads /proc")
def test_work_is_shared_out_in_order(small_shares):
    assert workers.parallel_map(abs, range(0, -10, -1), lambda done: None) == [*range(10)]
    assert len({*workers.parallel_map(os.readlink, ["/proc/self"] * 9, lambda done: None)}) == 3


def test_the_share_of_a_process_that_fails_is_done_here(small_shares, monkeypatch):
    monkeypatch.setattr(sys, "executable", "false")
    assert workers.parallel_map(abs, range(0, -10, -1), lambda done: None) == [*range(10)]


def test_a_large_import_is_checked_packed_and_found(store, home, small_shares):
    for n in range(210):
        write(home, f"vault/Note {n}.md", f"Queue q{n}x drains at night.\r\n")
    write(home, "vault/Zone.md", "<<<<<<< ours\nOne\n=======\nTwo\n>>>>>>> theirs\n")
    report = store.import_path(home / "vault")
    assert (len(report.added), [remark.reason for remark in report.skipped]) == (
        210,
        ["unresolved merge conflict"],
    )
    assert found(store, "q209x") == {"Queue q209x drains at night."}
    assert "in-pack: 210" in git(store.root, "count-objects", "-v")
    assert git(store.root, "status", "--porcelain") + git(store.root, "fsck") == ""


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_forget_closes_the_old_index_before_it_deletes_it(store):
    memory, still_open = store.add("Callbacks retry"), []

    def look(*progress):
        names = (os.path.realpath(f"/proc/self/fd/{n}") for n in os.listdir("/proc/self/fd"))
        still_open.extend(n for n in names if n.startswith(f"{old}/catalog"))

    (old,) = (store.repo.state / "index").glob("v*")
    store.add("Deploys wait")
    Store.open(progress=lambda task, *_: task == "Reading" and look()).forget(memory.id)
    assert (still_open, old.exists()) == ([], False)
