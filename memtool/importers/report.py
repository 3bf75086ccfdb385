"""The result of an import: what it did, and why it left anything out."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple, TypedDict

from memtool import secrets
from memtool.errors import MemtoolError
from memtool.format.memory import PERSONAL, Memory

_MAX_NAMED = 3


class RemarkJson(TypedDict):
    path: str
    line: int
    reason: str
    last_line: int


class ReportJson(TypedDict):
    """What `import --json` prints."""

    dry_run: bool
    store: str
    added: list[Mapping[str, object]]
    updated: list[Mapping[str, object]]
    unchanged: int
    skipped: list[RemarkJson]
    warnings: list[RemarkJson]


class Remark(NamedTuple):
    """A remark on the lines from `line` to `last_line` of a file. Line 0 means the whole file."""

    path: str
    line: int
    reason: str
    last_line: int = 0

    @property
    def place(self) -> str:
        """The file and its lines, such as `CLAUDE.md:3-5`."""
        if self.last_line > self.line:
            return f"{self.path}:{self.line}-{self.last_line}"
        if self.line:
            return f"{self.path}:{self.line}"
        return self.path

    def to_json(self) -> RemarkJson:
        return RemarkJson(
            path=self.path, line=self.line, reason=self.reason, last_line=self.last_line
        )


@dataclass
class Report:
    """What an import added, updated and skipped.

    `unchanged` counts the memories that an earlier import brought in and that stay as they are.
    `warnings` are about things that were imported all the same.
    """

    dry_run: bool = False
    store: str = PERSONAL
    added: list[Memory] = field(default_factory=list)
    updated: list[Memory] = field(default_factory=list)
    unchanged: int = 0
    skipped: list[Remark] = field(default_factory=list)
    warnings: list[Remark] = field(default_factory=list)
    # Some of those remarks again: on what is not for import, on what failed, and on memories that
    # differ from their source because the user changed them.
    passed_over: set[Remark] = field(default_factory=set)
    failures: list[Remark] = field(default_factory=list)
    conflicts: list[Remark] = field(default_factory=list)

    def skip(self, path: str, reason: str, line: int = 0, last_line: int = 0) -> None:
        """Record that a file, or some of its lines, was left out."""
        self.skipped.append(_masked_remark(path, line, reason, last_line))

    def pass_over(self, path: str, reason: str) -> None:
        """Record that a file or a folder is not of a kind that is imported."""
        self.skip(path, reason)
        self.passed_over.add(self.skipped[-1])

    def unskip(self, path: str) -> None:
        """Take back the remark that a whole file was left out, as it is read after all."""
        self.skipped = [remark for remark in self.skipped if remark.path != path or remark.line]

    def warn(self, path: str, reason: str, line: int = 0) -> None:
        self.warnings.append(_masked_remark(path, line, reason, line))

    @contextmanager
    def skip_on_error(self, path: str, line: int = 0, last_line: int = 0) -> Iterator[None]:
        """Record an error in the block as the reason for a skip, so that the import goes on."""
        skipped_before = len(self.skipped)
        try:
            yield
        except MemtoolError as error:
            # All of it is left out, so the remarks on its parts no longer matter.
            del self.skipped[skipped_before:]
            if not line and error.path == path:
                line = error.line
            self.skip(path, error.cause, line, last_line)
            self.failures.append(self.skipped[-1])
        except OSError as error:
            self.skip(path, f"it cannot be read: {error.strerror}", line)
            self.failures.append(self.skipped[-1])

    def to_json(self) -> ReportJson:
        return ReportJson(
            dry_run=self.dry_run,
            store=self.store,
            added=[memory.to_json() for memory in self.added],
            updated=[memory.to_json() for memory in self.updated],
            unchanged=self.unchanged,
            skipped=[remark.to_json() for remark in self.skipped],
            warnings=[remark.to_json() for remark in self.warnings],
        )


def combined(reports: list[Report]) -> Report:
    """Return one report for several imports into the same store."""
    total = Report(reports[0].dry_run, reports[0].store)
    for report in reports:
        total.added += report.added
        total.updated += report.updated
        total.unchanged += report.unchanged
        total.skipped += report.skipped
        total.warnings += report.warnings
        total.passed_over |= report.passed_over
        total.failures += report.failures
        total.conflicts += report.conflicts
    return total


def some_of(names: list[str]) -> str:
    """Return the first few names, and how many more there are."""
    listed = ", ".join(names[:_MAX_NAMED])
    if len(names) > _MAX_NAMED:
        listed += f" and {len(names) - _MAX_NAMED:,} more"
    return listed


def _masked_remark(path: str, line: int, reason: str, last_line: int) -> Remark:
    """Make a remark that is safe to print: a file's name or a quoted value may hold a secret."""
    return Remark(secrets.mask(path), line, secrets.mask(reason), max(line, last_line))
