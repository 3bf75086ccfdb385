"""Time sync, clone and forget: python benchmarks/sharing.py [SIZE...]

The remote is a local bare repository, so no figure includes a network. Search is by keywords, so
none includes embedding either. A tenth of the memories have a commit of their own.
"""

import json
import sys

import harness

RUNS = 3


def load(machine, size):
    """Give the store `size` memories and a history."""
    stream = []
    for n, note in enumerate(harness.notes(size)):
        if n == 0 or n >= size - size // 10:
            stream.append("commit refs/heads/main\ncommitter B <b@example.com> 1772400000 +0000\n")
            stream.append("data 4\nLoad\n" + "from refs/heads/main^0\n" * (n == 0))
        text = harness.memory_file(*note)
        stream.append(f"M 100644 inline memories/global/active/note-{n}.md\n")
        stream.append(f"data {len(text.encode())}\n{text}\n")
    machine.git("fast-import", "--quiet", stdin="".join(stream))
    machine.git("reset", "--quiet", "--hard")
    machine.run("memtool", "reindex")


def measure(programs, size):
    with harness.machine(programs, model=False) as one:
        load(one, size)
        remote = one.home / "remote.git"
        one.run("git", "init", "--quiet", "--bare", remote)
        one.run("memtool", "sync", "--remote", remote)
        (one.home / "other").mkdir()
        other = harness.Machine(one.home / "other", programs)
        del other.env["MEMTOOL_CACHE"]
        rows = {"init --clone": [other.once("memtool", "init", "--no-model", "--clone", remote)]}

        def time(label, machine, *args):
            rows.setdefault(label, []).append(machine.once("memtool", *args))

        for turn in range(RUNS):
            time("sync, nothing new", one, "sync")
            one.run("memtool", "add", f"Written on one machine, turn {turn}")
            other.run("memtool", "add", f"Written on the other, turn {turn}")
            time("sync, one to send", one, "sync")
            time("sync, a merge", other, "sync")
            time("sync, one to receive", one, "sync")
        for turn in range(RUNS):
            time("forget the oldest", one, "forget", f"note-{turn}", "--yes")
            time("sync --rewrite-remote", one, "sync", "--rewrite-remote")
            time("sync that erases", other, "sync")
            time("sync after that", other, "sync")
        total = json.loads(other.run("memtool", "status", "--json"))["total"]
        assert total == size + RUNS, total
        return {label: harness.median(timings) for label, timings in rows.items()}


def main():
    sizes = [int(size) for size in sys.argv[1:]] or [1_000, 10_000]
    programs = harness.install()
    columns = [measure(programs, size) for size in sizes]
    print("| Command | " + " | ".join(f"{size:,} memories" for size in sizes) + " |")
    print("|---" * (len(sizes) + 1) + "|")
    for label in columns[0]:
        print(f"| {label} | " + " | ".join(str(column[label]) for column in columns) + " |")


if __name__ == "__main__":
    main()
