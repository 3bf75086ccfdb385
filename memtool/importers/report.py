"""What an import did, and why it left anything out."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from memtool import secrets
from memtool.errors import MemtoolError
from memtool.format.memory import PERSONAL, Memory


class Remark(NamedTuple):
    """Something about a source file, or about its lines from `line` to `last_line`."""

    path: str
    line: int
    reason: str
    last_line: int = 0

    @classmethod
    def masked(cls, path: str, line: int, reason: str, last_line: int = 0) -> Remark:
        return cls(secrets.mask(path), line, secrets.mask(reason), max(line, last_line))

    @property
    def place(self) -> str:
        lines = f"{self.line}-{self.last_line}" if self.last_line > self.line else self.line
        return f"{self.path}:{lines}" if lines else self.path


@dataclass
class Report:
    """`unchanged` counts what an earlier run brought in. `warnings` concern imported notes."""

    dry_run: bool = False
    store: str = PERSONAL
    added: list[Memory] = field(default_factory=list)
    updated: list[Memory] = field(default_factory=list)
    unchanged: int = 0
    skipped: list[Remark] = field(default_factory=list)
    warnings: list[Remark] = field(default_factory=list)

    def skip(self, path: str, reason: str, line: int = 0, last_line: int = 0) -> None:
        self.skipped.append(Remark.masked(path, line, reason, last_line))

    def unskip(self, path: str) -> None:
        """A file that was passed over is read after all."""
        self.skipped = [remark for remark in self.skipped if remark[:2] != (path, 0)]

    def warn(self, path: str, reason: str, line: int = 0) -> None:
        self.warnings.append(Remark.masked(path, line, reason))

    @contextmanager
    def skipping(self, path: str, line: int = 0, last_line: int = 0) -> Iterator[None]:
        """Account for a file or note that is refused, and carry on with the next."""
        before = len(self.skipped)
        try:
            yield
        except MemtoolError as error:
            del self.skipped[before:]  # what was said of its parts no longer matters
            line = line or (error.line if error.path == path else 0)
            self.skip(path, error.cause, line, last_line)
        except OSError as error:
            self.skip(path, f"it cannot be read: {error.strerror}", line)

    def to_json(self) -> dict[str, Any]:
        return {
            **vars(self),
            "added": [memory.to_json() for memory in self.added],
            "updated": [memory.to_json() for memory in self.updated],
            "skipped": [remark._asdict() for remark in self.skipped],
            "warnings": [remark._asdict() for remark in self.warnings],
        }
