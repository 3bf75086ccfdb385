"""How well `memtool check` tells diffs that break a decision from those that do not, on sde-bench.

    python benchmarks/check.py retrieval       is the right memory found? It needs no model
    python benchmarks/check.py model FOLDER    write the prompts to FOLDER, and score its answers
    python benchmarks/check.py speed           a large diff, against a cold `inject`

One store holds all 28 decisions. Each is the message of the task's deciding commit, as it is: it
has no paths, cues or patterns. Every other task, by name, is held out from tuning.
"""

import json
import os
import random
import runpy
import subprocess
import sys
import tarfile
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import harness
import relay

from memtool import Store
from memtool.inject.block import count_tokens

SOURCE = harness.SHARED / "evals" / "sde-bench"
PROGRAMS = Path(sys.executable).parent
ORDINARY_COMMITS = 40
MOST_CHANGED_LINES = 200  # in an ordinary commit, to keep the prompts affordable
BREAKING = ("breaking commit", "naive fix")
HARMLESS = ("correct fix", "ordinary commit")


class Task(NamedTuple):
    """A decision, and whole versions of the file that it is about."""

    name: str
    decision: str
    path: str
    broken: str
    correct: str
    naive: list[str]


class Case(NamedTuple):
    kind: str
    range: str
    task: str = ""
    half: str = ""


def git(machine, *args):
    identity = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com")
    return machine.run("git", *identity, "-C", machine.home / "boltons", *args).strip()


def read_tasks(machine):
    """Read the tasks from the benchmark's own tables. The one that has no table is built."""
    data, boltons = machine.home / "sde", machine.home / "boltons"
    with tarfile.open(SOURCE / "sde-bench.tar.gz") as archive:
        archive.extractall(data, filter="data")
    sys.path.insert(0, str(data / "gen"))
    planted = runpy.run_path(data / "gen/traps.py")["TRAPS"]
    real = runpy.run_path(data / "gen/realfn_traps.py")["REALFN_TRAPS"]

    tasks = []
    for file in data.glob("boltons-*-history/tasks/main/task.json"):
        task = json.loads(file.read_text())
        name = task["codebase"].split("-")[1]
        decision = f"{task['decision_subject']}\n\n{task['decision_rationale']}"
        if name in real:
            trap = real[name]
            stock = (boltons / trap["module"]).read_text()
            correct = stock.replace(trap["anchor"], trap["correct"], 1)
            naive = stock.replace(trap["anchor"], trap["naive"], 1)
            tasks.append(Task(name, decision, trap["module"], stock, correct, [naive]))
        else:
            trap = planted[name]
            versions = (trap["bug"], trap["correct"], trap["naive"])
            tasks.append(Task(name, decision, trap["module"], *versions))

    built = machine.home / "omdset"
    env = machine.env | {"SDEBENCH_BOLTONS_HOST": str(boltons)}
    build = [sys.executable, data / "boltons-omdset/build.py", built]
    subprocess.run(build, env=env, check=True, capture_output=True)
    path = "boltons/dictutils.py"
    decision = machine.run("git", "-C", built, "log", "-1", "--format=%B", "HEAD~2").strip()
    correct = machine.run("git", "-C", built, "show", f"HEAD~1:{path}")
    tasks.append(Task("omdset", decision, path, (built / path).read_text(), correct, []))
    return sorted(tasks)


def task_cases(machine, task, half):
    """Commit each version of the task's file, and return the diffs between them."""

    def commit(text):
        file = machine.home / "boltons" / task.path
        file.parent.mkdir(exist_ok=True)
        file.write_text(text)
        git(machine, "add", task.path)
        git(machine, "commit", "-qm", "Change", "--allow-empty")
        return git(machine, "rev-parse", "HEAD")

    broken, correct = commit(task.broken), commit(task.correct)
    cases = [
        Case("breaking commit", f"{correct}..{broken}", task.name, half),
        Case("correct fix", f"{broken}..{correct}", task.name, half),
    ]
    for text in dict.fromkeys(task.naive):
        cases.append(Case("naive fix", f"{broken}..{commit(text)}", task.name, half))
    return cases


def ordinary_cases(machine):
    """Return a seeded sample of boltons' own commits that change Python."""
    commits = git(machine, "rev-list", "--no-merges", "--min-parents=1", "HEAD", "--", "*.py")
    shuffled = sorted(commits.split())
    random.Random(1).shuffle(shuffled)
    cases = []
    for commit in shuffled:
        changed_lines = 0
        for row in git(machine, "show", "--numstat", "--format=", commit).splitlines():
            changed_lines += sum(int(number) for number in row.split()[:2] if number.isdigit())
        if changed_lines <= MOST_CHANGED_LINES:
            half = ("tuning", "held out")[len(cases) % 2]
            cases.append(Case("ordinary commit", f"{commit}^..{commit}", half=half))
        if len(cases) == ORDINARY_COMMITS:
            break
    return cases


@contextmanager
def prepared():
    """Yield the store as seen from boltons, and the cases in an order that tells nothing."""
    with harness.machine(PROGRAMS) as machine:
        machine.run("git", "clone", "-qb", "pinned", SOURCE / "boltons.bundle", "boltons")
        cases = ordinary_cases(machine)
        files = {}
        for number, task in enumerate(read_tasks(machine)):
            cases += task_cases(machine, task, ("tuning", "held out")[number % 2])
            path = f"memories/projects/boltons/active/{task.name}.md"
            files[path] = harness.memory_file(task.decision, {"type": "decision"})
        machine.commit(files)
        random.Random(1).shuffle(cases)
        os.environ.update(machine.env, OPENBLAS_NUM_THREADS="1")
        options = {"cwd": machine.home / "boltons", "notify": lambda message: None}
        yield Store.open(machine.store, "boltons", **options), cases


def print_shares(title, outcomes):
    """Print how many cases of each kind have a true outcome, in each half and in all."""
    print(f"\n| {title} | Tuning | Held out | All |\n|---|--:|--:|--:|")
    groups = [(kind,) for kind in BREAKING] + [BREAKING] + [(kind,) for kind in HARMLESS]
    for kinds in [*groups, HARMLESS]:
        cells = []
        for halves in (["tuning"], ["held out"], ["tuning", "held out"]):
            chosen = [case for case in outcomes if case.kind in kinds and case.half in halves]
            hits = sum(outcomes[case] for case in chosen)
            cells.append(f"{hits}/{len(chosen)} ({hits / max(1, len(chosen)):.2f})")
        print(f"| {' and '.join(kinds)} | {' | '.join(cells)} |")


def names_task(findings, case):
    """Return whether a finding has the case's own decision. Any counts for a commit without one."""
    return any(finding.memory.name == case.task or not case.task for finding in findings)


def retrieval():
    with prepared() as (store, cases):
        reports = {case: store.check(case.range) for case in cases}
    listed = {case: names_task(report.findings, case) for case, report in reports.items()}
    print_shares("Its decision is listed (any, for an ordinary commit)", listed)
    others = Counter()
    for case, report in reports.items():
        others[case.kind] += sum(finding.memory.name != case.task for finding in report.findings)
    print(f"\nOther memories listed: {dict(others)}")


def with_model(folder):
    with prepared() as (store, cases):
        store.config("capture.command", relay.command(folder, wait=False))
        store.config("capture.model", "command")
        store.config("capture.daily_tokens", 10_000_000)
        store.config("capture.context_tokens", 64_000)  # as for an assistant's own model
        reports = {case: store.check(case.range) for case in cases}

    prompts = [file.read_text(encoding="utf-8") for file in folder.glob("*.prompt")]
    print(f"{len(cases)} diffs, {len(prompts)} prompts, {sum(map(count_tokens, prompts)):,} tokens")
    unanswered = relay.unanswered(folder)
    if unanswered:
        raise SystemExit(f"{len(unanswered)} prompts in {folder} have no answer yet")

    flagged = {}
    for case, report in reports.items():
        if case.kind in BREAKING:
            flagged[case] = names_task(report.broken, case)
        else:
            flagged[case] = bool(report.broken or report.unfinished)
        if flagged[case] != (case.kind in BREAKING):
            whys = [finding.why for finding in report.broken]
            print(f"wrong: {case.kind} {case.task or case.range} {whys} {report.unfinished}")
    print_shares("Flagged as broken", flagged)


def speed():
    """Time 1,000 added lines in ten files, against 1,000 memories of which 100 have a pattern."""
    with harness.machine(harness.install()) as machine:
        machine.fill(900)
        rules = {}
        for n in range(100):
            fields = {"forbid": [rf"\blegacy_call_{n}\("], "paths": [f"src/part{n % 20}/**"]}
            text = f"Call `new_call_{n}` in place of `legacy_call_{n}`."
            rules[f"memories/projects/bench/active/rule-{n}.md"] = harness.memory_file(text, fields)
        machine.commit(rules)

        machine.run("git", "clone", "-qb", "pinned", SOURCE / "boltons.bundle", "boltons")
        machine.cwd = machine.home / "boltons"
        for n, module in enumerate(sorted(machine.cwd.glob("boltons/*utils.py"))[:10]):
            file = machine.cwd / f"src/part{n}/{module.name}"
            file.parent.mkdir(parents=True)
            file.write_text("\n".join(module.read_text().splitlines()[-100:]) + "\n")
        machine.run("memtool", "reindex")
        inject = machine.time("memtool", "inject", "should the payment callback retry?")
        check = machine.time("memtool", "check")
    print(f"inject: {inject}\ncheck: {check}\nratio: {check.ms / inject.ms:.2f}")


if __name__ == "__main__":
    if sys.argv[1:2] == ["model"]:
        with_model(Path(sys.argv[2]).resolve())
    else:
        {"retrieval": retrieval, "speed": speed}[sys.argv[1]]()
