"""Real conversations through the hook, each repository scored by a fit that left it out.

    uv run python benchmarks/fit.py
    uv run python benchmarks/replay.py [full] [plain] [crowd] [thirty]

The events and the measures are those of the replay's own script. The hook runs in this process.
"""

import sys
from statistics import fmean

import in_process
from in_process import CAPTURED, REPOSITORIES

SMALL_STORE = 30


def play(memories, mode, conversations):
    """Return the measures of each conversation, played in turn against one store."""
    driver = in_process.driver()
    rows = []
    with in_process.replaying(memories, mode) as machine:
        for talk, labels in conversations:
            played = machine.play(talk)
            rows.append(driver.score(memories, talk, labels, *played)[0])
    return rows


def scores(repository, mode):
    """Return the measures of each of the repository's conversations."""
    in_process.use(in_process.without("nothing" if repository == CAPTURED else repository))
    conversations = in_process.conversations_of(repository)
    if mode != "thirty":
        return play(in_process.memories_of(repository, mode), mode, conversations)

    rows = []
    sizes = []
    for talk, labels in conversations:
        memories = in_process.sample_of(repository, labels, SMALL_STORE)
        rows += play(memories, mode, [(talk, labels)])
        sizes.append(sum(len(memory["text"].encode()) for memory in memories))
    print(f"{mode}, {repository}: a store has {fmean(sizes):.0f} bytes of text")
    return rows


def main(modes):
    summary = in_process.driver().summary
    for mode in modes:
        all_rows = []
        for repository in REPOSITORIES:
            rows = scores(repository, mode)
            print(summary(f"{mode}, {repository}", rows), flush=True)
            all_rows += rows
        print(summary(f"{mode}, those three", all_rows), flush=True)
        if mode != "crowd":
            print(summary(f"{mode}, {CAPTURED}", scores(CAPTURED, mode)), flush=True)


if __name__ == "__main__":
    with in_process.remembered_vectors():
        main(sys.argv[1:] or (*in_process.MODES, "thirty"))
