"""What `check` reports."""

from typing import Any, NamedTuple

from memtool.format.memory import Memory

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
    read_by_model: bool = False
    unfinished: str = ""

    @property
    def broken(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.verdict == BROKEN]

    def to_json(self) -> list[dict[str, Any]]:
        return [finding.to_json() for finding in self.findings]
