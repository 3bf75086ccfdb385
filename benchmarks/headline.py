"""The headline figures, in about four minutes.

uv run python benchmarks/headline.py [prompts] [bulk]

`prompts` times the hooks, `inject` and `add` in turns with memsearch. Its stores and memsearch's
index are kept in .cache/homes/, and the first run takes two minutes more to build them. `bulk`
times the first index, `undo` of an import and `forget`, each once, at 10,000 memories.
"""

import subprocess
import sys
import time

import harness
import peer
import sharing
import speed
import warm

SIZES = (1000, 10_000)
BULK_SIZE = 10_000
ROUNDS, ADDS = 24, 7
_QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
# Each row's job, and the job that it is compared with.
ROWS = {
    "A prompt through the server": ("prompt", "memsearch"),
    "A real prompt through the server": ("real prompt", "memsearch"),
    "Cold `inject`": ("inject", "memsearch"),
    "Cold prompt hook": ("hook", "memsearch"),
    "`add`, until searchable": ("add", "memsearch add"),
    "PostToolUse through the server": ("after a read", "python"),
    "PreToolUse for a command": ("before a command", "python"),
    "PreToolUse for an edit": ("before an edit", "python"),
}
YARDSTICKS = {
    "memsearch's cold search": "memsearch",
    "memsearch's index of one note": "memsearch add",
    "`python -c pass`": "python",
}


def measure(ours, memsearch):
    def prompt(number):
        return speed.PROMPTS[number % len(speed.PROMPTS)]

    def hook(number):
        return ours.once("memtool", "inject", "--hook", stdin=speed.hook_event(prompt(number))).ms

    with warm.serving(ours.env, ours.home / "project", "memtool", "mcp") as server:
        jobs = warm.hook_jobs(ours, warm.Hooks(ours, server), memsearch, ROUNDS)
        jobs["inject"] = lambda number: ours.once("memtool", "inject", prompt(number)).ms
        jobs["hook"] = hook
        ms = harness.in_turns(jobs, ROUNDS)
    warm.require_no_failure(ours)
    adds = {
        "add": lambda number: speed.add_ours(ours).ms,
        "memsearch add": lambda number: speed.add_theirs(memsearch).ms,
    }
    return ms | harness.in_turns(adds, ADDS)


def _cell(ms, job, yardstick):
    if yardstick == "python":
        return f"{ms[job]:.1f} ms, {ms[job] / ms[yardstick]:.2f} of Python's start"
    return f"{ms[job]:.1f} ms, 1/{ms[yardstick] / ms[job]:.1f} of memsearch"


def prompts(programs):
    memsearch = peer.indexed_machine()
    stores = [warm.kept_store(programs, size) for size in SIZES]
    columns = [measure(ours, memsearch) for ours in stores]
    print("| Memories |", " | ".join(f"{size:,}" for size in SIZES), "|")
    print("|---" * (len(SIZES) + 1) + "|")
    for label, (job, yardstick) in ROWS.items():
        print(f"| {label} |", " | ".join(_cell(ms, job, yardstick) for ms in columns), "|")
    for label, job in YARDSTICKS.items():
        print(f"| {label} |", " | ".join(f"{ms[job]:.0f} ms" for ms in columns), "|", flush=True)


def first_index(programs):
    """The seconds until a prompt gets memories, by keywords, and until all have their vectors."""
    with harness.machine(programs) as ours:
        ours.fill(BULK_SIZE)
        prompt, _ = next(harness.notes(1))
        start = time.perf_counter()
        with subprocess.Popen(["memtool", "reindex", "--json"], env=ours.env, **_QUIET) as reindex:
            answered = None
            while answered is None and reindex.poll() is None:
                time.sleep(0.5)
                reply = ours.run("memtool", "inject", "--hook", stdin=speed.hook_event(prompt))
                if "<mem " in reply:
                    answered = time.perf_counter() - start
        finished = time.perf_counter() - start
        if reindex.returncode or answered is None:
            raise SystemExit("reindex failed, or no prompt was answered while it ran")
        time.sleep(2)  # for the background process that the first prompt started
    return answered, finished


def undo_of_an_import(programs):
    with harness.machine(programs, model=False) as ours:
        vault = ours.home / "vault"
        vault.mkdir()
        for n, note in enumerate(harness.notes(BULK_SIZE)):
            (vault / f"Note {n}.md").write_text(harness.memory_file(*note), encoding="utf-8")
        return ours.once("memtool", "import", vault), ours.once("memtool", "undo")


def forget(programs):
    with harness.machine(programs, model=False) as ours:
        sharing.load(ours, BULK_SIZE)
        return ours.once("memtool", "forget", "note-0", "--yes")


def bulk(programs):
    print(f"\n| At {BULK_SIZE:,} memories | Seconds |\n|---|--:|")
    answered, finished = first_index(programs)
    print(f"| First index, until a prompt is answered | {answered:.1f} |")
    print(f"| First index, with every vector | {finished:.1f} |", flush=True)
    imported, undone = undo_of_an_import(programs)
    print(f"| `import`, without the model | {imported.ms / 1000:.1f} |")
    print(f"| `undo` of that import | {undone.ms / 1000:.1f} |", flush=True)
    print(f"| `forget` the oldest memory | {forget(programs).ms / 1000:.1f} |")


if __name__ == "__main__":
    installed = harness.install()
    for part in sys.argv[1:] or ("prompts", "bulk"):
        {"prompts": prompts, "bulk": bulk}[part](installed)
