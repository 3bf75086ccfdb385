"""Time each everyday command, MCP tool and API call, in stores with as many commits as memories.

    python benchmarks/everyday.py [--no-model] [--runs N] [SIZE ...]

Commands are whole processes; tools and API calls are made in one process that stays open. Each
figure is a median in milliseconds. A write works on another memory each time.

The working folder is boltons, with its real history and an uncommitted edit. One memory in twenty
more is tied to one of its modules, as of 200 commits ago. A team's store is mounted.
"""

import argparse
import json
import shlex
import statistics
import sys
import time
import uuid
from functools import partial
from itertools import count

import harness
import warm

FOLDER = "memories/projects/bench/active"
PROMPT = "the payment webhook failed again, should we retry it?"
DAY = 86400
REPOSITORY = harness.SHARED / "evals/sde-bench/boltons.bundle"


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


def enter_repository(machine, size):
    """Work in a real repository from now on, with memories about its code."""
    machine.run("git", "clone", "-qb", "pinned", REPOSITORY, "boltons")
    machine.cwd = machine.home / "boltons"
    earlier = machine.run("git", "rev-parse", "HEAD~200").strip()
    modules = sorted((machine.cwd / "boltons").glob("*utils.py"))
    files = {}
    for n in range(size // 20):
        path = f"boltons/{modules[n % len(modules)].name}"
        fields = {"paths": [path], "verified_at": earlier, "forbid": [rf"\bold_name_{n}\("]}
        files[f"{FOLDER}/code-{n}.md"] = harness.memory_file(f"Rule {n} holds in {path}.", fields)
    machine.commit(files)
    with modules[0].open("a") as file:
        file.write("\nLIMIT = 3\n")


def mount_team(machine):
    remote = machine.home / "team.git"
    machine.run("git", "init", "-q", "--bare", "-b", "main", remote)
    machine.run("memtool", "store", "add", "team", remote)


def new_text():
    return f"A new conclusion, {uuid.uuid4()}."


def median_ms(calls, runs):
    """Each call's median, after one run to warm up."""
    medians = {}
    for name, call in calls.items():
        medians[name] = statistics.median([call() for _ in range(runs + 1)][1:])
    return medians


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

    def undo_of_an_add():
        machine.run("memtool", "add", new_text())
        return ["undo"]

    cache = next(machine.store.glob(".git/memtool/index/history-*.db"))
    cache.unlink()
    rows = {"history, with no cache": machine.once("memtool", "history", "note-0").ms}
    rows["stale, with no cache"] = machine.once("memtool", "stale").ms
    earlier = machine.git("rev-parse", f"HEAD~{size // 2}").strip()
    commands = {
        "status": lambda: ["status"],
        "list -k 20": lambda: ["list", "-k", "20"],
        "list": lambda: ["list"],
        "show": lambda: ["show", "note-0"],
        "search": lambda: ["search", PROMPT],
        "search --all": lambda: ["search", "--all", PROMPT],
        "inject": lambda: ["inject", PROMPT],
        "add": lambda: ["add", new_text()],
        "supersede": lambda: ["supersede", name := next(fresh), f"What replaces {name}."],
        "edit": lambda: ["edit", next(fresh)],
        "commit": edited_by_hand,
        "update": lambda: ["update", next(fresh), "--add-tags", "timed"],
        "archive": lambda: ["archive", next(fresh)],
        "restore": lambda: ["restore", replaced()],
        "history --diff": lambda: ["history", replaced(), "--diff"],
        "history, with no REF": lambda: ["history"],
        "undo": undo_of_an_add,
        "share": lambda: ["share", next(fresh), "--store", "team", "--yes"],
        "check": lambda: ["check"],
        "check HEAD~20...HEAD": lambda: ["check", "HEAD~20...HEAD"],
        "stale": lambda: ["stale"],
        "show --at": lambda: ["show", "note-0", "--at", earlier],
        "search --at": lambda: ["search", PROMPT, "--at", earlier],
        "prune": lambda: ["prune"],
        "stats": lambda: ["stats"],
        "export": lambda: ["export"],
        "export --format markdown": lambda: ["export", "--format", "markdown"],
        "backup": lambda: ["backup", machine.home / "backup.zip"],
        "doctor": lambda: ["doctor"],
    }
    for name, arguments in commands.items():
        timings = [machine.once("memtool", *arguments()) for _ in range(runs + 1)]
        rows[name] = harness.median(timings[1:]).ms
    return {f"`memtool {name}`": ms for name, ms in rows.items()}


def time_tools(machine, runs):
    """The MCP server's tools. It has none for `share` or `stale`, and `take_back` is its `undo`."""
    prompts = iter(warm.PROMPTS)
    with warm.serving(machine.env, machine.cwd, "memtool", "mcp") as server:

        def take_back():
            server.call("remember", text=new_text())
            return warm.timed(server.call, "take_back")

        tools = {
            "recall": lambda: warm.timed(server.call, "recall", query=next(prompts)),
            "show": lambda: warm.timed(server.call, "show", ref="note-0"),
            "history": lambda: warm.timed(server.call, "history", ref="note-0"),
            "check": lambda: warm.timed(server.call, "check"),
            "remember": lambda: warm.timed(server.call, "remember", text=new_text()),
            "take_back": take_back,
        }
        return {f"MCP `{name}`": ms for name, ms in median_ms(tools, runs).items()}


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
        "history()": store.history,
        "check": store.check,
        "stale": store.stale,
        "add": lambda: store.add(new_text()),
        "undo": store.undo,  # each takes back one of those
        "share": lambda: store.share(next(fresh), store="team"),
        "supersede": lambda: store.supersede(name := next(fresh), f"What replaces {name}."),
        "update": lambda: store.update(next(fresh), add_tags="timed"),
        "archive": lambda: archived.extend(store.archive(next(fresh))),
        "restore": lambda: store.restore(archived.pop().id),
    }
    timed = {f"`Store.{name}`": partial(warm.timed, call) for name, call in calls.items()}
    return median_ms(timed, runs)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[100, 10_000])
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--no-model", action="store_true")
    parser.add_argument("--calls", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.calls:
        return json.dump(time_calls(args.sizes[0], args.runs), sys.stdout)
    if min(args.sizes) <= 13 * (args.runs + 1):
        parser.error("the writes need more than 13 memories for each run")
    programs, columns = harness.install(), []
    for size in args.sizes:
        with harness.machine(programs, model=not args.no_model) as machine:
            load(machine, size)
            enter_repository(machine, size)
            mount_team(machine)
            machine.run("memtool", "reindex")
            commands = time_commands(machine, size, args.runs)
            tools = time_tools(machine, args.runs)
            calls = machine.run(programs / "python", __file__, "--calls", "--runs", args.runs, size)
            columns.append(commands | tools | json.loads(calls))
    print("| Memories and commits |", " | ".join(f"{size:,}" for size in args.sizes), "|")
    print("|---|" + "--:|" * len(args.sizes))
    for name in columns[0]:
        print(f"| {name} |", " | ".join(f"{column[name]:.0f} ms" for column in columns), "|")
    return None


if __name__ == "__main__":
    main()
