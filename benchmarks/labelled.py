"""The labelled sets, as memory files and `memtool eval` prompts."""

import json
import random
import re
import sysconfig
from datetime import date, timedelta
from itertools import product
from pathlib import Path
from typing import NamedTuple

from harness import CASES, SHARED, memory_file, read_lines

SETS = ("dev", "clinic", "games", "devices", "media")
FIELDS = ("title", "type", "importance", "tags", "cues", "paths", "commands")


class Cases(NamedTuple):
    """Each memory is `key`, `project`, `text` and fields; each prompt names its relevant keys."""

    memories: list
    prompts: list

    def files(self):
        found = {}
        for memory in self.memories:
            fields = {k: memory[k] for k in FIELDS if memory.get(k)}
            fields["created"] = str(date.today() - timedelta(memory.get("age_days", 0)))
            scope = f"projects/{memory['project']}" if memory["project"] else "global"
            found[f"memories/{scope}/active/{memory['key']}.md"] = memory_file(
                memory["text"], fields
            )
        return found


def developer(name, *, cues=False):
    """Return one of `SETS`. With `cues`, its memories have the cues that a model wrote for them."""
    folder = SHARED / "evals" / name if name == "dev" else CASES / name
    memories = read_lines(folder / "memories.jsonl")
    if cues:
        by_key = {row["key"]: row for row in read_lines(CASES / "cues" / f"{name}.jsonl")}
        memories = [memory | by_key.get(memory["key"], {}) for memory in memories]
    return Cases(memories, read_lines(folder / "prompts.jsonl"))


def _conversations():
    """LoCoMo (Maharana et al., 2024) is CC BY-NC, so it is read in place and never copied."""
    return json.loads((SHARED / "evals/locomo/first-five.json").read_text(encoding="utf-8"))


def _turns(evidence):
    return set(re.findall(r"D\d+:\d+", str(evidence)))


def _prompt(project, question, relevant):
    kind = f"category {question['category']}"
    return {"project": project, "kind": kind, "prompt": question["question"], "relevant": relevant}


def locomo_facts():
    cases = Cases([], [])
    for conversation in _conversations():
        project, cited = conversation["sample_id"], {}
        for session in conversation["observation"].values():
            for text, evidence in (fact for facts in session.values() for fact in facts):
                key = f"{project}-fact-{len(cited)}"
                cited[key] = _turns(evidence)
                cases.memories.append({"key": key, "project": project, "text": text})
        for question in conversation["qa"]:
            relevant = [key for key, turns in cited.items() if turns & _turns(question["evidence"])]
            if relevant and question["category"] <= 4:
                cases.prompts.append(_prompt(project, question, relevant))
    return cases


def locomo_sessions():
    cases = Cases([], [])
    for conversation in _conversations():
        project = conversation["sample_id"]
        for name, turns in conversation["conversation"].items():
            if re.fullmatch(r"session_\d+", name):
                text = "\n".join(f"{turn['speaker']}: {turn['text']}" for turn in turns)
                cases.memories.append(
                    {"key": f"{project}-{name}", "project": project, "text": text}
                )
        for question in conversation["qa"]:
            sessions = {turn[1:].partition(":")[0] for turn in _turns(question["evidence"])}
            if sessions:
                relevant = [f"{project}-session_{n}" for n in sorted(sessions)]
                cases.prompts.append(_prompt(project, question, relevant))
    return cases


def small_stores(cases, size):
    """Each prompt in a project of its own: its relevant memories, and others up to `size`."""
    chance, made = random.Random(size), Cases([], [])
    for n, prompt in enumerate(cases.prompts):
        pool = [m for m in cases.memories if m["project"] in (None, prompt["project"])]
        chance.shuffle(pool)
        pool.sort(key=lambda memory: memory["key"] not in prompt["relevant"])
        keys = {memory["key"] for memory in pool[:size]}
        labels = {k: sorted(keys.intersection(prompt[k])) for k in ("relevant", "acceptable")}
        made.memories.extend({**memory, "project": f"case-{n}"} for memory in pool[:size])
        made.prompts.append({**prompt, **labels, "project": f"case-{n}"})
    return made


def filler(size):
    """Return distinct global notes: LoCoMo's facts, and docstrings of Python and its packages."""
    texts = dict.fromkeys(memory["text"] for memory in locomo_facts().memories)
    standard = sorted(Path(sysconfig.get_path("stdlib")).rglob("*.py"))
    paths = [path for path in standard if "site-packages" not in path.parts]
    paths += sorted(Path(sysconfig.get_path("purelib")).rglob("*.py"))
    for path in paths:
        if len(texts) >= size:
            break
        for docstring in re.findall(r'(?s):\n\s+"""(\w.*?)"""', path.read_text("utf-8", "replace")):
            text = " ".join(docstring.split())[:240]
            if len(text) > 40:
                texts[text] = None
    return [{"key": f"filler-{n}", "project": None, "text": t} for n, t in enumerate(texts)][:size]


def among_many(size=10_000):
    """Every set, with cues and without, in projects of its own beside many global notes.

    Gives the memories, and the prompts of each (set, cues).
    """
    memories, prompts = filler(size), {}
    for name, cues in product(SETS, (False, True)):
        cases = developer(name, cues=cues)
        renamed = {p["project"]: f"{name}-{cues:d}-{p['project']}".lower() for p in cases.prompts}
        for old, new in renamed.items():
            for memory in cases.memories:
                if memory["project"] in (None, old):
                    memories.append(memory | {"project": new})
        prompts[name, cues] = [p | {"project": renamed[p["project"]]} for p in cases.prompts]
    return memories, prompts


def with_logs(cases, lines=200):
    """The short prompts, each followed by about 2,000 words of a log that has no bearing on it."""
    chance = random.Random(lines)
    short = [prompt for prompt in cases.prompts if len(prompt["prompt"]) < 200]
    logged = [{**p, "prompt": f"{p['prompt']}\n\n{pasted_log(chance, lines)}"} for p in short]
    return Cases(cases.memories, logged)


def pasted_log(chance, lines):
    levels = ["INFO", "INFO", "DEBUG", "WARN"]
    sources = ["http.server", "worker.pool", "db.pool", "cache", "scheduler", "assets", "gc"]
    events = [
        "GET /static/chunk-{0}.js 200 {1} bytes in {2} ms",
        "acquired connection {0} from the pool after {2} ms",
        "heartbeat ok, {2} tasks idle, resident memory {1} kB",
        "compiled module {0} with {2} warnings in {1} ms",
        "evicted {2} entries, hit ratio 0.{1}, segment {0}",
        "request {0} completed with status 204 in {2} ms",
        "paused for {2} ms, freed {1} objects in generation {0}",
        "watching {1} files for changes under node {0}",
    ]
    log = []
    for second in range(lines):
        time = f"2026-03-02 10:{second // 60:02}:{second % 60:02}"
        level = chance.choice(levels)
        source = chance.choice(sources)
        event = chance.choice(events)
        numbers = [chance.randrange(top) for top in (99999, 9999, 99)]
        log.append(f"{time} {level} [{source}] {event.format(*numbers)}")
    return "\n".join(log)
