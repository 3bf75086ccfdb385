"""Cold whole-process times beside memsearch, and a plot of them against store size.

uv run --group bench python benchmarks/speed.py [--quick]
"""

import itertools
import json
import random
import sys

import harness
import labelled
import peer

SIZES = (1_000,) if "--quick" in sys.argv else (100, 1_000, 10_000, 100_000)
EMBEDDED = 10_000  # larger stores repeat these memories, and so their cached vectors
PROMPTS = [
    "why did the reminder go out twice",
    "新的订单状态要不要通知司机",
    "add a column for the last login time to the export",
]
LONG = f"{PROMPTS[0]}\n\n{labelled.pasted_log(random.Random(0), 200)}"
ROUNDS = 7


def new_note():
    """A text that no store has yet, even one that is kept between runs."""
    number = random.randrange(10**6)
    return f"Queue {number} is drained before a deploy of worker {number}."


def fill(ours, size):
    if size <= EMBEDDED:
        return ours.fill(size)
    ours.env["MEMTOOL_PROJECT"] = "bench"
    notes = zip(range(size), itertools.cycle(harness.notes(EMBEDDED)), strict=False)
    folder = "memories/projects/bench/active"
    return ours.commit({f"{folder}/note-{n}.md": harness.memory_file(*note) for n, note in notes})


def add_ours(ours):
    return ours.once("memtool", "add", new_note())


def add_theirs(theirs):
    note = theirs.home / "notes" / f"added-{random.random()}.md"
    note.write_text(new_note())
    return theirs.once("memsearch", "index", note)


def hook_event(prompt):
    event = {"hook_event_name": "UserPromptSubmit", "cwd": ".", "prompt": prompt}
    return json.dumps({**event, "session_id": str(random.random())})


def measure(ours, theirs):
    """The two tools take turns, so that both meet the same machine."""
    jobs = {
        "inject": lambda prompt: ours.once("memtool", "inject", prompt),
        "hook": lambda prompt: ours.once("memtool", "inject", "--hook", stdin=hook_event(prompt)),
        "long": lambda prompt: ours.once("memtool", "inject", stdin=LONG),
        "peer search": lambda prompt: theirs.once(*peer.search_command(prompt)),
    }
    runs = {name: [] for name in jobs}
    for prompt in [PROMPTS[0], *PROMPTS * ROUNDS]:
        for name, job in jobs.items():
            runs[name].append(job(prompt))
    found = {name: harness.median(timings[1:]) for name, timings in runs.items()}
    adds = [(add_ours(ours), add_theirs(theirs)) for _ in range(ROUNDS)]
    found["add"], found["peer add"] = map(harness.median, zip(*adds, strict=True))
    return found


def plot(results):
    from matplotlib import pyplot, ticker

    figure, axes = pyplot.subplots(figsize=(6.4, 3.6), layout="constrained")
    for name, label in {"long": "inject, 2,000 words", "inject": "inject", "hook": "hook"}.items():
        axes.plot(list(results), [r[name].ms for r in results.values()], marker="o", label=label)
    axes.plot(1000, results[1000]["peer search"].ms, "ks", label="memsearch search")
    axes.set(xscale="log", xlabel="Memories", ylabel="Cold process, ms", ylim=0)
    axes.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:,.0f}"))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(harness.CHECKOUT / "docs/images/speed.png", dpi=110)


def main():
    programs, results = harness.install(), {}
    with peer.machine(peer.install(), peer.named_notes(1000)) as theirs:
        their_index = theirs.once("memsearch", "index", "notes")
        print(f"memsearch {peer.VERSION}, {peer.MODEL}, 1,000 notes. First index: {their_index}\n")
        print("| Memories | inject | hook | 2,000 words | add | First index | Peer: search, add |")
        print("|---|---|---|---|---|---|---|")
        for size in SIZES:
            with harness.machine(programs) as ours:
                fill(ours, size)
                index = ours.once("memtool", "reindex")
                found = results[size] = measure(ours, theirs)
            search, add = found["peer search"], found["peer add"]
            cells = [
                f"{found['inject']} (1/{search.ms / found['inject'].ms:.1f})",
                f"{found['hook'].ms:.0f} ms (1/{search.ms / found['hook'].ms:.1f})",
                f"{found['long'].ms:.0f} ms ({found['long'].ms / found['inject'].ms:.1f}×)",
                f"{found['add'].ms:.0f} ms (1/{add.ms / found['add'].ms:.1f})",
                f"{index.ms / 1000:.1f} s"
                + f" (1/{their_index.ms / index.ms:.1f})" * (size == 1000),
                f"{search}; {add.ms:.0f} ms",
            ]
            print(f"| {size:,} | {' | '.join(cells)} |", flush=True)
    if len(results) > 1:
        plot(results)


if __name__ == "__main__":
    main()
