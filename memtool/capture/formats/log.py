"""Putting a conversation's turns together from what a client's reader reports."""

from memtool.capture import pasted
from memtool.capture.formats.base import Format, Whereabouts
from memtool.capture.turns import (
    ASSISTANT,
    FAILED,
    SAVED,
    USER,
    WORKED,
    Turn,
    abridged,
    moment,
    prose,
    safe,
)
from memtool.clients.records import Listener

_MAX_COMMAND = 200  # characters
_MAX_ERROR = 300
_COMMANDS_AFTER_FAILURE = 3  # the fix is usually among them
_MAX_QUEUE_WAIT = 50  # turns between a queued prompt and its own record
# These fail when they find nothing, and their success mends nothing.
_ONLY_LOOKING = ("grep", "rg", "find", "diff", "test", "which", "ls", "cat", "head", "tail", "echo")


class Log(Format, Listener):
    """Capture's listener. `Listener` says what each of its methods is told."""

    def __init__(self, path: str) -> None:
        super().__init__(path)
        self.here = Turn("", "")  # the position, time and folder of the record being read
        self.belongs_to_subagent = False
        self.remote = ""  # of the repository in which the conversation began, if that is recorded
        self.commit = ""
        self.lines: dict[str, int] = {}  # the line of each record that has an id
        self._queued: dict[str, Turn] = {}  # prompts that have no record of their own yet
        self._running: dict[str, str] = {}  # commands that have no result yet, by call id
        self._commands_to_keep = 0
        # Some clients write a record again whenever they add to it.
        self._seen_calls: set[tuple[str, str, bool]] = set()
        self._seen_notes: set[tuple[str, str]] = set()

    def said(self, role: str, text: str, parent: str | None = None) -> None:
        if role == ASSISTANT:
            text = prose(text)
            if text and not self._repeats_last_reply(text):
                self.turns.append(self.here._replace(role=ASSISTANT, text=text))
            return

        prompt = self._prompt(text)
        words = prompt.text + prompt.pasted
        if not words:
            return
        self._drop_queued(words)
        if parent in self.lines:
            self._go_on_from(self.lines[parent])
        self.turns.append(prompt)

    def queued(self, text: str) -> None:
        """Keep it now, as it may never get a record of its own."""
        prompt = self._prompt(text)
        words = prompt.text + prompt.pasted
        if words and words not in self._queued:
            self._queued[words] = prompt
            self.turns.append(prompt)

    def command_started(self, call_id: str, command: str) -> None:
        self._running[call_id] = command

    def call_ended(self, call_id: str, *, failed: bool, output: str) -> None:
        """Keep a command that failed, with the end of its output, and the few that follow it."""
        command = self._running.pop(call_id, "")
        program = command.strip().partition(" ")[0]
        if not program or program in _ONLY_LOOKING:
            return
        if call_id and (call_id, command, failed) in self._seen_calls:
            return
        self._seen_calls.add((call_id, command, failed))
        if not failed and not self._commands_to_keep:
            return

        text = abridged(safe(prose(command)), _MAX_COMMAND)
        if failed:
            self._commands_to_keep = _COMMANDS_AFTER_FAILURE
            error = abridged(safe(prose(output)), _MAX_ERROR)
            self.turns.append(self.here._replace(role=FAILED, text=f"{text}\n{error}"))
        else:
            self._commands_to_keep -= 1
            self.turns.append(self.here._replace(role=WORKED, text=text))

    def saved_note(self, text: str, source: str = "") -> None:
        text = prose(text)
        if text and (text, source) not in self._seen_notes:
            self._seen_notes.add((text, source))
            self.turns.append(self.here._replace(role=SAVED, text=text, source=source))

    def touched_file(self, path: str) -> None:
        if path and self.places:
            self._move(self.places[-1].cwd, path)

    def in_folder(self, folder: str) -> None:
        if not folder:
            return
        self.here = self.here._replace(folder=folder)
        if self.places:
            self._move(folder, self.places[-1].file)
        else:
            self.places.append(Whereabouts(self.here.line, folder, ""))

    def at_time(self, when: object) -> None:
        if when:
            self.here = self.here._replace(time=moment(when))

    def in_session(self, session: str) -> None:
        self.session = self.session or session  # a later id is that of a fork or a resumption

    def on_branch(self, branch: str) -> None:
        self.branch = branch or self.branch

    def in_repository(self, remote: str, commit: str) -> None:
        self.remote = self.remote or remote
        self.commit = self.commit or commit

    def has_origin(self, origin: str) -> None:
        self.here = self.here._replace(origin=origin)

    def is_subagent(self) -> None:
        self.belongs_to_subagent = True

    def rewound_to(self, record_id: str) -> None:
        if record_id in self.lines:
            self._go_on_from(self.lines[record_id] - 1)

    def took_back_prompts(self, count: int) -> None:
        prompts = [turn for turn in self.turns if turn.role == USER]
        taken_back = prompts[-count:]
        if taken_back:
            self._go_on_from(taken_back[0].line - 1)

    def restarted(self) -> None:
        self.turns.clear()

    def _prompt(self, text: str) -> Turn:
        own, not_own = pasted.split(text)
        return self.here._replace(role=USER, text=own, pasted=not_own)

    def _repeats_last_reply(self, text: str) -> bool:
        for turn in reversed(self.turns[-5:]):
            if turn.role == USER:
                return False
            if turn.role == ASSISTANT:
                return turn.text == text
        return False

    def _drop_queued(self, text: str) -> None:
        """Remove the turn that stood in for this prompt while it was queued."""
        queued = self._queued.pop(text, None)
        if queued:
            recent = self.turns[-_MAX_QUEUE_WAIT:]
            self.turns[-_MAX_QUEUE_WAIT:] = [turn for turn in recent if turn is not queued]

    def _move(self, cwd: str, file: str) -> None:
        last = self.places[-1]
        if cwd != last.cwd or file != last.file:
            self.places.append(Whereabouts(self.here.line, cwd, file))

    def _go_on_from(self, line: int) -> None:
        """Drop the turns after this line if a prompt is among them, as the user abandoned it."""
        kept = len(self.turns)
        while kept and self.turns[kept - 1].line > line:
            kept -= 1
        for turn in self.turns[kept:]:
            if turn.role == USER and turn not in self._queued.values():
                del self.turns[kept:]
                return
