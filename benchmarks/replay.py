"""Real conversations through the hook, each repository scored by a fit that left it out.

    uv run python benchmarks/fit.py
    uv run python benchmarks/replay.py [full] [plain] [crowd]

The events and the measures are those of the replay's own script. The hook runs in this process.
"""

import sys

import in_process


def scores(repository, mode):
    driver = in_process.driver()
    in_process.use(in_process.without(repository))
    with in_process.replaying(repository, mode) as machine:
        memories = list(machine.memories.values())
        return [
            driver.score(memories, talk, labels, *machine.play(talk))[0]
            for talk, labels in in_process.conversations_of(repository)
        ]


if __name__ == "__main__":
    with in_process.remembered_vectors():
        for mode in sys.argv[1:] or in_process.MODES:
            rows = {name: scores(name, mode) for name in in_process.REPOSITORIES}
            rows["all"] = [row for some in rows.values() for row in some]
            for name, some in rows.items():
                print(in_process.driver().summary(f"{mode}, {name}", some), flush=True)
