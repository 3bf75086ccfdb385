"""One moment of a conversation, at which a memory may be needed."""

from collections.abc import Sequence
from typing import NamedTuple


class Moment(NamedTuple):
    """What happened just now. Any of it may be empty."""

    prompt: str = ""  # what the user typed
    plan: str = ""  # what the assistant has said since the last moment
    task: str = ""  # what it hands to a subagent
    error: str = ""
    code: str = ""  # what it writes into `files`
    command: str = ""
    files: Sequence[str] = ()

    @property
    def texts(self) -> dict[str, str]:
        """What is matched by meaning, under the name of its trigger."""
        found = {"plan": self.plan, "error": self.error, "task": self.task, "prompt": self.prompt}
        return {trigger: text for trigger, text in found.items() if text.strip()}
