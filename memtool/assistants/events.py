"""A client's hook event, and the reply to it.

Events go by Claude Code's names here. Each client's module says how its own differ.
"""

import json
import os

from memtool import platforms
from memtool.clients import known, tags
from memtool.clients.records import Record, string_at
from memtool.errors import MemtoolError
from memtool.smalltalk import is_smalltalk

MAX_EVENT = 64 * 2**20  # bytes
MAX_PROMPT = 20_000  # characters that are searched by
_MAX_NOTICE = 600  # bytes

_KINDS = {
    "SessionStart": "start",
    "SubagentStart": "start",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "tool",
    "PostToolUse": "tool",
    "PostToolUseFailure": "tool",
    "PreCompact": "compact",
    "PostCompact": "compact",
    "SessionEnd": "end",
    "Stop": "end",
}
_FLAGS_WITH_VALUES = (
    "--home",
    "--project",
    "--user",
    "--session",
    "--client",
    "--budget",
    "--context-used",
    "--format",
)


class HookEvent:
    """One event. `read` fills in what happened, and the hook then fills in its answer."""

    def __init__(self) -> None:
        # The hook's command line
        self.flags: dict[str, str] = {}
        self.late_brief = False  # the brief goes with the first prompt
        self.late_context = False  # the client takes no context before a tool runs

        # What happened
        self.client: str | None = None  # its name, if that is known
        self.fields: Record = {}
        self.name = ""  # the event's standard name
        self.kind = ""  # a value of _KINDS, or empty if there is nothing to do
        self.prompt = ""  # what the user typed

        # The answer
        self.context = ""  # for the model
        self.notices: list[str] = []  # for the user alone
        self.hold = ""  # the reason not to run the tool this time
        self.new_input: dict[str, object] = {}  # to run the tool with
        self.failures: list[str] = []

    def __getitem__(self, key: str) -> str:
        """Return a text field of the event, or an empty string."""
        return string_at(self.fields, key)

    @property
    def cwd(self) -> str:
        return platforms.native_path(self["cwd"]) or os.getcwd()

    @property
    def session(self) -> str | None:
        return self["session_id"] or self.flags.get("--session")

    @property
    def transcript(self) -> str:
        """The path of the conversation's transcript, or empty. Nothing may be there yet."""
        if self["transcript_path"]:
            return os.path.join(self.cwd, platforms.native_path(self["transcript_path"]))
        if not self.session:
            return ""
        return known.get(self.client).transcript_of(self.session)

    @property
    def before_tool(self) -> bool:
        return self.name == "PreToolUse"

    @property
    def takes_context(self) -> bool:
        """Whether the model would be shown context that is given in reply to this event."""
        if not self.before_tool:
            return True
        return known.get(self.client).takes_context_before_tool and not self.late_context

    @property
    def can_reply(self) -> bool:
        """Any output on the other events could start a turn, or steer a summary."""
        return _KINDS.get(self.name) in ("start", "prompt", "tool")

    def read(self, argv: list[str], fields: Record | None = None) -> None:
        """Take the event from stdin, unless its `fields` are given."""
        self._read_flags(argv)
        if fields is None:
            fields = _read_stdin()
        name = string_at(fields, "hook_event_name")
        if not name and "prompt" in fields:
            name = "UserPromptSubmit"

        self.client = self.flags.get("--client") or _client_with_event(name)
        client = known.get(self.client)
        self.fields = client.standard_fields(fields)
        if client.ignores(fields):
            return

        self.name = client.event_names.get(name, name)
        kind = _KINDS.get(self.name, "")
        if kind == "prompt":
            self.prompt = _typed(self["prompt"])
            # Small talk matters only if the brief goes with it, or it answers the assistant.
            if is_smalltalk(self.prompt) and not self.late_brief and not self.transcript:
                return
        self.kind = kind

    def reply(self) -> dict[str, object]:
        """Return the answer in the shape that the client expects. It is empty if there is none."""
        client = known.get(self.client)
        parts: dict[str, object]
        if self.hold:
            parts = {client.denial_key: "deny", client.denial_reason_key: self.hold}
        else:
            parts = {client.context_key: self.context, client.new_input_key: self.new_input}
        if self.can_reply:
            parts[client.notice_key] = _notice_text(self.notices)

        reply: Record = {}
        for key, value in parts.items():
            if not key or not value:
                continue
            outer, _, inner = key.rpartition(".")
            if outer:
                # Clients drop this object unless it names the event as they did.
                reply.setdefault(outer, {"hookEventName": self["hook_event_name"] or self.name})
                reply[outer][inner] = value
            else:
                reply[key] = value
        return reply

    def notice_room(self) -> int:
        """Return how many bytes one more notice may have, and still be shown whole."""
        if not self.can_reply or not known.get(self.client).notice_key:
            return 0
        used = _notice_text([*self.notices, ""])
        return _MAX_NOTICE - len(used.encode())

    def _read_flags(self, argv: list[str]) -> None:
        """Parse by hand: argparse is slow to import, and its exit status would block the prompt."""
        words = iter(argv)
        for word in words:
            name, equals, value = word.partition("=")
            if name in _FLAGS_WITH_VALUES:
                if not equals:
                    value = next(words, "")
                self.flags[name] = value
            elif word == "--late-brief":
                self.late_brief = True
            elif word == "--late-context":
                self.late_context = True
            elif word not in ("inject", "--hook", "--json"):
                self.failures.append(f"the hook ignores {word!r}; run `memtool setup` again")


def ends_of(text: str, limit: int) -> str:
    """Return a text that is over the limit without its middle. Lone surrogates are replaced."""
    if len(text) > limit:
        text = f"{text[: limit // 2]}\n{text[-limit // 2 :]}"
    return text.encode(errors="replace").decode()


def _client_with_event(name: str) -> str | None:
    """Return the client that has its own event of this name, for a hook written by hand."""
    if not name or name in _KINDS:
        return None
    for client in known.each():
        if name in client.event_names:
            return client.name
    return None


def _read_stdin() -> Record:
    """Read to the end of the event and no further, since a client may leave the pipe open."""
    data = bytearray()
    while len(data) <= MAX_EVENT:
        chunk = os.read(0, 2**20)
        data += chunk
        if chunk and not chunk.rstrip().endswith(b"}"):
            continue
        text = data.decode(errors="replace").lstrip("\ufeff")  # Cursor may send two of these marks
        try:
            fields = json.loads(text, strict=False)
        except ValueError:
            fields = None
        if isinstance(fields, dict):
            return fields
        if not chunk:
            raise MemtoolError("the hook's input is not a JSON event")
    raise MemtoolError(f"the hook's input is over {MAX_EVENT // 2**20} MiB")


def _typed(prompt: str) -> str:
    """Return what the user typed. Of a long paste, that is the two ends, where the question is."""
    prompt = tags.without_envelope(prompt)
    if tags.is_machine_prompt(prompt):
        return ""
    return ends_of(prompt, MAX_PROMPT)


def _notice_text(notices: list[str]) -> str:
    """Return the notices as a short text that cannot control the user's terminal."""
    text = "\n".join(f"memtool: {notice}" for notice in notices)
    printable = "".join(char for char in text if char.isprintable() or char == "\n")
    return printable.encode()[:_MAX_NOTICE].decode(errors="ignore")
