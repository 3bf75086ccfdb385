"""A client's hook event, and the reply to it. The three clients' formats differ only in names."""

import json
import os
import re

from memtool.errors import MemtoolError
from memtool.smalltalk import is_smalltalk

MAX_EVENT = 64 * 2**20  # bytes
MAX_PROMPT = 20_000  # characters that are searched by
_MAX_WORDS = 200
_MAX_MESSAGE = 600
_KINDS = {
    "SessionStart": "start",
    "SubagentStart": "start",
    "UserPromptSubmit": "prompt",
    "BeforeAgent": "prompt",
    "PreToolUse": "files",
    "PostToolUse": "files",
    "AfterTool": "files",
    "PreCompact": "compact",
    "PostCompact": "compact",
    "PreCompress": "compact",
    "SessionEnd": "end",
    "Stop": "end",
    "AfterAgent": "end",
}
_FLAGS = ("--home", "--project", "--user", "--session", "--budget", "--context-used", "--format")
_NOT_TYPED = (
    *("<task-notification", "<system-reminder", "<teammate-message", "<subagent_notification"),
    *("<command-", "<local-command-", "<bash-"),
)
_PATH_KEYS = ("file_path", "notebook_path", "absolute_path", "path")


class HookEvent:
    """`kind` is what there is to do, and is empty when that is nothing."""

    def __init__(self) -> None:
        self.kind = self.name = self.prompt = self.context = ""
        self.late_brief = False  # the brief goes with the first prompt
        self.flags: dict[str, str] = {}
        self.files: list[str] = []
        self.notices: list[str] = []
        self.failures: list[str] = []
        self._fields: dict[str, object] = {}

    def __getitem__(self, key: str) -> str:
        value = self._fields.get(key)
        return value if isinstance(value, str) else ""

    @property
    def cwd(self) -> str:
        return self["cwd"] or os.getcwd()

    @property
    def session(self) -> str | None:
        return self["session_id"] or self.flags.get("--session")

    def read(self, argv: list[str]) -> None:
        self._read_flags(argv)
        self._fields = _read_stdin()
        self.name = self["hook_event_name"] or "UserPromptSubmit" * ("prompt" in self._fields)
        kind = _KINDS.get(self.name, "")
        if kind == "prompt":
            self.prompt = _typed(self["prompt"])
            kind = "" if is_smalltalk(self.prompt) and not self.late_brief else kind
        elif kind == "files":
            self.files = _touched(self._fields.get("tool_input"), self.cwd)
            kind = kind if self.files else ""
        elif self.name == "PreCompress" and self["trigger"] == "auto":
            kind = ""  # it comes before every request, whether or not anything is compressed
        self.kind = kind

    @property
    def can_reply(self) -> bool:
        """Any output on the other events could start a turn, or steer a summary."""
        return _KINDS.get(self.name) in ("start", "prompt", "files")

    def reply(self) -> dict[str, object]:
        """`context` is for the model, and `notices` are for the user alone."""
        reply: dict[str, object] = {}
        if self.context:
            output = {"hookEventName": self.name, "additionalContext": self.context}
            reply["hookSpecificOutput"] = output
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
    if len(prompt) > MAX_PROMPT:
        prompt = f"{prompt[: MAX_PROMPT // 2]}\n{prompt[-MAX_PROMPT // 2 :]}"
    return prompt.encode(errors="replace").decode()


def _touched(tool_input: object, cwd: str) -> list[str]:
    """The files that a tool call names: directly, in a patch, or in a shell command."""
    if not isinstance(tool_input, dict):
        return []
    named = [tool_input[key] for key in _PATH_KEYS if isinstance(tool_input.get(key), str)]
    command = tool_input.get("command") or ""
    command = " ".join(map(str, command)) if isinstance(command, list) else str(command)
    if "*** Begin Patch" in command:
        return named + re.findall(r"(?m)^\*\*\* (?:\w+ File|Move to): (.*\S)", command)
    if command:
        found = re.findall(r"""'([^'\n]*)'|"([^"\n]*)"|([^\s'";|&<>()=]+)""", command[:MAX_PROMPT])
        words = dict.fromkeys("".join(groups) for groups in found[:_MAX_WORDS])
        named += [word for word in words if os.path.isfile(os.path.join(cwd, word))]
    return named
