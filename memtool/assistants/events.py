"""A client's hook event, and the reply to it. Clients' formats differ only in names."""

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
# Cursor's names for the events that it documents an answer to.
_CURSOR_EVENTS = ("sessionStart", "postToolUse", "preCompact", "sessionEnd")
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
        self.late_context = False  # the client takes no context before a tool runs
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
        if named := self.flags.get("--client") or self._borrower:
            return named
        if self.late_brief or self["turn_id"]:
            return "gemini" if self.late_brief else "codex"
        return "claude" if self["prompt_id"] or "/.claude/" in self["transcript_path"] else None

    @property
    def _borrower(self) -> str | None:
        """The client, if it is one that also runs the hooks in Claude Code's settings."""
        if "cursor_version" in self.fields:
            return "cursor"
        return "copilot" if "COPILOT_PROJECT_DIR" in os.environ and self["timestamp"] else None

    @property
    def takes_context(self) -> bool:
        return self.name != "BeforeTool" and not (self.late_context and self.before_tool)

    @property
    def before_tool(self) -> bool:
        return self.name in ("PreToolUse", "BeforeTool")

    def read(self, argv: list[str], fields: dict[str, object] | None = None) -> None:
        """Take the event from stdin, unless its `fields` are given."""
        self._read_flags(argv)
        self.fields = _read_stdin() if fields is None else fields
        self.name = self["hook_event_name"] or "UserPromptSubmit" * ("prompt" in self.fields)
        if self.name in _CURSOR_EVENTS:
            self._read_cursor()
        kind = _KINDS.get(self.name, "")
        if self._borrower not in (None, self.client):
            kind = self.name = ""  # it has hooks of its own
        elif kind == "prompt" and self.client == "qwen" and not self["prompt"]:
            kind = ""  # it comes again after each tool
        elif kind == "prompt":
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
        message = "\n".join(f"memtool: {notice}" for notice in self.notices if self.can_reply)
        if not (self.context or self.hold or self.new_input or message):
            return {}
        from memtool.clients import known

        client = self.client or ("gemini" if self.name == "BeforeTool" else "claude")
        keys = known.CLIENTS[client].reply if client in known.CLIENTS else known.Reply()
        parts: dict[str, object] = {keys.context: self.context, keys.new_input: self.new_input}
        if self.hold:
            parts = {keys.denial: "deny", keys.reason: self.hold}
        printable = "".join(c for c in message if c.isprintable() or c == "\n")
        parts[keys.notice] = printable.encode()[:_MAX_MESSAGE].decode(errors="ignore")
        reply: dict[str, object] = {}
        inner: dict[str, object] = {"hookEventName": self.name}
        for path, value in parts.items():
            outer, _, key = path.rpartition(".")
            if value and key:
                inner |= {key: value} if outer else {}
                reply[outer or key] = inner if outer else value
        return reply

    def _read_cursor(self) -> None:
        """Cursor runs a user's hooks in its own folder, and names the project apart."""
        self.name = self.name[0].upper() + self.name[1:]
        roots = self.fields.get("workspace_roots")
        self.fields["cwd"] = self["cwd"] or (roots[0] if roots and type(roots) is list else "")
        self.fields["session_id"] = self["conversation_id"] or self["session_id"]

    def _read_flags(self, argv: list[str]) -> None:
        words = iter(argv)
        for word in words:
            name, equals, value = word.partition("=")
            if name in _FLAGS:
                self.flags[name] = value if equals else next(words, "")
            elif word == "--late-brief":
                self.late_brief = True
            elif word == "--late-context":
                self.late_context = True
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
