"""What every format collects from a transcript's lines."""

from typing import NamedTuple

from memtool.capture.turns import ASSISTANT, USER, Turn
from memtool.errors import MemtoolError

ROLES = {
    **dict.fromkeys(("user", "human", "me", "you", "usermessage", "user_message"), USER),
    **dict.fromkeys(("用户", "我"), USER),
    **dict.fromkeys(("assistant", "ai", "model", "bot", "agent"), ASSISTANT),
    **dict.fromkeys(("agentmessage", "agent_message"), ASSISTANT),
    **dict.fromkeys(("claude", "codex", "gemini", "gpt", "chatgpt", "助手"), ASSISTANT),
}


class Unreadable(MemtoolError):
    """A transcript that another try would not read either."""


class Whereabouts(NamedTuple):
    """From this line on: the working folder, and the file that the assistant touched last."""

    line: int
    cwd: str
    file: str


class Format:
    """Is fed a transcript's lines, and collects its turns.

    `is_foreign` stays set while the lines hold only records that no reader knows.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self.turns: list[Turn] = []
        self.session: str | None = None
        self.branch: str | None = None
        self.places: list[Whereabouts] = []
        self.is_foreign: bool | None = None

    def feed(self, data: bytes, line: int, start: int) -> bool:
        """Take one line, and say whether it could be read."""
        raise NotImplementedError

    def flush(self) -> None:
        """The lines have ended."""

    def at_rest(self) -> bool:
        """Whether reading could stop here and go on later."""
        return True
