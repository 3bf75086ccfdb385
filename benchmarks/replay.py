"""Real conversations through the hook, each repository scored by a fit that left it out.

    uv run python benchmarks/fit.py
    uv run python benchmarks/replay.py [full] [plain] [crowd]

The events and the measures are those of the replay's own script. The hook runs in this process.
"""

import sys

import in_process


def scores(repository, mode):
    """Return the measures of each of the repository's conversations."""
    driver = in_process.driver()
    in_process.use(in_process.without(repository))
    rows = []
    with in_process.replaying(repository, mode) as machine:
        memories = list(machine.memories.values())
        for talk, labels in in_process.conversations_of(repository):
            played = machine.play(talk)
            rows.append(driver.score(memories, talk, labels, *played)[0])
    return rows


def main(modes):
    summary = in_process.driver().summary
    for mode in modes:
        all_rows = []
        for repository in in_process.REPOSITORIES:
            rows = scores(repository, mode)
            print(summary(f"{mode}, {repository}", rows), flush=True)
            all_rows += rows
        print(summary(f"{mode}, all", all_rows), flush=True)


if __name__ == "__main__":
    with in_process.remembered_vectors():
        main(sys.argv[1:] or in_process.MODES)
