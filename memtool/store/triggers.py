"""What can cause a memory to be given to a conversation, and how `memtool log` explains it."""

from enum import StrEnum


class Trigger(StrEnum):
    """The values are stored in the log and printed by `--json`, so they must never change."""

    # A text of the conversation matched the memory.
    PROMPT = "prompt"
    PLAN = "plan"
    TASK = "task"
    ERROR = "error"
    CODE = "code"
    # One of the memory's `paths` or `commands` matched a tool call.
    FILE = "file"
    COMMAND = "command"
    GUARD = "guard"
    # The memory names a file that was touched, or something that the file defines.
    NAME = "name"
    # One of its `forbid` patterns matched a command or an added line.
    FORBID = "forbid"
    FORBID_HELD = "forbid-held"
    # The memory is in the brief, or has a line in the index.
    PINNED = "pinned"
    STANDING = "standing"
    HANDOFF = "start"
    INDEX = "index"
    TOPIC = "topic"
    # Another memory brought it along.
    REPLACEMENT = "replacement"
    DISPUTE = "dispute"
    # The assistant searched for it.
    RECALL = "recall"
    WEAK_MATCH = "weak"


HOLDS = (Trigger.GUARD, Trigger.FORBID_HELD)
BREACHES = (Trigger.FORBID, Trigger.FORBID_HELD)

# Every trigger is in one of these two tables. This one completes "it matches ...".
TEXTS: dict[str, str] = {
    Trigger.PROMPT: "your prompt",
    Trigger.PLAN: "what the assistant said",
    Trigger.TASK: "a delegated task",
    Trigger.ERROR: "an error",
    Trigger.CODE: "code that the assistant wrote",
}

# "{}" stands for the glob, command, name or pattern that matched.
REASONS: dict[str, str] = {
    Trigger.FILE: "a file that the assistant touched fits {}",
    Trigger.COMMAND: "the assistant ran {}",
    Trigger.GUARD: "it guards {}, so the command was held",
    Trigger.NAME: "it names {}, which is in a file that the assistant touched",
    Trigger.FORBID: "the assistant broke it: it forbids {}",
    Trigger.FORBID_HELD: "the assistant was about to break it, and was held: it forbids {}",
    Trigger.PINNED: "it is pinned",
    Trigger.STANDING: "it is a rule for every task",
    Trigger.HANDOFF: "it is the latest hand-off",
    Trigger.INDEX: "it is in the opening index",
    Trigger.TOPIC: "the work came near its topic",
    Trigger.REPLACEMENT: "it replaces one that was given earlier",
    Trigger.DISPUTE: "it contradicts another that was given",
    Trigger.RECALL: "the assistant searched for it",
    Trigger.WEAK_MATCH: "it is the nearest to what the assistant searched for",
}
