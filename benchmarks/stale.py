"""Measure `stale`: what it finds, whether the model names a breaking commit, and the hook's times.

    python benchmarks/stale.py ageing [FOLDER]      without a model, or with one through relay.py
    python benchmarks/stale.py breaks FOLDER        sde-bench's "simplify" commits
    python benchmarks/stale.py times                the hook in a repository of 50,000 files

With a FOLDER, the first run writes the prompts there. Once they are answered, a second run scores.
"""

import json
import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import harness
import relay

from memtool import Store
from memtool.inject.block import count_tokens

EVALS = harness.SHARED / "evals"
PROGRAMS = Path(sys.executable).parent
BREAKS = 20
FILES = 50_000
# Commits get fixed dates, so that their ids, and so the prompts, are the same in every run.
GIT = {"GIT_AUTHOR_DATE": "2026-03-02T12:00:00Z", "GIT_COMMITTER_DATE": "2026-03-02T12:00:00Z"}


def model_command(folder):
    return f'"{sys.executable}" "{Path(__file__).resolve()}" ask "{folder}"'


def ask(folder):
    """Relay a prompt. An empty answer stands in for a missing one, so one run writes them all."""
    try:
        relay.ask(Path(folder), wait=False)
    except SystemExit:
        print('{"verdicts": []}')


def describe_prompts(folder):
    prompts = [file.read_text(encoding="utf-8") for file in Path(folder).glob("*.prompt")]
    memories = sum(len(json.loads(prompt.rpartition("\n\n")[2])) for prompt in prompts)
    tokens = sum(map(count_tokens, prompts))
    print(f"{len(prompts)} prompts, {len(relay.unanswered(Path(folder)))} unanswered")
    print(f"{memories} memories sent, at {tokens // max(memories, 1)} tokens each")


def ageing(folder=None):
    command = [sys.executable, EVALS / "ageing/ageing.py", EVALS / "ageing/agent-swarm", "--misses"]
    if folder:
        command += ["--model", model_command(folder)]
    path = f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(command, env=os.environ | {"PATH": path}, check=True)
    if folder:
        describe_prompts(folder)


def git(repo, *args):
    identity = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com"]
    command = ["git", *identity, "-c", "gc.auto=0", "-C", repo, *args]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def breaks(folder):
    """Store each task's decision at the commit that made it, and resolve after it was broken."""
    with tempfile.TemporaryDirectory() as temporary:
        root = Path(temporary).resolve()
        with tarfile.open(EVALS / "sde-bench/sde-bench.tar.gz") as archive:
            archive.extractall(root / "sde", filter="data")
        git(root, "clone", "-q", "-b", "pinned", EVALS / "sde-bench/boltons.bundle", "boltons")
        results = []
        for task in sorted((root / "sde").glob("*-history"))[:BREAKS]:
            results.append(names_the_commit(root, task, folder))
    print(f"named the commit and kept the memory: {sum(results)} of {len(results)}")
    describe_prompts(folder)


def names_the_commit(root, task_folder, folder):
    task = json.loads((task_folder / "tasks/main/task.json").read_text(encoding="utf-8"))
    repo = root / task_folder.name
    env = os.environ | GIT | {"SDEBENCH_BOLTONS_HOST": str(root / "boltons")}
    build = [sys.executable, task_folder / "build.py", repo]
    subprocess.run(build, env=env, check=True, capture_output=True)

    store = Store.init(root / f"store-{task_folder.name}", model=False, cwd=repo)
    store.notify = lambda message: None
    # Like most that people write, the memory has no `paths`.
    text = f"`{task.get('function') or task['module']}`: {task['policy']}"
    decided_at = git(repo, "log", "-1", "--format=%H", "HEAD~", "--", task["module"])
    memory = store.add(text, type="decision", verified_at=decided_at)
    store.config("capture.enrich", "false")
    store.config("capture.command", model_command(folder))
    store.config("capture.model", "command")
    store.resolve_stale()

    reasons = [reason for stale in store.stale() for reason in stale.reasons]
    named = [reason.commit for reason in reasons if reason.kind == "broken"]
    is_right = named == [git(repo, "rev-parse", "HEAD")] and store.show(memory.id).active
    if not is_right:
        print(task_folder.name, [reason.sentence() for reason in reasons])
    return is_right


def times():
    """Time the cold hook on a prompt: with a filled cache, and as the first after a commit."""
    with harness.machine(harness.install()) as machine:
        repo = machine.home / "shop"
        for number in range(FILES):
            file = repo / f"src/m{number % 500}/f{number}.py"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(f"def handle_{number}():\n    return {number}\n")
        git(repo, "init", "-q")
        git(repo, "add", "-A")
        git(repo, "commit", "-qm", "Start")
        machine.cwd = repo
        for number in range(30):
            text = f"`handle_{number}` retries payment callback {number} in the queue."
            machine.run("memtool", "add", text, "--paths", f"src/m{number}/f{number}.py")
        sessions = iter(range(1000))

        def prompt():
            event = {"hook_event_name": "UserPromptSubmit", "session_id": f"s{next(sessions)}"}
            event |= {"cwd": str(repo), "prompt": "how does handle_0 retry payment callbacks?"}
            return machine.once("memtool", "inject", "--hook", stdin=json.dumps(event))

        def after_commit(path, content):
            (repo / path).write_text(content)
            git(repo, "commit", "-qm", "Change", "--", path)
            timing = prompt()
            # This waits for the one that the hook started.
            machine.run("memtool", "stale", "--background")
            return timing

        print("no new commit:", harness.median([prompt() for _ in range(10)][1:]))
        others = [after_commit("src/m99/f99.py", f"x = {n}\n") for n in range(9)]
        print("first after an unrelated commit:", harness.median(others))
        own = [after_commit("src/m0/f0.py", f"x = {n}\n") for n in range(9)]
        print("first after a commit to the memory's code:", harness.median(own))
        print("later ones, with the caution:", harness.median([prompt() for _ in range(9)]))


if __name__ == "__main__":
    name, *arguments = sys.argv[1:]
    {"ageing": ageing, "breaks": breaks, "times": times, "ask": ask}[name](*arguments)
