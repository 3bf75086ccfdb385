"""The one exception that users see."""


class MemtoolError(Exception):
    """A refusal: its cause and, where they are known, the file, the line and the fix."""

    def __init__(self, cause: str, fix: str = "", path: str = "", line: int = 0) -> None:
        super().__init__(cause, fix, path, line)
        self.cause, self.fix, self.path, self.line = cause, fix, path, line

    def __str__(self) -> str:
        place = f"{self.path}:{self.line}" if self.line else self.path
        message = f"{place}: {self.cause}" if place else self.cause
        return f"{message}\n  Fix: {self.fix}" if self.fix else message

    def to_json(self) -> dict[str, str | int]:
        return {"path": self.path, "line": self.line, "cause": self.cause, "fix": self.fix}
