"""What `check` reports."""

from typing import Any, NamedTuple

from memtool.format.memory import Memory
from memtool.text import count

BROKEN = "broken"
RELEVANT = "relevant"


class Finding(NamedTuple):
    """A memory, and a place in the diff that breaks it or that it bears on.

    `path` is from the repository's root. `line` counts in the new file, and is None for a file
    without changed lines, such as a binary one.
    """

    memory: Memory
    path: str
    line: int | None
    verdict: str
    why: str

    @property
    def place(self) -> str:
        if self.line is None:
            return self.path
        return f"{self.path}:{self.line}"

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.memory.id,
            "title": self.memory.title,
            "path": self.path,
            "line": self.line,
            "verdict": self.verdict,
            "why": self.why,
        }


class Report(NamedTuple):
    """The findings, the broken ones first.

    `unfinished` says why the model did not read all that it should have. The diff has then not
    passed, even if nothing is broken.
    """

    findings: list[Finding]
    files: int  # how many the diff changes
    memories: int = 0  # how many they were checked against
    read_by_model: bool = False
    unfinished: str = ""

    @property
    def broken(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.verdict == BROKEN]

    @property
    def summary(self) -> str:
        """The outcome in one line, with what it rests on."""
        if self.unfinished:
            return f"the check is not complete: {self.unfinished}"
        if self.files == 0:
            return "there are no changes to check"
        broken_ids = {finding.memory.id for finding in self.broken}
        outcome = f"{len(broken_ids)} of {count(self.memories, 'memory', 'memories')} broken"
        method = "patterns and the model" if self.read_by_model else "patterns only"
        return f"{outcome} in {count(self.files, 'changed file')}, going by {method}"

    def to_json(self) -> list[dict[str, Any]]:
        return [finding.to_json() for finding in self.findings]
