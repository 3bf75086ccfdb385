"""What the benchmarks share: an installed wheel, stores of any size, and whole-process timing."""

import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

CHECKOUT = Path(__file__).resolve().parent.parent
CACHE = CHECKOUT / ".cache"
SHARED = Path(os.environ.get("MEMTOOL_SHARED", CHECKOUT.parent / "shared"))
CASES = CHECKOUT / "benchmarks" / "cases"
# Pinning an old BLAS kernel, or not keeping bytecode, would time something that users never run.
_DROPPED = ("MEMTOOL_", "OPENBLAS_", "XDG_", "PYTHON", "VIRTUAL_ENV")


class Timing(NamedTuple):
    ms: float
    mib: float

    def __str__(self):
        return f"{self.ms:.0f} ms, {self.mib:.0f} MiB"


def install():
    """Install the checkout's wheel, byte-compiled, and give the folder of its programs."""
    venv = CACHE / "installed"
    uv = shutil.which("uv")
    subprocess.run([uv, "venv", "-q", "--allow-existing", "-p", sys.executable, venv], check=True)
    options = ["-q", "--compile-bytecode", "--reinstall-package=memtool-git", "-p", venv]
    subprocess.run([uv, "pip", "install", *options, CHECKOUT], check=True)
    return venv / "bin"


class Machine:
    """A HOME of its own, in which commands run."""

    def __init__(self, home, programs):
        self.home, self.store = home, home / ".memtool"
        self.cwd = home
        self.env = {k: v for k, v in os.environ.items() if not k.startswith(_DROPPED)} | {
            "HOME": str(home),
            "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
            "HF_HOME": str(CACHE / "huggingface"),
            "MEMTOOL_CACHE": str(CACHE / "memtool"),
        }

    def run(self, *command, stdin=""):
        options = {"env": self.env, "cwd": self.cwd, "capture_output": True, "text": True}
        done = subprocess.run(list(map(str, command)), input=stdin, **options)
        if done.returncode:
            raise SystemExit(f"{command} failed:\n{done.stdout}{done.stderr}")
        return done.stdout

    def git(self, *args, stdin=""):
        identity = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com")
        return self.run("git", *identity, "-c", "gc.auto=0", "-C", self.store, *args, stdin=stdin)

    def once(self, *command, stdin=""):
        """Wall time and peak memory of one whole process."""
        with tempfile.TemporaryFile() as source:
            source.write(stdin.encode())
            source.seek(0)
            streams = {"stdin": source, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            start = time.perf_counter()
            process = subprocess.Popen(
                list(map(str, command)), env=self.env, cwd=self.cwd, **streams
            )
            _, status, usage = os.wait4(process.pid, 0)
            elapsed = time.perf_counter() - start
        process.returncode = status
        if status:
            raise SystemExit(f"{command} failed")
        return Timing(elapsed * 1000, usage.ru_maxrss / 1024)

    def time(self, *command, stdin="", runs=9):
        """The median of several runs, after one to warm the disk cache."""
        return median([self.once(*command, stdin=stdin) for _ in range(runs + 1)][1:])

    def commit(self, files):
        for path, text in files.items():
            (self.store / path).parent.mkdir(parents=True, exist_ok=True)
            (self.store / path).write_text(text, encoding="utf-8")
        self.git("add", "-A")
        self.git("commit", "-qm", "Load memories", "--no-verify")

    def fill(self, count, project="bench"):
        """Commit `count` distinct memories to one project, which becomes the current one."""
        self.env["MEMTOOL_PROJECT"] = project
        folder = f"memories/projects/{project}/active"
        self.commit(
            {f"{folder}/note-{n}.md": memory_file(*note) for n, note in enumerate(notes(count))}
        )


@contextmanager
def machine(programs, *, model=True):
    """A fresh HOME with an empty store."""
    with tempfile.TemporaryDirectory() as home:
        made = Machine(Path(home), programs)
        if not model:
            del made.env["MEMTOOL_CACHE"]
        made.run("memtool", "init", *([] if model else ["--no-model"]))
        yield made


def kept_machine(name, programs, prepare):
    """A HOME that `prepare` fills once, and that later runs find in .cache/homes/."""
    home = (CACHE / "homes" / name).resolve()
    made = Machine(home, programs)
    if not (home / "ready").exists():
        print(f"Building {home}", file=sys.stderr, flush=True)
        shutil.rmtree(home, ignore_errors=True)
        home.mkdir(parents=True)
        prepare(made)
        (home / "ready").touch()
    return made


def in_turns(jobs, rounds):
    """Each job's median. The jobs take turns, so that all meet the same machine.

    A job takes the number of the round, and returns milliseconds. Round 0 only warms up.
    """
    times = {name: [] for name in jobs}
    for number in range(rounds + 1):
        for name, job in jobs.items():
            times[name].append(job(number))
    return {name: statistics.median(found[1:]) for name, found in times.items()}


def median(timings):
    return Timing(*(statistics.median(values) for values in zip(*timings, strict=True)))


def read_lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def memory_file(text, fields):
    header = {"status": "active", "created": "2026-03-02", **fields}
    lines = "".join(f"{k}: {json.dumps(v, ensure_ascii=False)}\n" for k, v in header.items())
    return f"---\n{lines}---\n{text}\n"


def notes(count):
    """Short notes with cues, in both languages: the cases' memories with some words changed."""
    seeds = []
    for path in sorted(CASES.glob("*/memories.jsonl")):
        cues = {
            row["key"]: row["cues"] for row in read_lines(CASES / f"cues/{path.parent.name}.jsonl")
        }
        seeds += [memory | {"cues": cues[memory["key"]]} for memory in read_lines(path)]
    chance = random.Random(1)
    for n in range(count):
        seed, other = seeds[n % len(seeds)], chance.choice(seeds)
        text = f"{seed['text']} ({chance.choice(other['tags'])} {n})"
        yield text, {key: seed[key] for key in ("type", "importance", "tags", "cues")}
