"""What every format collects from a transcript's lines."""

from typing import NamedTuple

from memtool.capture.turns import ASSISTANT, USER, Turn
from memtool.errors import MemtoolError

# What exported and pasted chats call the two speakers.
_USER_LABELS = ("user", "human", "me", "you", "usermessage", "user_message", "用户", "我")
_ASSISTANT_LABELS = (
    "assistant",
    "ai",
    "model",
    "bot",
    "agent",
    "agentmessage",
    "agent_message",
    "claude",
    "codex",
    "gemini",
    "gpt",
    "chatgpt",
    "助手",
)
ROLES = dict.fromkeys(_USER_LABELS, USER) | dict.fromkeys(_ASSISTANT_LABELS, ASSISTANT)


class Unreadable(MemtoolError):
    """A transcript that another try would not read either."""


class Whereabouts(NamedTuple):
    """From this line on: the working folder, and the file that the assistant touched last."""

    line: int
    cwd: str
    file: str


class Format:
    """Is fed a transcript's lines, and collects its turns."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.turns: list[Turn] = []
        self.session: str | None = None
        self.branch: str | None = None
        self.places: list[Whereabouts] = []
        self.left_out: dict[int, str] = {}  # lines from which on nothing was read, and why

    def feed(self, data: bytes, line: int, start: int) -> bool:
        """Take the line that has this number and byte offset. Return whether it could be read."""
        raise NotImplementedError

    def flush(self) -> None:
        """Finish the turn in progress, as there are no more lines."""

    def can_pause(self) -> bool:
        """Return whether reading could stop here and go on later."""
        return True

    def is_unknown(self) -> bool:
        """Return whether there have been records, and no reader knew any of them."""
        return False
