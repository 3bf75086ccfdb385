"""The lock files of a killed git: ours are cleared, and those of the user's running git never."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest
from support import IDENTITY, cli, git, memory_file, texts, write

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the hooks send POSIX signals")

# A hook's parent is git, and git's parent is memtool.
KILL_GIT = "kill -9 $PPID"
KILL_MEMTOOL = f"'{sys.executable}' -c \"import psutil; psutil.Process($PPID).parent().kill()\""
KILL_BOTH = f"{KILL_MEMTOOL}\n{KILL_GIT}"


def kill_a_write(store, hook_name, kill):
    """Run `add`, and have one of git's hooks kill it while git holds its locks."""
    hook = write(store.root, f".git/hooks/{hook_name}", f'#!/bin/sh\nrm "$0"\n{kill}\n')
    hook.chmod(0o755)
    assert cli("add", "Never finished", status=None).returncode != 0


def locks_in(store):
    found = (store.root / ".git").rglob("*.lock")
    return {lock.name for lock in found if "memtool" not in lock.relative_to(store.root).parts}


@contextmanager
def running(args, folder, lock, typed=""):
    """A git of the user's that holds `lock` until its input is closed."""
    process = subprocess.Popen(
        ["git", *IDENTITY, *args],
        cwd=folder,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        text=True,
    )
    with process:
        process.stdin.write(typed)
        process.stdin.flush()
        while not lock.exists():
            assert process.poll() is None
            time.sleep(0.02)
        yield
    assert process.returncode == 0


def test_the_next_write_clears_the_locks_of_a_killed_one(store):
    kill_a_write(store, "reference-transaction", KILL_BOTH)
    assert {"index.lock", "HEAD.lock", "main.lock"} <= locks_in(store)
    cli("add", "The next one")
    assert texts(store.list()) == ["The next one"]
    assert locks_in(store) == set()
    assert git(store.root, "status", "--porcelain") == ""


@pytest.mark.slow
def test_a_write_whose_git_alone_is_killed_clears_up_at_once(store):
    kill_a_write(store, "commit-msg", KILL_GIT)
    assert locks_in(store) == set()
    assert git(store.root, "status", "--porcelain") == ""


@pytest.mark.slow
def test_doctor_clears_the_locks_of_a_killed_write(store):
    kill_a_write(store, "commit-msg", KILL_BOTH)
    assert "doctor --fix" in cli("doctor", status=1).stdout
    cli("doctor", "--fix")
    assert locks_in(store) == set()


@pytest.mark.slow
def test_the_lock_of_a_running_commit_is_left_even_after_a_kill(store):
    path = store.add("Mine").path
    kill_a_write(store, "commit-msg", KILL_BOTH)
    for lock in (store.root / ".git").glob("*.lock"):  # as if the kill had come between two locks
        lock.unlink()
    git(store.root, "reset", "--quiet")
    (store.root / ".git/hooks/pre-commit").unlink()
    write(store.root, path, memory_file("Mine, edited"))

    lock = store.root / ".git/index.lock"
    editor = "core.editor=cat >/dev/null; echo By hand >"
    with running(["-c", editor, "commit", "--all", "--edit", "-m", "x"], store.root, lock):
        assert str(lock) in cli("add", "More", status=1).stderr
        assert lock.exists()
    assert git(store.root, "log", "-1", "--format=%s") == "By hand"


@pytest.mark.slow
def test_doctor_leaves_an_old_lock_whose_git_runs_in_another_folder(store, home):
    lock = store.root / ".git/refs/heads/main.lock"
    args = [f"--git-dir={store.root / '.git'}", "update-ref", "--stdin"]
    head = git(store.root, "rev-parse", "HEAD")
    with running(args, home, lock, f"start\nverify refs/heads/main {head}\nprepare\n"):
        os.utime(lock, (time.time() - 3600,) * 2)
        assert str(lock) in cli("doctor", "--fix", status=1).stdout
        assert lock.exists()
