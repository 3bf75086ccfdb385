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
    """Something about a source file, or with a `line` about one part of it."""

    path: str
    line: int
    reason: str

    @classmethod
    def masked(cls, path: str, line: int, reason: str) -> Remark:
        return cls(secrets.mask(path), line, secrets.mask(reason))

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}" if self.line else self.path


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

    def skip(self, path: str, reason: str, line: int = 0) -> None:
        self.skipped.append(Remark.masked(path, line, reason))

    def unskip(self, path: str) -> None:
        """A file that was passed over is read after all."""
        self.skipped = [remark for remark in self.skipped if remark[:2] != (path, 0)]

    def warn(self, path: str, reason: str, line: int = 0) -> None:
        self.warnings.append(Remark.masked(path, line, reason))

    @contextmanager
    def skipping(self, path: str, line: int = 0) -> Iterator[None]:
        """Account for a file or note that is refused, and carry on with the next."""
        try:
            yield
        except MemtoolError as error:
            self.skip(path, error.cause, line or (error.line if error.path == path else 0))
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
