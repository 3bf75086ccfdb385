"""Find the added lines that match a memory's `forbid`."""

from collections import defaultdict
from collections.abc import Sequence

from memtool.check.findings import BROKEN, Finding
from memtool.check.patch import ADDED, FilePatch
from memtool.format import patterns
from memtool.format.memory import Memory
from memtool.inject import globs


def find(memories: Sequence[Memory], files: Sequence[FilePatch], root: str) -> list[Finding]:
    """Return a finding for each such line in a file that the memory covers."""
    forbidding = defaultdict(list)
    for memory in memories:
        for pattern in memory.forbid:
            forbidding[pattern].append(memory)

    added = []
    for file in files:
        added += [(file.path, line) for line in file.changed(ADDED)]

    findings = []
    for match in patterns.search(forbidding, [line.text for _, line in added]):
        path, line = added[match.line]
        for memory in forbidding[match.pattern]:
            if globs.covers(memory.paths, path, root):
                why = f"the line matches `{match.pattern}`"
                findings.append(Finding(memory, path, line.number, BROKEN, why))
    return findings
