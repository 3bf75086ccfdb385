"""Fit the relevance model, and write its weights to memtool/search/relevance_model.json.

    uv run python benchmarks/fit.py [texts] [conversations]

It also fits once more for each labelled set and each repository with that one left out, and keeps
those weights in .cache/, where `quality.py` and `replay.py` score with them.
"""

import json
import math
import sys
from typing import NamedTuple

import in_process
import labelled
import numpy as np
from in_process import LEFT_OUT, MODES, REPOSITORIES

from memtool.inject import decide
from memtool.search import lookup, relevance_model
from memtool.smalltalk import is_smalltalk

_SHARED = ("keywords", "lead", "has_cues", "store_size", "store_size_with_cues", "pasted")
SIGNALS = {
    "text": (
        *("meaning", "above_crowd", "other_language", "meaning_in_other_language"),
        *("any_keyword", "everyday_prompt_with_cues", *_SHARED),
    ),
    "keywords": ("coverage", *_SHARED),
    "conversation": (
        *("best_prompt", "best_text", "topic", "file", "written_file", "code_keywords"),
        *("command", "command_named", "preference", "store_size"),
    ),
}
# What it costs to miss a memory, if giving one in vain costs 1.
COST_OF_A_MISS = {"text": 3.4, "keywords": 3.0, "conversation": 1.0}
ACCEPTABLE = 0.3  # the weight of a memory that is welcome but not needed, for one text
NEEDED = 3  # the weight of a needed memory in a conversation, until the turn that needs it ends


class Example(NamedTuple):
    source: str
    signals: dict
    welcome: bool
    weight: float


def regression(examples, model):
    """Logistic regression with a slight ridge, by Newton's method."""
    names = SIGNALS[model]
    values = np.array([[example.signals.get(name, 0) for name in names] for example in examples])
    _, _, welcome, weight = map(np.array, zip(*examples, strict=True))
    mean, spread = values.mean(0), values.std(0) + 1e-9
    inputs = np.column_stack([(values - mean) / spread, np.ones(len(values))])
    found, ridge = np.zeros(len(names) + 1), np.diag([2.0] * len(names) + [1e-6])
    for _ in range(40):
        chance = (1 + np.tanh(inputs @ found / 2)) / 2
        slope = inputs.T @ (weight * (chance - welcome)) + ridge @ found
        curve = (inputs.T * weight * chance * (1 - chance)) @ inputs + ridge
        step = np.linalg.solve(curve, slope)
        found -= step / max(1, abs(step).max() / 3)
    weights = found[:-1] / spread
    bias = found[-1] - weights @ mean + math.log(COST_OF_A_MISS[model])
    return dict(zip([*names, "bias"], np.round([*weights, bias], 3).tolist(), strict=True))


def asked(store, source, prompts, weight, examples):
    """Add each prompt's best matches to the examples, as seen with the model and without it."""

    def ask(library):
        for prompt in prompts:
            if is_smalltalk(prompt["prompt"]):
                continue
            scoped = library.in_project(prompt["project"])
            for model, reader in (("text", scoped), ("keywords", scoped.without_model())):
                for hit in lookup.rank(reader, prompt["prompt"], 24):
                    needed = hit.memory.name in prompt["relevant"]
                    optional = not needed and hit.memory.name in prompt["acceptable"]
                    share = weight * (ACCEPTABLE if optional else 1)
                    examples[model].append(Example(source, hit.signals, needed or optional, share))

    store.read(ask)


def text_examples():
    """Stores of 1 to 10,000, with cues and without, and model-written and real prompts."""
    examples = {"text": [], "keywords": []}
    for cues in (False, True):
        for name in labelled.SETS:
            cases = labelled.developer(name, cues=cues)
            with in_process.store_of(cases) as store:
                asked(store, name, cases.prompts, 1, examples)
                asked(store, name, labelled.with_logs(cases).prompts[::3], 0.5, examples)
            for size in (1, 5, 20):
                small = labelled.small_stores(
                    cases._replace(prompts=cases.prompts[size % 3 :: 3]), size
                )
                with in_process.store_of(small) as store:
                    asked(store, name, small.prompts, 1, examples)
        for repository in REPOSITORIES:
            own, foreign = in_process.real_prompts(repository, cues=cues)
            for cases, weight in ((own, 0.15), (foreign, 2)):  # the first are labelled only by turn
                # A store that was imported from a rule file is about as small as the second.
                for sized in (cases, labelled.small_stores(cases, 20)):
                    with in_process.store_of(sized) as store:
                        asked(store, repository, sized.prompts, weight, examples)
    memories, prompts = labelled.among_many()
    with in_process.store_of(labelled.Cases(memories, [])) as store:
        for (name, _), some in prompts.items():
            asked(store, name, some[::2], 0.3, examples)
    return examples


def conversation_examples(repository, mode):
    """The evidence on every memory, at about twelve moments of each conversation."""
    add_moment = decide.add_moment
    moments = []
    examples = []
    position = in_process.Position()

    def recording(evidence, *others):
        result = add_moment(evidence, *others)
        signals = {full_id[:8]: evidence.signals(full_id) for full_id in evidence.relevances()}
        moments.append((position.now, signals))
        return result

    decide.add_moment = recording
    memories = in_process.memories_of(repository, mode)
    with in_process.replaying(memories, mode, position.follow) as machine:
        for talk, labels in in_process.conversations_of(repository):
            moments.clear()
            position.begin(talk)
            machine.play(talk)
            ends = {need["key"]: position.end_of_turn(need["at"]) for need in labels["needed"]}
            step = max(1, len(moments) // 12)
            for now, evidence in moments[::step]:
                for short_id, signals in evidence.items():
                    memory = machine.memories[short_id]
                    if memory["pinned"]:
                        continue
                    weight = step / len(moments) ** 0.7
                    end = ends.get(memory["key"])
                    if end is not None:
                        weight *= NEEDED if now < end else ACCEPTABLE
                    welcome = end is not None or memory["key"] in labels["acceptable"]
                    examples.append(Example(repository, signals, welcome, weight))
    decide.add_moment = add_moment
    return examples


def fit(examples, model, fits):
    for left_out, weights in fits.items():
        weights[model] = regression([e for e in examples if e.source != left_out], model)
    print(model, fits["nothing"][model], flush=True)


def main(parts):
    fits = {
        name: dict(relevance_model.weights()) for name in ("nothing", *labelled.SETS, *REPOSITORIES)
    }
    if "texts" in parts:
        for model, examples in text_examples().items():
            fit(examples, model, fits)
    else:
        fits = json.loads(LEFT_OUT.read_text())
    if "conversations" in parts:
        examples = []
        for repository in REPOSITORIES:
            in_process.use(fits[repository] | {"conversation": {"bias": -99}})
            for mode in MODES:
                examples += conversation_examples(repository, mode)
        fit(examples, "conversation", fits)
    LEFT_OUT.write_text(json.dumps(fits))
    target = relevance_model.WEIGHTS_FILE
    target.write_text(json.dumps(fits["nothing"], indent=2) + "\n")


if __name__ == "__main__":
    with in_process.remembered_vectors():
        main(sys.argv[1:] or ["texts", "conversations"])
