"""Whether a fix is right at the first try, on the tasks of sde-bench that hinge on a conversation.

    python benchmarks/sde_bench.py build DATA WORK
    python benchmarks/sde_bench.py learn WORK {conversation,conversation-amended} ANSWERS
    python benchmarks/sde_bench.py prepare WORK TASKS
    python benchmarks/sde_bench.py grade WORK TASKS

DATA has sde-bench.tar.gz and boltons.bundle. `build` unpacks them into WORK, which holds the hidden
tests and so is not for solvers. `learn` does what `setup --learn` does and nothing more, and waits
for a model to answer the prompts in ANSWERS: see relay.py. `prepare` makes a folder in TASKS for
each task, with a repository, BUG.md and `client` (sde_solver.py). `grade` runs all the tests on
each solver's source files.

The 27 tasks with one conversation share a store and a repository, and so do the 6 amended ones,
which are about the same functions. Each store reads the 140 noise conversations too, shuffled among
the deciding ones. A task thus has its own noise and the other tasks' decisions to compete with.
"""

import argparse
import json
import os
import random
import shutil
import subprocess
import sys
import tarfile
import tempfile
import uuid
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path

import harness
import learning
import relay

from memtool import Store

SOURCES = ("conversation", "conversation-amended")
ORIGIN = "https://example.com/vectorize-io/boltons.git"
FIRST_DAY = datetime(2026, 1, 5, 9, tzinfo=UTC)


def tasks(work, source=None):
    found = []
    for file in sorted(work.glob("sde/*/tasks/*/task.json")):
        task = json.loads(file.read_text(encoding="utf-8"))
        if task["source"] in SOURCES and source in (None, task["source"]):
            found.append(task | {"folder": file.parent})
    return found


def package_of(task):
    return Path(task["module"]).parts[0]


def build(data, work):
    with tarfile.open(data / "sde-bench.tar.gz") as archive:
        archive.extractall(work / "sde", filter="data")
    learning.git(work, "clone", "-b", "pinned", data / "boltons.bundle", "boltons")
    env = os.environ | {"SDEBENCH_BOLTONS_HOST": str(work / "boltons")}
    for task in tasks(work):
        script = work / "sde" / task["codebase"] / task["build"]
        command = [sys.executable, script, work / "built" / task["codebase"]]
        subprocess.run(command, env=env, check=True, capture_output=True)


def clone(original, copy):
    learning.git(original, "clone", ".", copy)
    learning.git(copy, "remote", "set-url", "origin", ORIGIN)


def conversations(work, source):
    """The noise and the deciding conversations, shuffled, but with each amendment the later."""
    noise = json.loads((work / "sde/gen/decoy_conversations.json").read_text(encoding="utf-8"))
    chance = random.Random(1)
    placed = [(chance.random(), talk["turns"]) for talk in noise]
    for task in tasks(work, source):
        talks = task["conversations"]
        if source == "conversation":
            talks = [talks]
        positions = sorted(chance.random() for _ in talks)
        placed += zip(positions, talks, strict=True)
    return [turns for _, turns in sorted(placed, key=lambda pair: pair[0])]


def claude_records(turns, session, repository, began):
    records = []
    parent = None
    for number, turn in enumerate(turns):
        record = {"type": turn["role"], "uuid": f"{session}-{number}", "parentUuid": parent}
        record |= {"sessionId": session, "cwd": str(repository), "gitBranch": "main"}
        record["timestamp"] = (began + timedelta(minutes=number)).isoformat()
        record["message"] = {"role": turn["role"], "content": turn["text"]}
        records.append(record)
        parent = record["uuid"]
    return records


def learn(work, source, answers):
    learning.move_into(work / source)
    repository = work / source / "boltons"
    clone(work / "boltons", repository)
    learning.git(repository, "checkout", "-B", "main")
    for task in tasks(work, source):
        package = package_of(task)
        planted = work / "built" / task["codebase"] / package
        shutil.copytree(planted, repository / package, dirs_exist_ok=True)
    learning.git(repository, "add", "-A")
    learning.git(repository, "commit", "-m", "Add the services' modules")

    talks = conversations(work, source)
    for day, turns in enumerate(talks):
        session = str(uuid.uuid5(uuid.NAMESPACE_URL, f"{source} {day}"))
        records = claude_records(turns, session, repository, FIRST_DAY + timedelta(days=day))
        learning.save_conversation(repository, session, records)
    store = learning.learn_past(repository, relay.command(answers))
    (answers / "finished").touch()
    print(f"{len(talks)} conversations: {learning.cost(store)}")
    print(f"{len(store.list())} memories are live, and {len(store.review())} wait")
    store.config("capture.model", "none")  # the solvers' conversations teach nothing


def prepare(work, folder):
    for task in tasks(work):
        name = task["codebase"]
        learned = work / task["source"]
        repository = folder / name / "repo"
        repository.parent.mkdir(parents=True)
        clone(learned / "boltons", repository)
        for test in task["pass_to_pass"]:
            shutil.copy(work / "built" / name / test, repository / test)
        [regression] = task["fail_to_pass"]
        shutil.copy(task["folder"] / task["regression_test_file"], repository / regression)
        (folder / name / "BUG.md").write_text(task["bug_report"] + "\n", encoding="utf-8")

        # Each solver has a copy of the store, so that none is helped by what another opened.
        home = folder / ".homes" / name
        shutil.copytree(learned / ".memtool", home / ".memtool", symlinks=True)
        shutil.copy(learned / ".gitconfig", home)
        cache = os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache"))
        env = {"HOME": str(home), "MEMTOOL_HOME": str(home / ".memtool"), "XDG_CACHE_HOME": cache}
        for variable in ("MEMTOOL_CACHE", "PYTHONPATH"):
            if variable in os.environ:
                env[variable] = os.environ[variable]
        # A first use in a new folder is slow, and must not count against the hook's deadline.
        warm_up = [sys.executable, "-P", "-m", "memtool", "search", "boltons"]
        subprocess.run(warm_up, cwd=repository, env=os.environ | env, capture_output=True)
        setup = {"env": env, "session": str(uuid.uuid4()), "log": str(home / "given.jsonl")}
        (folder / name / ".client.json").write_text(json.dumps(setup))

        script = Path(__file__).with_name("sde_solver.py").read_text(encoding="utf-8")
        (folder / name / "client").write_text(f"#!{sys.executable}\n{script}", encoding="utf-8")
        (folder / name / "client").chmod(0o755)


def is_solved(work, folder, task):
    """Whether every test passes on a fresh copy of the task, with only the solver's source."""
    package = package_of(task)
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch) / "repo"
        built = work / "built" / task["codebase"]
        shutil.copytree(built, copy, ignore=shutil.ignore_patterns(".git"))
        solved = folder / task["codebase"] / "repo" / package
        ignore = shutil.ignore_patterns("__pycache__")
        shutil.copytree(solved, copy / package, dirs_exist_ok=True, ignore=ignore)
        shutil.copy(task["folder"] / task["regression_test_file"], copy / task["fail_to_pass"][0])
        shutil.copy(task["folder"] / task["hidden_test_file"], copy / task["hidden_to_pass"][0])
        tests = [*task["pass_to_pass"], *task["fail_to_pass"], *task["hidden_to_pass"]]
        command = [sys.executable, "-m", "pytest", "-q", *tests]
        env = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        return subprocess.run(command, cwd=copy, env=env, capture_output=True).returncode == 0


def arrivals(work, folder, task):
    """For each memory that names the task's function, whether the hook gave it before any edit."""
    given = ""
    for row in harness.read_lines(folder / ".homes" / task["codebase"] / "given.jsonl"):
        if row["event"] == "PreToolUse Edit":
            break
        if row["event"] not in ("show", "recall"):
            given += row["given"]
    learned = work / task["source"]
    memories = Store.open(learned / ".memtool", cwd=learned / "boltons").list()
    naming = [memory for memory in memories if task["function"] in memory.full_text]
    return [f'<mem id="{memory.short_id}"' in given for memory in naming]


def grade(work, folder):
    arrived = []
    for task in tasks(work):
        arrived += arrivals(work, folder, task)
    print(f"{sum(arrived)} of {len(arrived)} memories that name the function came before an edit")

    solved = Counter()
    for task in tasks(work):
        if any((folder / ".homes" / task["codebase"]).glob(".memtool/.git/memtool/failures.jsonl")):
            print(f"the hook failed or was late: {task['codebase']}")
        if is_solved(work, folder, task):
            solved[task["source"]] += 1
        else:
            print(f"failed: {task['codebase']}")
    for source in SOURCES:
        print(f"{source}: {solved[source]} of {len(tasks(work, source))}")


def absolute(name):
    return Path(name).resolve()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    steps = parser.add_subparsers(required=True)
    for step, names in {
        build: ("data", "work"),
        learn: ("work", "source", "answers"),
        prepare: ("work", "folder"),
        grade: ("work", "folder"),
    }.items():
        command = steps.add_parser(step.__name__)
        command.set_defaults(step=step)
        for name in names:
            if name == "source":
                command.add_argument(name, choices=SOURCES)
            else:
                command.add_argument(name, type=absolute)
    arguments = vars(parser.parse_args())
    arguments.pop("step")(**arguments)
