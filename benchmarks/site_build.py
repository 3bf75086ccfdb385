"""Time and size of `memtool site build`: python benchmarks/site_build.py [SIZE ...]

A tenth of the memories are superseded, a fifth link to another, a fifth are edited in a later
commit, and they span three years.
"""

import sys
import uuid
from datetime import date, timedelta

import harness


def memories(count):
    for n, (text, fields) in enumerate(harness.notes(count)):
        fields |= {"id": identifier(n), "created": str(date(2024, 1, 1) + timedelta(n % 1095))}
        folder = "active"
        if n % 10 == 0:
            folder = "archived"
            fields |= {"status": "superseded", "superseded_by": [identifier(n + 1)]}
            fields |= {"reason": "It did not hold up in production."}
        elif n % 10 == 1:
            fields |= {"supersedes": [identifier(n - 1)]}
        if n % 5 == 2:
            text += f"\n\nSee [[note-{n // 2}]]."
        path = f"memories/projects/project-{n // 10 % 8}/{folder}/note-{n}.md"
        yield path, harness.memory_file(text, fields)


def identifier(n):
    return str(uuid.uuid5(uuid.NAMESPACE_OID, str(n)))


def measure(programs, count):
    """A first build, which also makes the index; later builds; and the site's size in MB."""
    with harness.machine(programs, model=False) as machine:
        files = list(memories(count))
        machine.commit(dict(files))
        machine.commit({path: f"{text}It still holds.\n" for path, text in files[::5]})
        first = machine.once("memtool", "site", "build")
        later = harness.median([machine.once("memtool", "site", "build") for _ in range(3)])
        size = sum(file.stat().st_size for file in (machine.store / "site").rglob("*"))
        return first, later, size / 1e6


def main(counts):
    programs = harness.install()
    print("| Memories | Build | With no index yet | Peak memory | Size | Time, size to first row |")
    print("|---:|---:|---:|---:|---:|---:|")
    base = None
    for count in counts:
        first, later, size = measure(programs, count)
        base = base or (later.ms, size)
        print(
            f"| {count:,} | {later.ms / 1000:.1f} s | {first.ms / 1000:.1f} s | {later.mib:.0f} MiB"
            f" | {size:.0f} MB | {later.ms / base[0]:.1f}×, {size / base[1]:.1f}× |"
        )


if __name__ == "__main__":
    main([int(count) for count in sys.argv[1:]] or [1000, 10_000])
