"""A client's hook event, and the reply to it. The three clients' formats differ only in names."""

import json
import os

from memtool.errors import MemtoolError
from memtool.smalltalk import is_smalltalk

MAX_EVENT = 64 * 2**20  # bytes
MAX_PROMPT = 20_000  # characters that are searched by
_MAX_MESSAGE = 600
_KINDS = {
    "SessionStart": "start",
    "SubagentStart": "start",
    "UserPromptSubmit": "prompt",
    "BeforeAgent": "prompt",
    "PreToolUse": "tool",
    "BeforeTool": "tool",
    "PostToolUse": "tool",
    "PostToolUseFailure": "tool",
    "AfterTool": "tool",
    "PreCompact": "compact",
    "PostCompact": "compact",
    "PreCompress": "compact",
    "SessionEnd": "end",
    "Stop": "end",
    "AfterAgent": "end",
}
_FLAGS = (
    *("--home", "--project", "--user", "--session", "--client"),
    *("--budget", "--context-used", "--format"),
)
_NOT_TYPED = (
    *("<task-notification", "<system-reminder", "<teammate-message", "<subagent_notification"),
    *("<command-", "<local-command-", "<bash-"),
)


class HookEvent:
    """`kind` is what there is to do, and is empty when that is nothing."""

    def __init__(self) -> None:
        self.kind = self.name = self.prompt = self.context = ""
        self.late_brief = False  # the brief goes with the first prompt
        self.flags: dict[str, str] = {}
        self.is_late = False  # the time to answer it has passed
        self.hold = ""  # the reason not to run the tool this time
        self.new_input: dict[str, object] = {}  # to run the tool with
        self.notices: list[str] = []
        self.failures: list[str] = []
        self.fields: dict[str, object] = {}

    def __getitem__(self, key: str) -> str:
        value = self.fields.get(key)
        return value if isinstance(value, str) else ""

    @property
    def cwd(self) -> str:
        return self["cwd"] or os.getcwd()

    @property
    def session(self) -> str | None:
        return self["session_id"] or self.flags.get("--session")

    @property
    def client(self) -> str | None:
        """As `setup` named it, or else as far as the event shows."""
        if named := self.flags.get("--client"):
            return named
        if self.late_brief or self["turn_id"]:
            return "gemini" if self.late_brief else "codex"
        return "claude" if self["prompt_id"] or "/.claude/" in self["transcript_path"] else None

    @property
    def before_tool(self) -> bool:
        return self.name in ("PreToolUse", "BeforeTool")

    def read(self, argv: list[str], fields: dict[str, object] | None = None) -> None:
        """Take the event from stdin, unless its `fields` are given."""
        self._read_flags(argv)
        self.fields = _read_stdin() if fields is None else fields
        self.name = self["hook_event_name"] or "UserPromptSubmit" * ("prompt" in self.fields)
        kind = _KINDS.get(self.name, "")
        if kind == "prompt":
            self.prompt = _typed(self["prompt"])
            alone = not (self.late_brief or self["transcript_path"])  # with no reply to answer
            kind = "" if alone and is_smalltalk(self.prompt) else kind
        elif self.name == "PreCompress" and self["trigger"] == "auto":
            kind = ""  # it comes before every request, whether or not anything is compressed
        self.kind = kind

    @property
    def can_reply(self) -> bool:
        """Any output on the other events could start a turn, or steer a summary."""
        return _KINDS.get(self.name) in ("start", "prompt", "tool")

    def reply(self) -> dict[str, object]:
        """`context` is for the model, and `notices` are for the user alone."""
        reply: dict[str, object] = {}
        output: dict[str, object] = {"additionalContext": self.context} if self.context else {}
        gemini = self.name == "BeforeTool"
        if self.hold and gemini:
            reply = {"decision": "deny", "reason": self.hold}
        elif self.hold:
            output = {"permissionDecision": "deny", "permissionDecisionReason": self.hold}
        elif self.new_input:
            output["tool_input" if gemini else "updatedInput"] = self.new_input
        if output:
            reply["hookSpecificOutput"] = {"hookEventName": self.name, **output}
        if self.notices and self.can_reply:
            message = "\n".join(f"memtool: {notice}" for notice in self.notices)
            printable = "".join(c for c in message if c.isprintable() or c == "\n")
            reply["systemMessage"] = printable.encode()[:_MAX_MESSAGE].decode(errors="ignore")
        return reply

    def _read_flags(self, argv: list[str]) -> None:
        words = iter(argv)
        for word in words:
            name, equals, value = word.partition("=")
            if name in _FLAGS:
                self.flags[name] = value if equals else next(words, "")
            elif word == "--late-brief":
                self.late_brief = True
            elif word not in ("inject", "--hook", "--json"):
                self.failures.append(f"the hook ignores {word!r}; run `memtool setup` again")


def _read_stdin() -> dict[str, object]:
    """Stop at the end of the event, since a client may leave the pipe open."""
    data = bytearray()
    while len(data) <= MAX_EVENT:
        data += (chunk := os.read(0, 2**20))
        if not chunk or chunk.rstrip().endswith(b"}"):
            try:
                fields = json.loads(data.decode("utf-8-sig", "replace"), strict=False)
            except ValueError:
                fields = None
            if isinstance(fields, dict):
                return fields
            if not chunk:
                raise MemtoolError("the hook's input is not a JSON event")
    raise MemtoolError(f"the hook's input is over {MAX_EVENT >> 20} MiB")


def _typed(prompt: str) -> str:
    """What the user typed; of a long paste, the two ends, where the question is."""
    prompt = prompt.strip()
    if prompt.startswith("<hook_context>"):  # Gemini puts the opening brief before the prompt
        prompt = prompt.rpartition("</hook_context>")[2].strip()
    if prompt.startswith(_NOT_TYPED):
        return ""
    return ends_of(prompt, MAX_PROMPT)


def ends_of(text: str, limit: int) -> str:
    if len(text) > limit:
        text = f"{text[: limit // 2]}\n{text[-limit // 2 :]}"
    return text.encode(errors="replace").decode()
