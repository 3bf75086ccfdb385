"""How well capture finds conclusions in real conversations, and what a large transcript costs.

    python benchmarks/capture.py rules CONVERSATIONS
    python benchmarks/capture.py prompts CONVERSATIONS WORK
    python benchmarks/capture.py score CONVERSATIONS WORK
    python benchmarks/capture.py speed [--megabytes 100]

CONVERSATIONS is a folder of transcripts named ID-*.jsonl. Its labels.json lists the conclusions,
each with `id`, `conversation`, `tier` (core or minor) and `text`.

`prompts` writes the product's own prompts to WORK/prompts/NAME.txt. Have a model that cannot see
the labels answer each in WORK/answers/NAME.json. `score` runs capture on those answers, and lists
the candidates in WORK/candidates.json. Whoever grades them writes WORK/grades.json, which gives
each candidate's name the ids of the labels that it states. Then `score` prints the figures.

Precision is the share of candidates that state a label or a part of one. Strict precision allows
each label only one candidate. Recall is the share of the core labels that are stated.
"""

import argparse
import itertools
import json
import random
import shlex
import sys
import tempfile
from pathlib import Path

import harness

from memtool import Store

CONVERSATIONS = harness.CHECKOUT / "benchmarks" / "conversations"
# In the model's place: keeps the prompt, and prints the answer to it if there is one.
STAND_IN = """
import pathlib, sys
work, name, calls = pathlib.Path(sys.argv[1]), sys.argv[2], pathlib.Path(sys.argv[3])
calls.write_text(calls.read_text() + ".")
name += f"-{len(calls.read_text())}"
prompt, answer = work / "prompts" / f"{name}.txt", work / "answers" / f"{name}.json"
asked = sys.stdin.buffer.read()
if not answer.exists():
    prompt.write_bytes(asked)
elif prompt.read_bytes() != asked:
    print(f"{name}: the prompt has changed since it was answered", file=open(work / "changed", "a"))
nothing = b'{"conclusions": [], "memories": []}'
sys.stdout.buffer.write(answer.read_bytes() if answer.exists() else nothing)
"""


def new_store(folder, name, work=None):
    """An empty store. With `work`, its model is the prompts and answers in that folder."""
    store = Store.init(folder / "store", model=False, project=name, cwd=folder)
    store.config("embedding.model", "none")
    if work:
        for part in ("prompts", "answers"):
            (work / part).mkdir(parents=True, exist_ok=True)
        (folder / "stand_in.py").write_text(STAND_IN)
        (folder / "calls").touch()
        command = [sys.executable, folder / "stand_in.py", work.resolve(), name, folder / "calls"]
        store.config("capture.command", shlex.join(map(str, command)))
        store.config("capture.model", "command")
        store.config("capture.context_tokens", 64_000)  # as for the assistants
        store.config("capture.enrich", False)
    return store


def captured(conversations, work=None):
    """The candidates by name, and the tokens that each conversation took."""
    candidates, tokens = {}, []
    for file in sorted(conversations.glob("*.jsonl")):
        name = file.name.partition("-")[0]
        with tempfile.TemporaryDirectory() as folder:
            store = new_store(Path(folder), name, work)
            found = [c for c in store.capture(file.resolve()) if not c.is_handoff]
            candidates |= {f"{name}#{n}": c.to_json() for n, c in enumerate(found, 1)}
            tokens.append(store.capture_status()["tokens_today"])
    return candidates, tokens


def rules(conversations):
    candidates, _ = captured(conversations)
    for name, candidate in candidates.items():
        print(name, candidate["text"])
    print(f"{len(candidates)} candidates")


def score(conversations, work):
    (work / "changed").unlink(missing_ok=True)
    candidates, tokens = captured(conversations, work)
    if (work / "changed").exists():
        print((work / "changed").read_text(), end="")
    (work / "candidates.json").write_text(json.dumps(candidates, ensure_ascii=False, indent=1))
    print(f"{len(candidates)} candidates; {sum(tokens) // len(tokens):,} tokens a conversation")
    if not (work / "grades.json").exists():
        sys.exit(f"now grade {work / 'candidates.json'} in {work / 'grades.json'}")
    grades = json.loads((work / "grades.json").read_text())
    labels = json.loads((conversations / "labels.json").read_text())
    core = {label["id"] for label in labels if label["tier"] == "core"}
    stated, first = set(), 0
    for name in candidates:
        first += not stated.issuperset(grades[name])
        stated.update(grades[name])
    right = sum(bool(grades[name]) for name in candidates)
    for figure, count in {"precision": right, "strict precision": first}.items():
        print(f"{figure} {count}/{len(candidates)} = {count / max(1, len(candidates)):.2f}")
    print(f"recall {len(stated & core)}/{len(core)} = {len(stated & core) / len(core):.2f}")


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
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("what", choices=["rules", "prompts", "score", "speed"])
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--megabytes", type=int, default=100)
    options = parser.parse_args()
    if options.what == "speed":
        speed(options.megabytes)
    elif len(options.folders) != (1 if options.what == "rules" else 2):
        parser.error("see above for the folders that it takes")
    else:
        {"rules": rules, "prompts": captured, "score": score}[options.what](*options.folders)
