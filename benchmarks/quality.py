"""Search and inject on labelled prompts, each set scored by a fit that left it out.

uv run python benchmarks/fit.py
uv run python benchmarks/quality.py [sets] [real] [locomo] [sizes] [curve] [peer]
"""

import json
import sys
from functools import partial
from statistics import fmean

import in_process
import labelled
import peer

MEASURES = ("search_recall", "inject_recall", "quiet", "precision")
HEADER = "| search recall@5 | inject recall | quiet | precision |\n|---|---|---|---|---|"
KINDS = {"with cues": True, "no cues": False}


def evaluate(store, source, prompts, k=5):
    in_process.use(in_process.without(source))
    (store.cwd / "prompts.jsonl").write_text("\n".join(map(json.dumps, prompts)))
    return store.eval("prompts.jsonl", k)["overall"]


def score(source, cases, **settings):
    with in_process.store_of(cases) as store:
        for name, value in settings.items():
            store.config(name, value)
        return evaluate(store, source, cases.prompts)


def every_set(cues, change=lambda cases: cases, **settings):
    return [score(n, change(labelled.developer(n, cues=cues)), **settings) for n in labelled.SETS]


def row(label, *results):
    cells = (f"{fmean(result[name] for result in results):.3f}" for name in MEASURES)
    print(f"| {label} | {' | '.join(cells)} |", flush=True)


def sets():
    print(f"| Mean of the sets {HEADER}")
    for kind, cues in KINDS.items():
        row(kind, *every_set(cues))
        row(f"{kind}, keywords only", *every_set(cues, **{"embedding.model": "none"}))


def real():
    for kind, cues in KINDS.items():
        sources = in_process.REPOSITORIES
        quiet = [score(s, in_process.real_prompts(s, cues=cues)[1])["quiet"] for s in sources]
        print(f"Real prompts against another project's memories, {kind}: quiet {fmean(quiet):.3f}")


def locomo():
    facts, sessions = labelled.locomo_facts(), labelled.locomo_sessions()
    print(f"LoCoMo facts hit@5: {score('nothing', facts)['search_hit']}")
    with in_process.store_of(sessions) as store:
        for k in (5, 10):
            recall = evaluate(store, "nothing", sessions.prompts, k)["search_recall"]
            print(f"LoCoMo sessions recall@{k}: {recall}", flush=True)


def sizes():
    print(f"| Mean of the sets {HEADER}")
    for kind, cues in KINDS.items():
        for size in (1, 5, 20):
            small = partial(labelled.small_stores, size=size)
            row(f"{kind}, a store of {size}", *every_set(cues, small))
        row(f"{kind}, followed by a log", *every_set(cues, labelled.with_logs))
    memories, prompts = labelled.among_many()
    with in_process.store_of(labelled.Cases(memories, [])) as store:
        for kind, cues in KINDS.items():
            results = (evaluate(store, name, prompts[name, cues]) for name in labelled.SETS)
            row(f"{kind}, among 10,000 others", *results)


def curve():
    print(f"| Threshold {HEADER}")
    for kind, cues in KINDS.items():
        for threshold in (0.3, 0.5, 0.7):
            row(f"{kind}, {threshold}", *every_set(cues, **{"retrieval.threshold": threshold}))


def their_results(programs, cases, k):
    """memsearch has no projects, so each project and the global memories are one folder."""
    for project in dict.fromkeys(prompt["project"] for prompt in cases.prompts):
        notes = {m["key"]: m["text"] for m in cases.memories if m["project"] in (None, project)}
        prompts = [prompt for prompt in cases.prompts if prompt["project"] == project]
        with peer.machine(programs, notes) as theirs:
            found = peer.search_all(theirs, [prompt["prompt"] for prompt in prompts], 4 * k)
        for prompt, names in zip(prompts, found, strict=True):
            yield prompt, list(dict.fromkeys(names))[:k]


def memsearch():
    programs = peer.install()
    print(f"| memsearch with {peer.MODEL}, its top five taken as injected {HEADER}")

    def shares(results):
        return [fmean(k in found for k in p["relevant"]) for p, found in results if p["relevant"]]

    for name in labelled.SETS:
        results = list(their_results(programs, labelled.developer(name), 5))
        recall = fmean(shares(results))
        quiet = fmean(not found for prompt, found in results if not prompt["relevant"])
        welcome = []
        for prompt, found in results:
            welcome += [key in prompt["relevant"] + prompt["acceptable"] for key in found]
        precision = fmean(welcome)
        row(name, dict(zip(MEASURES, (recall, recall, quiet, precision), strict=True)))
    facts = shares(their_results(programs, labelled.locomo_facts(), 5))
    print(f"LoCoMo facts hit@5: {fmean(share > 0 for share in facts):.3f}")
    sessions = shares(their_results(programs, labelled.locomo_sessions(), 10))
    print(f"LoCoMo sessions recall@10: {fmean(sessions):.3f}")


if __name__ == "__main__":
    parts = {
        "sets": sets,
        "real": real,
        "locomo": locomo,
        "sizes": sizes,
        "curve": curve,
        "peer": memsearch,
    }
    with in_process.remembered_vectors():
        for part in sys.argv[1:] or parts:
            parts[part]()
            print()
