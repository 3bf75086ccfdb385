"""Retrieval quality with default settings, through `memtool eval`, and memsearch's beside it.

uv run python benchmarks/quality.py [sets] [locomo] [sizes] [curve] [peer]
"""

import json
import sys
from contextlib import contextmanager
from statistics import fmean

import harness
import labelled
import peer

MEASURES = ("search_recall", "inject_recall", "quiet", "precision")
HEADER = "| search recall@5 | inject recall | quiet | precision |\n|---|---|---|---|---|"
SETS = (*labelled.TUNING, *labelled.HELD_OUT)


@contextmanager
def loaded(programs, cases, **options):
    with harness.machine(programs, **options) as ours:
        ours.commit(cases.files())
        yield ours


def evaluate(ours, cases, k=5):
    (ours.home / "prompts.jsonl").write_text("\n".join(map(json.dumps, cases.prompts)))
    return json.loads(ours.run("memtool", "eval", "prompts.jsonl", "-k", k, "--json"))


def score(programs, cases, **options):
    with loaded(programs, cases, **options) as ours:
        return evaluate(ours, cases)["overall"]


def row(label, *results):
    cells = (f"{fmean(result[name] for result in results):.2f}" for name in MEASURES)
    print(f"| {label} | {' | '.join(cells)} |", flush=True)


def sets(programs):
    print(f"| Set {HEADER}")
    for name in SETS:
        row(name, score(programs, labelled.developer(name)))
    row("dev, keywords only", score(programs, labelled.developer("dev"), model=False))


def locomo(programs):
    facts, sessions = labelled.locomo_facts(), labelled.locomo_sessions()
    print(f"LoCoMo facts hit@5: {score(programs, facts)['search_hit']}")
    with loaded(programs, sessions) as ours:
        for k in (5, 10):
            recall = evaluate(ours, sessions, k)["overall"]["search_recall"]
            print(f"LoCoMo sessions recall@{k}: {recall}", flush=True)


def sizes(programs):
    print(f"| Held-out sets {HEADER}")
    held_out = [labelled.developer(name) for name in labelled.HELD_OUT]
    for size in (1, 5, 20):
        row(
            f"a store of {size}",
            *(score(programs, labelled.small_stores(c, size)) for c in held_out),
        )
    row("followed by a log", *(score(programs, labelled.with_logs(c)) for c in held_out))
    filler = labelled.filler(10_000)
    with loaded(programs, labelled.Cases(filler, [])) as ours:
        results = []
        for cases in held_out:
            ours.commit(cases.files())
            results.append(evaluate(ours, cases)["overall"])
            ours.git("reset", "--hard", "HEAD~")
    row(f"among {len(filler):,} others", *results)


def curve(programs):
    thresholds = (0.2, 0.3, 0.4, 0.5, 0.6, 0.7)
    results = {threshold: [] for threshold in thresholds}
    for name in ("dev", *labelled.HELD_OUT):
        cases = labelled.developer(name)
        with loaded(programs, cases) as ours:
            for threshold in thresholds:
                ours.run("memtool", "config", "retrieval.threshold", threshold)
                results[threshold].append(evaluate(ours, cases)["overall"])
    for label, chosen in (("dev", slice(1)), ("held-out", slice(1, None))):
        print(f"\n| Threshold, {label} {HEADER}")
        for threshold in thresholds:
            row(threshold, *results[threshold][chosen])


def their_results(programs, cases, k):
    """memsearch has no projects, so each project and the global memories are one folder."""
    for project in dict.fromkeys(prompt["project"] for prompt in cases.prompts):
        notes = {m["key"]: m["text"] for m in cases.memories if m["project"] in (None, project)}
        prompts = [prompt for prompt in cases.prompts if prompt["project"] == project]
        with peer.machine(programs, notes) as theirs:
            found = peer.search_all(theirs, [prompt["prompt"] for prompt in prompts], 4 * k)
        for prompt, names in zip(prompts, found, strict=True):
            yield prompt, list(dict.fromkeys(names))[:k]


def memsearch(_):
    programs = peer.install()
    print(f"| memsearch with {peer.MODEL}, its top five taken as injected {HEADER}")

    def shares(results):
        return [fmean(k in found for k in p["relevant"]) for p, found in results if p["relevant"]]

    for name in ("dev", *labelled.HELD_OUT):
        results = list(their_results(programs, labelled.developer(name), 5))
        recall = fmean(shares(results))
        quiet = fmean(not found for prompt, found in results if not prompt["relevant"])
        precision = fmean(
            k in p["relevant"] + p["acceptable"] for p, found in results for k in found
        )
        row(name, dict(zip(MEASURES, (recall, recall, quiet, precision), strict=True)))
    facts = shares(their_results(programs, labelled.locomo_facts(), 5))
    print(f"LoCoMo facts hit@5: {fmean(share > 0 for share in facts):.3f}")
    sessions = shares(their_results(programs, labelled.locomo_sessions(), 10))
    print(f"LoCoMo sessions recall@10: {fmean(sessions):.3f}")


if __name__ == "__main__":
    parts = {"sets": sets, "locomo": locomo, "sizes": sizes, "curve": curve, "peer": memsearch}
    installed = harness.install()
    for part in sys.argv[1:] or parts:
        parts[part](installed)
        print()
