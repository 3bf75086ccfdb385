"""Hostile surroundings: a full or read-only disk, git in the middle of something, crowds."""

import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import cli, cli_json, commit_files, git, memory_file, run, state_of, texts, write
from support.systems import linux_only, not_on_windows

from memtool import Store


def slow(*values):
    return [pytest.param(value, marks=pytest.mark.slow) for value in values]


@pytest.fixture
def small_disk(home, monkeypatch):
    disk = home / "disk"
    disk.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=3m", "tmpfs", disk]
    if sys.platform != "linux" or run(mount, status=None).returncode:
        pytest.skip("mounting a small disk needs root on Linux")
    monkeypatch.setenv("MEMTOOL_HOME", str(disk / "store"))
    yield disk
    run(["umount", "--lazy", disk])


@pytest.mark.parametrize("free_blocks", [2, *slow(0, 1, 3, 5, 8, 12, 20)])
def test_a_full_disk(small_disk, free_blocks):
    store = Store.init(model=False)
    old = store.add("Cache in Redis")
    before = state_of(store.root)
    free = shutil.disk_usage(small_disk).free
    ballast = write(small_disk, "ballast", bytes(free - 4096 * free_blocks))
    done = cli("supersede", old.id, "Cache in memory", status=None)
    assert done.returncode == 0 or re.search("space|full", done.stderr)
    if done.returncode:
        assert len(done.stderr.splitlines()) == 2 and "space" in done.stderr.partition("Fix:")[2]
        assert "Redis" in cli("inject", "cache in redis").stdout
    ballast.unlink()
    cli("status")
    if done.returncode:
        assert state_of(store.root) == before
    assert texts(store.list()) == ["Cache in Redis" if done.returncode else "Cache in memory"]
    cli("add", "There is room again")
    git(store.root, "fsck", "--strict")


@pytest.mark.slow
def test_a_read_only_store_is_read_but_not_written(model, small_disk):
    Store.init().add("Cache in Redis")
    run(["mount", "-o", "remount,ro", small_disk])
    assert "Redis" in cli("inject", "缓存用什么", "--session", "s1").stdout
    assert cli_json("status")["live"] == len(cli_json("list")) == 1
    assert "Read-only" in cli("add", "No way in", status=1).stderr


@pytest.mark.skipif(sys.platform == "win32", reason="it limits the size of files with ulimit")
@pytest.mark.parametrize(
    "command",
    [
        "feedback retries --useful",
        "reindex",
        *slow(
            "add More",
            "archive retries",
            "forget retries --yes",
            "site build --out o",
            "backup b.zip",
        ),
    ],
)
def test_a_disk_that_takes_no_writes_gives_the_cause_and_the_fix(store, command):
    commit_files(store.root, {"memories/global/active/retries.md": memory_file("Retry twice")})
    store.inject("retry twice", session="s1")
    before = state_of(store.root)
    done = run(["bash", "-c", f"trap '' XFSZ; ulimit -f 0; memtool {command}"], status=1)
    cause, fix = done.stderr.splitlines()
    assert re.search("disk I/O error|File too large|temporary directory", cause)
    assert re.match("  Fix: .*(space|full)", fix)
    assert state_of(store.root) == before


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="it needs a device that is always full")
def test_a_commit_that_git_cannot_write_blames_the_disk_and_not_a_hook(store):
    reflog = store.root / ".git/logs/HEAD"
    reflog.unlink()
    reflog.symlink_to("/dev/full")
    before = state_of(store.root)
    cause, fix = cli("add", "More", status=1).stderr.splitlines()
    assert "No space left on device" in cause and "free space" in fix
    assert state_of(store.root) == before


def test_a_merge_in_progress_is_named_and_markers_are_not_served(store):
    path = store.add("Cache in Redis").path
    git(store.root, "switch", "-qc", "other")
    commit_files(store.root, {path: memory_file("Cache on disk")})
    git(store.root, "switch", "-q", "main")
    commit_files(store.root, {path: memory_file("Cache in memory")})
    git(store.root, "merge", "other", status=1)
    before = state_of(store.root)
    assert "git merge --abort" in cli("add", "More", status=1).stderr
    assert state_of(store.root) == before
    assert texts(store.search("cache")) == ["Cache in memory"]


def test_a_detached_head_is_named(store):
    store.add("Cache in Redis")
    git(store.root, "switch", "-q", "--detach")
    assert "git switch main" in cli("add", "More", status=1).stderr
    assert len(store.list()) == 1


@pytest.mark.slow
def test_a_git_lock_that_memtool_did_not_leave_is_named_and_kept(store):
    before, lock = state_of(store.root), write(store.root, ".git/index.lock", "")
    assert f"delete {lock}" in cli("add", "More", status=1).stderr
    lock.unlink()
    assert state_of(store.root) == before
    cli("add", "More")


def test_writes_do_not_follow_a_link_out_of_the_store(store, home):
    (home / "outside").mkdir()
    (store.root / "memories/projects/out").symlink_to(home / "outside")
    assert "links are not followed" in cli("add", "Text", "--project", "out", status=1).stderr
    assert list((home / "outside").iterdir()) == []


def test_without_git(store):
    path = {"PATH": os.path.dirname(shutil.which("memtool"))}
    assert "install git" in cli("add", "Text", env=path, status=1).stderr


@pytest.mark.slow
def test_writers_beside_readers_and_a_reindex(store):
    rule = store.add("Rule 0 of the house")

    def write_one(n):
        return cli_json("add", f"Note {n}")["text"]

    def replace(_):
        current = rule.id
        for n in range(1, 4):
            current = cli_json("supersede", current, f"Rule {n} of the house")["id"]

    def read(_):
        return len(cli_json("search", '"of the house"'))

    with ThreadPoolExecutor(42) as pool:
        others = [pool.submit(replace, 0), pool.submit(cli, "reindex")]
        written, seen = pool.map(write_one, range(20)), pool.map(read, range(20))
        assert list(seen) == [1] * 20
    assert [other.exception() for other in others] == [None, None]
    assert {*written, "Rule 3 of the house"} == set(texts(store.list()))
    assert git(store.root, "status", "--porcelain") == ""
    git(store.root, "fsck", "--strict")


@pytest.mark.slow
@linux_only("only Linux can cap memory with ulimit")
def test_oversized_input_is_refused_within_a_memory_and_time_cap(store, home):
    huge = store.root / "memories/global/active/huge.md"
    with huge.open("wb") as file:
        file.truncate(8 * 2**30)
    capped = "ulimit -v 1000000 -t 10; "
    assert "256 KiB" in run(["bash", "-c", capped + "memtool validate"], status=1).stderr
    huge.unlink()
    for command in ("add", "inject"):
        done = run(["bash", "-c", f"{capped} yes | memtool {command}"], status=1)
        assert "1,000,000" in done.stderr


@pytest.mark.parametrize(
    "unit", ["a", "1 ", "密码", "[", "-", "eyJ", "://a:", "#", "\n", "```\n", "a/"]
)
@pytest.mark.slow
@not_on_windows("it caps the time with ulimit")
def test_the_largest_memory_is_stored_whatever_it_repeats(store, unit):
    text = "Start " + unit * (250_000 // len(unit.encode())) + " end"
    for command in ("add", "inject"):
        run(["bash", "-c", f"ulimit -t 20; memtool {command}"], stdin=text)
    assert texts(store.list()) == [text]


def test_a_closed_pipe_is_quiet(store):
    store.add("Text")
    reader = subprocess.Popen(["memtool", "list"], stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    reader.stdout.close()
    assert reader.stderr.read() == b""
    reader.wait()
