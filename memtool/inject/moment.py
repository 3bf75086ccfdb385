"""One moment of a conversation, at which a memory may be needed."""

from collections.abc import Sequence
from typing import NamedTuple

from memtool.inject.edits import Edit
from memtool.store.triggers import Trigger


class Moment(NamedTuple):
    """What happened just now. Any of it may be empty."""

    prompt: str = ""  # what the user typed
    plan: str = ""  # what the assistant has said since the last moment
    task: str = ""  # what it hands to a subagent
    error: str = ""
    code: str = ""  # what it writes into `files`
    command: str = ""
    files: Sequence[str] = ()
    edits: Sequence[Edit] = ()  # what it replaces in each file, for `forbid`
    folder: str = ""  # where the command starts, if that is not the conversation's folder
    has_run: bool = False  # the edits are in the files already

    @property
    def texts(self) -> dict[Trigger, str]:
        """The texts that are matched by meaning, in the order in which they are read."""
        texts = {
            Trigger.PLAN: self.plan,
            Trigger.ERROR: self.error,
            Trigger.TASK: self.task,
            Trigger.PROMPT: self.prompt,
        }
        return {trigger: text for trigger, text in texts.items() if text.strip()}
