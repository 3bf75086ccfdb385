"""Kill each writing command at a random point. KILLS=500 makes this the long campaign."""

import os
import random
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest
from support import cli, commit_files, git, memory_file, texts, write

KILLS = int(os.environ.get("KILLS", "24"))
HAND_EDIT = "memories/global/active/mine.md"
pytestmark = pytest.mark.skipif(not Path("/proc/self").exists(), reason="it looks in /proc")


def hand_edit(store, n):
    memory = store.add(f"Before {n}")
    write(store.root, memory.path, memory_file(f"Result {n}", id=memory.id, status="archived"))
    git(store.root, "stash", "push", "-q", "--", HAND_EDIT)  # `commit` would take that too
    return ["commit"]


def expired(store, n):
    store.add(f"Result {n}", expires="2020-01-01")
    return ["prune", "--apply"]


def incoming(store, n):
    remote, other = store.root.parent / "remote.git", store.root.parent / "other"
    if not remote.exists():
        git(store.root.parent, "clone", "-q", "--bare", store.root, remote)
        git(store.root.parent, "clone", "-q", remote, other)
        git(store.root, "remote", "add", "origin", remote)
    for lock in remote.rglob("*.lock"):  # a real server is not killed along with its client
        lock.unlink()
    git(other, "pull", "-q")
    commit_files(other, {f"memories/global/active/far-{n}.md": memory_file(f"Result {n}")})
    git(other, "push", "-q")
    store.add(f"Near {n}")
    return ["sync"]


# Each prepares the store and gives the arguments. Most leave "Result N" in HEAD.
COMMANDS = {
    "add": lambda store, n: ["add", f"Result {n}"],
    "supersede": lambda store, n: ["supersede", store.add(f"Before {n}").id, f"Result {n}"],
    "update": lambda store, n: ["update", store.add(f"Result {n}").id, "--status", "archived"],
    "edit": lambda store, n: ["edit", store.add(f"Before {n}").id],
    "commit": hand_edit,
    "restore": lambda store, n: [
        "restore",
        store.supersede(store.add(f"Result {n}").id, f"Later {n}").supersedes[0],
    ],
    "accept": lambda store, n: ["review", "--accept", store.propose(f"Result {n}").id],
    "import": lambda store, n: ["import", write(store.root.parent, f"{n}/a.md", f"Result {n}")],
    "prune": expired,
    "config": lambda store, n: ["config", "context_window", 1000 + n],
    "sync": incoming,
    "forget": lambda store, n: ["forget", store.add(f"Doomed {n}").id, "--yes"],
}


def running_in(home):
    found = []
    for environ in Path("/proc").glob("[0-9]*/environ"):
        with suppress(OSError):
            if f"KILLED_IN={home}\0".encode() in environ.read_bytes():
                found.append(environ)
    return found


def run_and_kill(args, home, after, chance):
    """Its exit status, and how long it ran."""
    started = time.monotonic()
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    env = {**os.environ, "KILLED_IN": str(home)}
    process = subprocess.Popen(
        ["memtool", *map(str, args)], env=env, start_new_session=True, **quiet
    )
    try:
        process.wait(after)
    except subprocess.TimeoutExpired:
        kill = chance.choice([os.kill, os.killpg, os.killpg])
        kill(process.pid, chance.choice([signal.SIGKILL] * 3 + [signal.SIGTERM, signal.SIGINT]))
    return process.wait(), time.monotonic() - started


@pytest.mark.slow
@pytest.mark.parametrize("command", COMMANDS)
def test_a_kill_loses_nothing(store, home, command, monkeypatch):
    monkeypatch.setenv("EDITOR", "sed -i s/Before/Result/")
    chance, rounds = random.Random(command), -(-KILLS // len(COMMANDS))
    commit_files(store.root, {HAND_EDIT: memory_file("Mine")})
    write(store.root, HAND_EDIT, memory_file("Mine, edited"))
    acknowledged, duration = {"Mine"}, None
    for n in range(rounds + 1):  # the first is timed, and runs to its end
        args = COMMANDS[command](store, n)
        after = duration and duration * chance.uniform(0.45, 1.0)  # imports come first
        status, took = run_and_kill(args, home, after, chance)
        assert duration or status == 0
        duration = took if status == 0 else duration
        deadline = time.monotonic() + 30
        while running_in(home):
            assert time.monotonic() < deadline, "a process was left behind"
            time.sleep(0.02)

        cli("add", f"After {n}")
        acknowledged.add(f"After {n}")
        if command in ("commit", "sync") and status:
            cli(*args)
        if command == "commit":
            git(store.root, "stash", "pop", "-q")
        if (status == 0 or command in ("commit", "sync")) and command not in ("config", "forget"):
            acknowledged.add(f"Result {n}")

        memories = {memory.id: memory for memory in store.list(all=True)}
        assert acknowledged <= set(texts(memories.values()))
        for memory in memories.values():
            assert memory.active == (memory.status == "active")
            assert (memory.status == "superseded") == bool(memory.superseded_by)
            assert all(memory.id in memories[new].supersedes for new in memory.superseded_by)
            assert all(memory.id in memories[old].superseded_by for old in memory.supersedes)
        assert git(store.root, "status", "--porcelain") == f" M {HAND_EDIT}"
        assert "Mine, edited" in (store.root / HAND_EDIT).read_text()
        git(store.root, "fsck", "--strict", "--no-dangling")
