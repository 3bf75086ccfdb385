"""Import of a folder of notes: a dry run, the first run, a second, and one after edits.

python benchmarks/importing.py [SIZE...]
"""

import sys

import harness


def measure(programs, size):
    """Without the model, whose embedding of new text is the same for every way of adding it."""
    with harness.machine(programs, model=False) as machine:
        vault = machine.home / "vault"
        vault.mkdir()
        for n, (text, fields) in enumerate(harness.notes(size)):
            note = harness.memory_file(text, fields)
            (vault / f"Note {n}.md").write_text(note, encoding="utf-8")
        command = ("memtool", "import", vault)
        timings = [machine.once(*command, *flags) for flags in (["--dry-run"], [], [])]
        for file in sorted(vault.iterdir())[::10]:
            file.write_bytes(file.read_bytes() + b"\nRevised.\n")
        timings.append(machine.once(*command))
        assert len(machine.git("ls-files", "memories/*.md").splitlines()) == size
        return timings


def main():
    programs = harness.install()
    print("| Notes | Dry run | First run | Second run | A tenth changed |\n|---|---|---|---|---|")
    for size in map(int, sys.argv[1:] or [1_000, 10_000]):
        print(f"| {size:,} | {' | '.join(map(str, measure(programs, size)))} |", flush=True)


if __name__ == "__main__":
    main()
