"""What is kept, shared out or skipped for speed gives the same results."""

import os
import sys
import threading
import time

import pytest
from support import git, run, write

from memtool import Store, dates, workers
from memtool.store import scratch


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


def test_a_scratch_value_replaces_a_longer_one_and_a_damaged_one_is_empty(tmp_path):
    file = tmp_path / "new/value"
    assert scratch.read(str(file)) == {}
    for value in ({"a": [1.5] * 100}, {"b": "短"}):
        scratch.write(str(file), value)
        assert scratch.read(str(file)) == value
    assert file.read_bytes().endswith(b"\0" * 100)
    for damaged in (b"", b"\0" * 50, file.read_bytes()[:12], b"{}" * 50):
        file.write_bytes(damaged)
        assert scratch.read(str(file)) == {}


def test_a_scratch_value_is_never_read_half_written(tmp_path):
    path, values = str(tmp_path / "value"), [{"a": "a" * 90_000}, {"b": "b" * 70_000}]
    writer = threading.Thread(target=lambda: [scratch.write(path, v) for v in values * 200])
    writer.start()
    seen = [scratch.read(path) for _ in range(400)]
    writer.join()
    assert all(value in [*values, {}] for value in seen)
    assert scratch.read(path) == values[-1]


@pytest.fixture
def small_shares(monkeypatch):
    monkeypatch.setattr(workers, "MIN_BATCH", 2)
    monkeypatch.setattr(os, "cpu_count", lambda: 3)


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


def test_a_program_gets_all_of_gitpython_after_a_write(store):
    script = """
import memtool
store = memtool.Store.open()
store.add("Callbacks retry")
import git
print(git.Repo(store.root).head.commit.summary, git.cmd.Git().version_info > (2,))
store.add("Deploys wait")
"""
    assert run([sys.executable, "-c", script]).stdout == "Add: Callbacks retry True\n"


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
