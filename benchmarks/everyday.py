"""Time each everyday command and API call, in stores with as many commits as memories.

    python benchmarks/everyday.py [--no-model] [--runs N] [SIZE ...]

Commands are whole processes; API calls are made in one process that stays open. Each figure is a
median in milliseconds. A write works on another memory each time.
"""

import argparse
import json
import shlex
import statistics
import sys
import time
import uuid
from itertools import count

import harness

FOLDER = "memories/projects/bench/active"
PROMPT = "the payment webhook failed again, should we retry it?"
DAY = 86400


def load(machine, size):
    """One commit for each memory, spread over the past year."""
    machine.env["MEMTOOL_PROJECT"] = "bench"
    stream, now = [], int(time.time())
    for n, (text, fields) in enumerate(harness.notes(size)):
        file = harness.memory_file(
            text, {"id": str(uuid.uuid5(uuid.NAMESPACE_OID, str(n))), **fields}
        )
        when = now - 365 * DAY * (size - n) // size
        stream += [
            f"commit refs/heads/main\ncommitter Benchmark <benchmark@example.com> {when} +0000\n",
            "data 3\nAdd\n" + ("" if n else "from refs/heads/main^0\n"),
            f"M 100644 inline {FOLDER}/note-{n}.md\ndata {len(file.encode())}\n{file}\n",
        ]
    machine.git("fast-import", "--quiet", stdin="".join(stream))
    machine.git("reset", "-q", "--hard")
    machine.git("gc", "-q")


def time_commands(machine, size, runs):
    fresh = (f"note-{n}" for n in count(1))
    editor = machine.home / "editor.sh"
    editor.write_text('echo "Edited." >> "$1"\n')
    machine.env["VISUAL"] = f"sh {shlex.quote(str(editor))}"

    def edited_by_hand():
        with (machine.store / FOLDER / f"{next(fresh)}.md").open("a") as file:
            file.write("Edited by hand.\n")
        return ["commit"]

    def replaced():
        machine.run("memtool", "supersede", name := next(fresh), f"What replaces {name}.")
        return name

    cache = next(machine.store.glob(".git/memtool/index/history-*.db"))
    cache.unlink()
    rows = {"history, with no cache": machine.once("memtool", "history", "note-0").ms}
    earlier = machine.git("rev-parse", f"HEAD~{size // 2}").strip()
    commands = {
        "status": lambda: ["status"],
        "list -k 20": lambda: ["list", "-k", "20"],
        "list": lambda: ["list"],
        "show": lambda: ["show", "note-0"],
        "search": lambda: ["search", PROMPT],
        "search --all": lambda: ["search", "--all", PROMPT],
        "inject": lambda: ["inject", PROMPT],
        "add": lambda: ["add", f"A new conclusion, {uuid.uuid4()}."],
        "supersede": lambda: ["supersede", name := next(fresh), f"What replaces {name}."],
        "edit": lambda: ["edit", next(fresh)],
        "commit": edited_by_hand,
        "update": lambda: ["update", next(fresh), "--add-tags", "timed"],
        "archive": lambda: ["archive", next(fresh)],
        "restore": lambda: ["restore", replaced()],
        "history --diff": lambda: ["history", replaced(), "--diff"],
        "show --at": lambda: ["show", "note-0", "--at", earlier],
        "search --at": lambda: ["search", PROMPT, "--at", earlier],
        "prune": lambda: ["prune"],
        "stats": lambda: ["stats"],
        "export": lambda: ["export"],
        "export --format markdown": lambda: ["export", "--format", "markdown"],
        "backup": lambda: ["backup", "backup.zip"],
        "doctor": lambda: ["doctor"],
    }
    for name, arguments in commands.items():
        timings = [machine.once("memtool", *arguments()) for _ in range(runs + 1)]
        rows[name] = harness.median(timings[1:]).ms
    return {f"`memtool {name}`": ms for name, ms in rows.items()}


def time_calls(size, runs):
    """This runs in the installed wheel's Python."""
    from memtool import Store

    store, archived = Store.open(notify=lambda message: None), []
    fresh = (f"note-{n}" for n in count(size - 1, -1))
    # The model remembers its last few texts, so no prompt is asked twice.
    prompts = (case["prompt"] for case in harness.read_lines(harness.CASES / "media/prompts.jsonl"))
    calls = {
        "show": lambda: store.show("note-0"),
        "list(limit=20)": lambda: store.list(limit=20),
        "search": lambda: store.search(next(prompts)),
        "inject": lambda: store.inject(next(prompts)),
        "history": lambda: store.history("note-0"),
        "stats": store.stats,
        "add": lambda: store.add(f"A new conclusion, {uuid.uuid4()}."),
        "supersede": lambda: store.supersede(name := next(fresh), f"What replaces {name}."),
        "update": lambda: store.update(next(fresh), add_tags="timed"),
        "archive": lambda: archived.extend(store.archive(next(fresh))),
        "restore": lambda: store.restore(archived.pop().id),
    }

    def once(call):
        start = time.perf_counter()
        call()
        return (time.perf_counter() - start) * 1000

    return {
        f"`Store.{name}`": statistics.median([once(call) for _ in range(runs + 1)][1:])
        for name, call in calls.items()
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[100, 1000, 10_000])
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--no-model", action="store_true")
    parser.add_argument("--calls", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.calls:
        return json.dump(time_calls(args.sizes[0], args.runs), sys.stdout)
    if min(args.sizes) <= 10 * (args.runs + 1):
        parser.error("the writes need more than ten memories for each run")
    programs, columns = harness.install(), []
    for size in args.sizes:
        with harness.machine(programs, model=not args.no_model) as machine:
            load(machine, size)
            machine.run("memtool", "reindex")
            commands = time_commands(machine, size, args.runs)
            calls = machine.run(programs / "python", __file__, "--calls", "--runs", args.runs, size)
            columns.append(commands | json.loads(calls))
    print("| Memories and commits |", " | ".join(f"{size:,}" for size in args.sizes), "|")
    print("|---|" + "--:|" * len(args.sizes))
    for name in columns[0]:
        print(f"| {name} |", " | ".join(f"{column[name]:.0f} ms" for column in columns), "|")
    return None


if __name__ == "__main__":
    main()
