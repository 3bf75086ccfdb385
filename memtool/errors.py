"""The exception that users see, and the kinds of it that several layers tell apart."""


class MemtoolError(Exception):
    """A refusal: its cause and, where they are known, the file, the line and the fix."""

    def __init__(self, cause: str, fix: str = "", path: str = "", line: int = 0) -> None:
        super().__init__(cause, fix, path, line)
        self.cause, self.fix, self.path, self.line = cause, fix, path, line

    def __str__(self) -> str:
        place = f"{self.path}:{self.line}" if self.line else self.path
        message = f"{place}: {self.cause}" if place else self.cause
        return f"{message}\n  Fix: {self.fix}" if self.fix else message

    def at(self, path: str, line: int | None = None) -> "MemtoolError":
        """The same refusal, about another file."""
        return type(self)(self.cause, self.fix, path, self.line if line is None else line)

    def to_json(self) -> dict[str, str | int]:
        return {"path": self.path, "line": self.line, "cause": self.cause, "fix": self.fix}


class SecretFound(MemtoolError):
    """A text seems to hold a password, a key or a card number."""


class Busy(MemtoolError):
    """Another process holds a lock."""


def explained(error: MemtoolError | OSError) -> MemtoolError:
    """A failure of the file system, as a refusal with a fix."""
    if isinstance(error, MemtoolError):
        return error
    fix = "check the path, its permissions and the free space, then run it again"
    return MemtoolError(error.strerror or str(error), fix, str(error.filename or ""))
