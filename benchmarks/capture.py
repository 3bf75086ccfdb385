"""How well the rules find conclusions, and what reading a large transcript costs.

    python benchmarks/capture.py quality [SET ...] [--misses]
    python benchmarks/capture.py speed [--megabytes 100]

A candidate is right when it comes from one of a conclusion's messages and its claim has one of
that conclusion's keywords. Each conclusion makes one candidate right, so repeats count as wrong.
"""

import argparse
import itertools
import json
import random
import tempfile
from collections import Counter
from pathlib import Path

import harness

from memtool import Store
from memtool.text import without_context

CONVERSATIONS = harness.CHECKOUT / "benchmarks" / "conversations"


def score(store, folder, conversation, misses):
    file = folder / f"{conversation['id']}.json"
    file.write_text(json.dumps(conversation["messages"]))
    captured = Store.open(store.root, project=conversation["id"]).capture(file)
    candidates = [c.memory for c in captured if not c.is_handoff]
    wanted = list(conversation["conclusions"])
    for memory in candidates:
        message = int(memory.source.rpartition(":")[2]) - 1
        claim = without_context(memory.text).lower()
        for conclusion in wanted:
            near = min(conclusion["messages"]) <= message <= max(conclusion["messages"]) + 3
            if near and any(word.lower() in claim for word in conclusion["keywords"]):
                wanted.remove(conclusion)
                break
        else:
            if misses:
                print(f"{conversation['id']} wrong: {memory.text!r}")
        store.reject(memory.id)
    for conclusion in wanted if misses else ():
        print(f"{conversation['id']} missed: {conclusion['text']}")
    labelled = len(conversation["conclusions"])
    return Counter(
        talks=1, labelled=labelled, proposed=len(candidates), right=labelled - len(wanted)
    )


def quality(names, misses):
    rows = []
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            store = Store.init(Path(folder) / "store", model=False)
            store.config("embedding.model", "none")
            totals = {"en": Counter(), "zh": Counter()}
            for talk in harness.read_lines(CONVERSATIONS / f"{name}.jsonl"):
                shown = misses and name != "held-out"  # whoever sees its misses spoils it
                totals[talk["language"]] += score(store, Path(folder), talk, shown)
        for language, n in {**totals, "both": sum(totals.values(), Counter())}.items():
            precision, recall = n["right"] / max(n["proposed"], 1), n["right"] / n["labelled"]
            counts = f"{n['talks']} | {n['labelled']} | {n['proposed']}"
            rows.append(f"| {name} | {language} | {counts} | {precision:.2f} | {recall:.2f} |")
    print("| Set | Language | Conversations | Conclusions | Candidates | Precision | Recall |")
    print("|---|---|---|---|---|---|---|", *rows, sep="\n")


def records(tool_bytes):
    """An endless Claude Code conversation. No two messages are alike, and few conclude anything."""
    talks = harness.read_lines(CONVERSATIONS / "tuning.jsonl")
    chance = random.Random(1)
    idle = [talk for talk in talks if not talk["conclusions"]]
    for number in itertools.count():
        talk = chance.choice(idle if number % 50 else talks)
        for message in talk["messages"]:
            text = f"{message['content']} ({number})"
            yield message["role"], [{"type": "text", "text": text}]
            if tool_bytes and message["role"] == "assistant":
                output = f"{number}\tconst total = items.map(price); // 合计\n" * (tool_bytes // 50)
                yield "assistant", [{"type": "tool_use", "name": "Read", "input": {"path": "a.ts"}}]
                yield "user", [{"type": "tool_result", "content": output}]


def speed(megabytes):
    print("| Transcript | Lines | First reading | Nothing new |\n|---|---|---|---|")
    programs = harness.install()
    for label, tool_bytes in {"with tool output": 8000, "of short messages only": 0}.items():
        with harness.machine(programs) as machine:
            machine.fill(1000)
            machine.run("memtool", "reindex")
            path = machine.home / "session.jsonl"
            with path.open("wb") as file:
                for n, (role, content) in enumerate(records(tool_bytes)):
                    record = {
                        "parentUuid": f"{n - 1:036}",
                        "isSidechain": False,
                        "type": role,
                        "message": {"role": role, "content": content},
                        "uuid": f"{n:036}",
                        "timestamp": "2026-03-02T10:15:00.000Z",
                        "cwd": str(machine.home),
                        "sessionId": "0" * 36,
                        "gitBranch": "main",
                    }
                    file.write(json.dumps(record, ensure_ascii=False).encode() + b"\n")
                    if file.tell() > megabytes * 1e6:
                        break
            first, again = (machine.once("memtool", "capture", path) for _ in range(2))
            print(f"| {megabytes} MB {label} | {n + 1:,} | {first} | {again} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["quality", "speed"])
    parser.add_argument("sets", nargs="*", default=["tuning", "tuning-implicit", "held-out"])
    parser.add_argument("--misses", action="store_true", help="list the errors on tuning sets")
    parser.add_argument("--megabytes", type=int, default=100)
    options = parser.parse_args()
    if options.what == "quality":
        quality(options.sets, options.misses)
    else:
        speed(options.megabytes)
