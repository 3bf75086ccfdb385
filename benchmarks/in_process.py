"""memtool inside the benchmark's own process, for fitting the relevance model."""

import importlib.util
import json
import math
import os
import pickle
import random
import sys
import tempfile
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import harness
import labelled

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np

from memtool import Store, files
from memtool.assistants import answers
from memtool.assistants.events import HookEvent
from memtool.embedding.encoder import Encoder
from memtool.search import relevance_model

PROGRAMS = Path(sys.executable).parent
REPLAY = harness.SHARED / "evals" / "replay"
REPOSITORIES = ("cipher-box", "chkit", "context-evaluator")
CAPTURED = "league-analyzer"  # capture wrote its memories, and no weights are fitted to it
LEFT_OUT = harness.CACHE / "judge-left-out.json"
MODES = ("full", "plain", "crowd")


@contextmanager
def remembered_vectors():
    """The same texts are embedded for many stores and many runs, so keep their vectors."""
    embed, file = Encoder.embed, harness.CACHE / "fit-vectors.pickle"
    known = pickle.loads(file.read_bytes()) if file.exists() else {}

    def remembering(self, texts, query=False):
        new = [text for text in dict.fromkeys(texts) if text not in known]
        if new:
            known.update(zip(new, embed(self, new, query=query), strict=True))
        return np.array([known[text] for text in texts])

    Encoder.embed = remembering
    try:
        yield
    finally:
        Encoder.embed = embed
        files.write(file, pickle.dumps(known))


def use(weights):
    """Estimate relevance with these weights from now on."""
    relevance_model.weights().update(weights)


def without(source):
    """The weights that `fit.py` found without this set or repository."""
    return json.loads(LEFT_OUT.read_text())[source]


@contextmanager
def store_of(cases):
    with harness.machine(PROGRAMS) as machine:
        machine.commit(cases.files())
        os.environ.update(machine.env)
        yield Store.open(machine.store, cwd=machine.home)


@cache
def driver():
    """The replay's own script, which defines the events and the measures."""
    spec = importlib.util.spec_from_file_location("replay_driver", REPLAY / "replay.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def memories_of(repository, mode):
    """Return the repository's memories. The mode `crowd` adds those of the other repositories."""
    memories = harness.read_lines(REPLAY / repository / "memories.jsonl")
    if mode != "crowd":
        return memories
    for other in REPOSITORIES:
        if other == repository:
            continue
        for memory in harness.read_lines(REPLAY / other / "memories.jsonl"):
            memories.append(memory | {"key": f"{other}-{memory['key']}", "pinned": False})
    return memories


def sample_of(repository, labels, size):
    """Return the memories that one conversation needs, and seeded random others up to `size`."""
    needed = {need["key"] for need in labels["needed"]}
    memories = memories_of(repository, "full")
    random.Random(labels["id"]).shuffle(memories)
    memories.sort(key=lambda memory: memory["key"] not in needed)
    return memories[:size]


def conversations_of(repository):
    """Each conversation with its labels."""
    labels = {row["id"]: row for row in harness.read_lines(REPLAY / repository / "labels.jsonl")}
    talks = harness.read_lines(REPLAY / repository / "conversations.jsonl")
    return [(talk, labels[talk["id"]]) for talk in talks]


class Position:
    """Follows which of a conversation's events the hook is being sent."""

    def begin(self, talk):
        self.prompts = [n for n, event in enumerate(talk["events"]) if event["kind"] == "prompt"]
        self.now = -1

    def follow(self, event):
        if event["tool_use_id"]:
            self.now = int(event["tool_use_id"].removeprefix("t"))
        elif event.name == "UserPromptSubmit":
            self.now = self.end_of_turn(self.now)

    def end_of_turn(self, number):
        return next((n for n in self.prompts if n > number), math.inf)


def real_prompts(repository, *, cues):
    """Return its users' prompts against its own memories, and against an unrelated project's."""
    memories = []
    for memory in memories_of(repository, "full"):
        memory["project"] = "work"
        if not cues:
            for name in ("cues", "paths", "commands"):
                memory.pop(name, None)
        memories.append(memory)

    pinned = [memory["key"] for memory in memories if memory["pinned"]]
    prompts = []
    position = Position()
    for talk, labels in conversations_of(repository):
        position.begin(talk)
        welcome = [*pinned, *labels["acceptable"], *(need["key"] for need in labels["needed"])]
        for number in position.prompts:
            end = position.end_of_turn(number)
            needed = [need["key"] for need in labels["needed"] if number < need["at"] < end]
            text = talk["events"][number]["text"]
            prompts.append(
                {"project": "work", "prompt": text, "relevant": needed, "acceptable": welcome}
            )

    other_set = labelled.SETS[1 + REPOSITORIES.index(repository)]
    others = labelled.developer(other_set, cues=cues).memories
    project = next(memory["project"] for memory in others if memory["project"])
    unrelated = [memory | {"project": "work"} for memory in others if memory["project"] == project]
    silent = [prompt | {"relevant": [], "acceptable": []} for prompt in prompts]
    return labelled.Cases(memories, prompts), labelled.Cases(unrelated, silent)


@contextmanager
def replaying(memories, mode, before=lambda event: None):
    """The replay's machine, whose hook runs here. `before` is told of each event."""

    class Machine(driver().Machine):
        def run(self, *argv, stdin=""):
            self.env["MEMTOOL_CACHE"] = str(harness.CACHE / "memtool")
            self.env["PATH"] = f"{PROGRAMS}{os.pathsep}{os.defpath}"
            os.environ.update(self.env)
            if argv[1] == "reindex":
                return Store.open(cwd=self.repo).reindex()
            if argv[1] != "inject":
                return super().run(*argv, stdin=stdin)
            event = HookEvent()
            event.read([], json.loads(stdin))
            before(event)
            answer = answers.receive(event) if event.kind else None
            if answer:
                answer.decide()
                answer.commit()
            return json.dumps(event.reply())

    with tempfile.TemporaryDirectory() as root:
        yield Machine(Path(root).resolve(), memories, mode == "plain")
